"""Steps of a workflow that run side by side, each in a phase of `jobgauge mark`."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, ROOT, SANITIZED, jobgauge, phases_of, report, unshared
from scenarios import h200, install, play, say, until_held

BEGIN, END = f"{JOBGAUGE} mark begin", f"{JOBGAUGE} mark end"
STEP = str(ROOT / "build/tests/step")
SEEN = "samples 2"
OFTEN = ["-i", "0.01"]
# The small one is there for all of the other's time, and began first.
SMALL = f"{STEP} take 10 {SEEN} say small await big {SEEN} say done"
BIG = f"{STEP} take 100 burn 150 {SEEN} say big await done"
AFTER_SMALL = f"{STEP} await small"
STOP = "kill -STOP $R; while grep -qv ') T ' /proc/$R/task/*/stat; do sleep 0.01; done"
FIND_RECORDER = "read job R witnesses </proc/$PPID/task/$PPID/children"


def step(name, work):
    return f"{BEGIN} {name}; {work}; {END}"


def side_by_side(*steps):
    return "".join(f"( {each} ) & " for each in steps) + "wait"


def run(*command, status=0, program=JOBGAUGE):
    done = jobgauge("run", *OFTEN, "--", *command, program=program)
    assert done.returncode == status, done.stderr
    return report()


def run_script(script, **options):
    return run("sh", "-c", script, **options)


def run_make(status=0, jobs="-j2", **recipes):
    rules = [f"all: {' '.join(recipes)}"]
    rules += [f"{name}:\n\t" + "\n\t".join(lines) for name, lines in recipes.items()]
    Path("Makefile").write_text("\n".join(rules) + "\n")
    return run("env", "-u", "MAKEFLAGS", "make", "-s", jobs, status=status)


def mib(found, key="peak_memory_bytes"):
    return {p["name"]: None if p[key] is None else p[key] / MIB for p in found["phases"]}


def near(**sizes):
    return pytest.approx(sizes, abs=4)


def assert_apart(found):
    phases = phases_of(found)
    assert (mib(found)["small"], mib(found)["big"]) == pytest.approx((10, 100), abs=4)
    assert phases["big"]["cpu_seconds"] >= 0.13
    assert phases["big"]["cpu_seconds"] + phases["small"]["cpu_seconds"] <= (
        found["cpu"]["seconds"] + 0.04
    )
    assert [phases[name]["count"] for name in ("small", "big")] == [1, 1]
    assert not found["notes"] or "phase" not in " ".join(found["notes"])


PAIR = [step("small", SMALL), f"{AFTER_SMALL}; {step('big', BIG)}"]


def test_steps_get_their_own_figures_and_a_phase_around_them_gets_all():
    found = run("bash", "-c", step("all", side_by_side(*PAIR)), program=SANITIZED)
    assert_apart(found)
    assert mib(found)["all"] == pytest.approx(110, abs=5)
    assert [phase["parent"] for phase in found["phases"]] == [None, "all", "all"]


def test_jobs_of_xargs():
    Path("jobs").write_text("\0".join(PAIR))
    assert_apart(run("xargs", "-0", "-a", "jobs", "-P2", "-n1", "sh", "-c"))


def test_rules_of_a_workflow_engine_do_not_get_its_memory():
    engine = (
        "import subprocess as s, sys, threading as t; held = b'x' * (40 << 20)\n"
        "for rule in sys.argv[1:]:\n"
        "    t.Thread(target=s.run, args=[['bash', '-c', 'set -euo pipefail; ' + rule]]).start()"
    )
    assert_apart(run(sys.executable, "-S", "-c", engine, *PAIR))


def test_recipes_of_make_on_one_line():
    assert_apart(run_make(small=[PAIR[0]], big=[PAIR[1]]))


@pytest.mark.parametrize(("tail", "named"), [("", False), ("; true", True)])
def test_lines_of_parallel_recipes_cannot_be_told_apart(tail, named):
    def lines(name, work):
        return [f"{BEGIN} {name}{tail}", work, f"{END} {name if named else ''}{tail}"]

    found = run_make(small=lines("small", SMALL), big=[AFTER_SMALL, *lines("big", BIG)])
    assert [(p["name"], p["parent"], p["count"]) for p in found["phases"]] == [
        ("small", None, 1),
        ("big", None, 1),
    ]
    for phase in found["phases"]:
        figures = ("cpu_seconds", "peak_memory_bytes", "added_memory_bytes")
        assert [phase[name] for name in figures] == [None] * 3
        assert (phase["wall_seconds"] is not None) == named
    assert ".ONESHELL" in " ".join(found["notes"])
    for view in (["report"], ["report", "--html", "page.html"], ["export", "-f", "perfetto"]):
        assert jobgauge(*view, program=SANITIZED).returncode == 0


@pytest.mark.parametrize(("tail", "jobs"), [("; true", "-j1"), ("", "-j2")])
def test_lines_of_recipes_that_run_in_turn_are_measured(tail, jobs):
    lines = [
        line
        for name, size in (("first", 50), ("second", 10))
        for line in (f"{BEGIN} {name}{tail}", f"{STEP} {SEEN} take {size} {SEEN}", END + tail)
    ]
    lines.insert(3, f"{STEP} {SEEN}")
    assert mib(run_make(jobs=jobs, both=lines)) == near(first=50, second=10)


def test_calls_of_one_name_have_the_peak_of_the_largest():
    found = run_script(side_by_side(step("align", SMALL), step("align", BIG)))
    assert (mib(found), found["phases"][0]["count"]) == (near(align=100), 2)
    assert 0.13 <= found["phases"][0]["cpu_seconds"] <= found["cpu"]["seconds"] + 0.04


def test_an_end_that_replaces_its_shell_closes_that_shells_phase():
    first = f"{BEGIN} first; {STEP} say began await second; exec {END}"
    second = f"{STEP} await began; {BEGIN} second; {STEP} say second await never"
    run_script(f"exec >/dev/null 2>&1; {BEGIN} all; ( {second} ) & ( {first} ); :")
    trace = jobgauge("export").stdout
    assert ('"name": "first"' in trace, '"name": "second"' in trace) == (True, False)
    assert '"name": "all"' not in trace


def test_a_step_ends_no_phase_of_another_without_its_name():
    stray = f"{AFTER_SMALL}; {END}; {STEP} say big"
    found = run_script(side_by_side(f"{BEGIN} small; {SMALL}; {END} small", stray))
    assert mib(found) == near(small=10)
    assert "found no open phase" in " ".join(found["notes"])


def beside_a_holder(*steps):
    """Each step runs while an unmarked process holds more than any, and says when it is done."""
    holder = f"{STEP} take 120 say held" + "".join(f" await done{i}" for i in range(len(steps)))
    waiting = [f"{STEP} await held; {each}; : >done{i}" for i, each in enumerate(steps)]
    return side_by_side(holder, *waiting)


def test_nested_phases_and_what_they_add():
    keeper = f"{STEP} take 30 say kept await over & {STEP} await kept {SEEN}"
    inner = step("inner", f"{STEP} {SEEN} take 20 {SEEN}")
    script = f"{step('outer', f'{STEP} {SEEN}; {keeper}; {inner}')}; {STEP} {SEEN} say over; wait"
    found = run_script(beside_a_holder(script))
    assert mib(found) == near(outer=50, inner=50)
    assert mib(found, "added_memory_bytes")["outer"] == pytest.approx(30, abs=4)
    assert phases_of(found)["inner"]["parent"] == "outer"


def test_pages_of_forks_and_shared_memory_count_once():
    def work(verb, size, name):
        return step(name, f"{STEP} {verb} {size} fork 3 {SEEN} say {name} {everyone} samples 4")

    everyone = "await forks await small await large"
    steps = [work("take", 40, "forks"), work("share", 20, "small"), work("share", 60, "large")]
    assert mib(run_script(side_by_side(*steps))) == near(forks=40, small=20, large=60)


@pytest.mark.parametrize("lives_on", [True, False], ids=["high-water mark", "page faults"])
def test_a_spike_that_no_reading_saw_stays_in_its_step(lives_on):
    spike = f"{STEP} await stopped spike 80 say spiked" + f" await resumed {SEEN}" * lives_on
    if not lives_on:
        spike = f"{STEP} await stopped; {STEP} spike 80; : >spiked; {STEP} await resumed {SEEN}"
    script = beside_a_holder(
        step("spike", f"{STEP} {SEEN} say ready; {spike}"),
        step("idle", f"{STEP} take 10 {SEEN} say idle await resumed {SEEN}"),
        f"{STEP} await ready await idle samples 4; {STOP}; {STEP} say stopped await spiked;"
        "kill -CONT $R; : >resumed",
    )
    assert mib(run_script(f"{FIND_RECORDER}; {script}")) == near(spike=80, idle=10)


def test_an_orphan_stays_in_its_step():
    orphan = f"{STEP} say born await alone take 40 burn 100 {SEEN} say full await over"
    work = f"( {orphan} & {STEP} await born {SEEN}; : ); {STEP} say alone await full"
    idle = step("idle", f"{STEP} {SEEN} say idle await full")
    found = run_script(side_by_side(idle, f"{STEP} await idle; {step('parent', work)}; : >over"))
    assert mib(found) == near(parent=40, idle=0)
    assert phases_of(found)["parent"]["cpu_seconds"] >= 0.08


@pytest.mark.parametrize("is_clear", [True, False], ids=["one candidate", "two"])
def test_an_orphan_whose_parent_no_reading_saw(is_clear):
    """Its parent ended in the step that has waited for a process meanwhile."""
    os.mkfifo("go")
    os.mkfifo("gone")
    orphan = f"{STEP} await resumed take 40 samples 4 say full await over"
    work = f"{STEP} await idle samples 4; {STOP}; ( {orphan} & ); echo >go; read _ <gone"
    work += f"; kill -CONT $R; {STEP} say resumed await full"
    idle = f"{STEP} {SEEN} say idle; read _ <go; {':' if is_clear else '( : )'}; echo >gone"
    steps = step("parent", work), step("idle", f"{idle}; {STEP} await full")
    found = run_script(f"{FIND_RECORDER}; {side_by_side(*steps)}; : >over")
    assert mib(found) == (near(parent=40, idle=0) if is_clear else {"parent": None, "idle": None})


def test_a_file_in_memory_counts_for_the_step_that_wrote_it():
    file = f"/dev/shm/jobgauge-test-{os.getpid()}"
    write = f"{STEP} await idle; exec 3>{file}; rm {file}; {STEP} {SEEN}; head -c 40M /dev/zero >&3"
    steps = [
        step("writer", f"{write}; {STEP} samples 4 say full await over"),
        step("idle", f"{STEP} {SEEN} say idle await full") + "; : >over",
    ]
    assert mib(run_script(side_by_side(*steps))) == near(writer=40, idle=0)


def test_a_helper_that_only_marks_hands_the_phase_to_its_caller():
    def through_helpers(name, work):
        return f"sh -c '{BEGIN} {name}; :'; {work}; sh -c '{END}; :'"

    steps = through_helpers("small", SMALL), f"{AFTER_SMALL}; {through_helpers('big', BIG)}"
    assert_apart(run_script(step("all", side_by_side(*steps))))


def test_steps_in_pid_namespaces_do_not_get_each_others_figures():
    def contained(name, work):
        # A briefer step that no reading finds would be sized by its page faults.
        script = f"{step(name, f'{work}; sleep 0.5')}; :"
        return shlex.join([*unshared("--pid", "--fork", "--mount-proc"), "sh", "-c", script])

    found = run_script(side_by_side(contained("small", SMALL), contained("big", BIG)))
    assert mib(found) == {"small": None, "big": None}


def test_a_step_that_fails_in_its_phase_keeps_its_figures_and_takes_the_blame():
    failing = f"{BEGIN} failing; {STEP} take 10 {SEEN} say small await began {SEEN}; exit 3"
    other = f"{AFTER_SMALL}; {BEGIN} other; {STEP} say began await failed take 60 {SEEN} say big"
    script = f"""
        {BEGIN} all; ( {other} await over ) & ( {failing} ); {STEP} say failed await big; exit 3
    """
    # The job that is left over must not hold the test's pipes.
    found = run_script(f"exec >/dev/null 2>&1; {script}", status=3)
    assert (mib(found)["failing"], mib(found)["other"]) == pytest.approx((10, 60), abs=4)
    assert found["outcome"]["phase_path"] == ["all", "failing"]


def test_a_bystander_is_not_blamed():
    other = f"{BEGIN} other; {STEP} take 10 {SEEN} say small await over"
    failing = f"{AFTER_SMALL}; {step('failing', f'{STEP} {SEEN}')}; exit 3"
    script = f"exec >/dev/null 2>&1; {BEGIN} all; ( {other} ) & ( {failing} )"
    assert run_script(script, status=3)["outcome"]["phase_path"] == ["all"]


def test_an_oom_kill_is_blamed_on_the_step_of_the_victim():
    Path("root/proc").mkdir(parents=True)
    Path("root/proc/vmstat").write_text("oom_kill 0\n")
    # Its parent leaves it a zombie for a while, so that any kernel shows the signal.
    work = f"{STEP} await known take 60 {SEEN} say big await never & echo $! >pid"
    victim = step("victim", f"( {work}; exec {STEP} say known await killed {SEEN} )")
    other = f"""
        {STEP} await big; {BEGIN} other; {STEP} {SEEN}; read pid <pid; {STOP}
        echo oom_kill 1 >root/proc/vmstat; kill -KILL $pid
        until grep -q ') Z ' /proc/$pid/stat; do sleep 0.01; done
        kill -CONT $R; {STEP} say killed await over
    """
    script = f"exec >/dev/null 2>&1; {FIND_RECORDER}; ( {other} ) & ( {victim}; : ); exit 137"
    environment = os.environ | {"JOBGAUGE_SYSROOT": "root"}
    jobgauge("run", *OFTEN, "--memory-limit", "100M", "--", "sh", "-c", script, env=environment)
    outcome = report()["outcome"]
    assert (outcome["kind"], outcome["phase_path"]) == ("oom_kill", ["victim"])


def test_an_exception_is_under_the_step_of_its_process():
    code = f"import os; os.system('{STEP} {SEEN} say big await small'); raise ValueError"
    failing = f"{BEGIN} failing; {shlex.join([sys.executable, '-c', code])}; {END}; exit 1"
    other = f"{STEP} await big; {BEGIN} other; {STEP} {SEEN} say small await over"
    script = f"exec >/dev/null 2>&1; ( {other} ) & ( {failing} )"
    jobgauge("run", "--python", *OFTEN, "--", "sh", "-c", script)
    assert report()["outcome"]["phase_path"] == ["failing"]


@pytest.mark.parametrize("by_process", [True, False], ids=["by process", "by card"])
def test_gpu_memory(by_process):
    def holder(name):
        return step(name, f"sh -c 'echo $$ >{name}.pid; exec {STEP} {SEEN} say {name} await over'")

    if by_process:
        use = f"{say('0.compute=$(cat small.pid):1000 $(cat big.pid):8000')}; {until_held(9000)}"
    else:
        use = f"{STEP} {SEEN}"
    driver = f"{STEP} await small await big; {use}; {STEP} samples 20 say over"
    card = h200() if by_process else h200(used=9000)
    script = side_by_side(holder("small"), holder("big"), driver)
    found, _ = play(install([card]), script, *OFTEN, CUDA_VISIBLE_DEVICES="0")
    expected = {"small": 1000, "big": 8000} if by_process else {"small": None, "big": None}
    assert mib(found, "peak_gpu_memory_bytes") == expected
