"""Phases and gauges from C and from shell scripts."""

import os
import resource
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

from harness import (
    JOBGAUGE,
    MARKER,
    MIB,
    PREEMPTED,
    RESUME_RECORDER,
    ROOT,
    RUN,
    SANITIZED,
    SHAPE,
    STOP_RECORDER,
    exported,
    jobgauge,
    phases_of,
    report,
    started,
    track,
    wait_until,
)
from lockstep import for_samples
from scenarios import h200, install, play, say, until_held

MARK = f"{JOBGAUGE} mark"
DD = "dd if=/dev/zero of=/dev/null bs=200M count=20"
PROJECT = """cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(jobgauge 0.1 REQUIRED)
add_executable(job job.c)
target_link_libraries(job jobgauge::jobgauge)
"""


def counts(found):
    return {name: phase["count"] for name, phase in phases_of(found).items()}


def test_each_phase_gets_its_own_time_cpu_and_memory():
    found, _ = track(MARKER, "nested", options=["-i", "10"])
    phases = phases_of(found)
    assert [(p["name"], p["parent"]) for p in found["phases"]] == [
        ("epoch", None),
        *((name, "epoch") for name in ("spike", "nap", "work", "keep")),
    ]
    assert phases["nap"]["wall_seconds"] >= 0.3
    assert phases["nap"]["cpu_seconds"] < 0.01
    assert phases["work"]["cpu_seconds"] == pytest.approx(0.3, abs=0.01)
    assert phases["epoch"]["cpu_seconds"] == pytest.approx(found["cpu"]["seconds"], abs=0.05)
    peaks = {name: phase["peak_memory_bytes"] / MIB for name, phase in phases.items()}
    assert peaks == pytest.approx(
        {"epoch": 200, "spike": 200, "nap": 0, "work": 0, "keep": 50}, abs=3
    )
    assert phases["keep"]["added_memory_bytes"] == pytest.approx(50 * MIB, abs=MIB)
    assert phases["epoch"]["metadata"] == {"data": 'shard "7"'}
    assert found["outcome"]["phase"] is None


def test_the_export_has_each_call_and_every_digit_of_a_gauge():
    found, _ = track(MARKER, "nested")
    assert found["gauges"] == [{"name": "loss", "last": 0.1, "min": -2.5e-12, "max": 1e9}]
    spans = {x["name"]: x for x in exported() if x["device"] == "phase"}
    assert spans["nap"]["value"] == pytest.approx(phases_of(found)["nap"]["wall_seconds"])
    assert spans["work"]["timestamp"] - spans["nap"]["timestamp"] >= 0.299
    assert spans["epoch"]["metadata"] == {"data": 'shard "7"'}
    assert ",gauge,loss,min,-2.5e-12," in jobgauge("export", "--format", "csv").stdout


def test_six_thousand_threads_keep_exact_counts_and_their_own_cpu_time():
    found, _ = track(MARKER, "threads")
    assert counts(found) == {"whole": 1, "busy": 1, "idle": 1, "brief": 5998, "step": 600000}
    phases = phases_of(found)
    assert phases["busy"]["cpu_seconds"] == pytest.approx(0.4, abs=0.03)
    assert phases["idle"]["cpu_seconds"] < 0.03
    assert phases["whole"]["cpu_seconds"] == pytest.approx(found["cpu"]["seconds"], rel=0.1)


def test_a_million_phases_keep_count_and_time_in_little_room():
    found, printed = track(MARKER, "million")
    inside, whole = map(float, printed.split())
    (step,) = found["phases"]
    assert step["count"] == 1_000_000
    assert inside <= step["wall_seconds"] <= whole
    in_timeline = sum(x["device"] == "phase" for x in exported())
    assert in_timeline + found["phase_calls_not_in_timeline"] == 1_000_000
    assert os.path.getsize(found["recording"]["path"]) < MIB / 4
    assert found["memory"]["peak_bytes"] < MIB


def test_endless_names_are_counted_and_the_last_still_names_the_death():
    jobgauge("run", "--", MARKER, "names", program=SANITIZED)
    found = report()
    assert (len(found["phases"]), sum(counts(found).values())) == (1024, 100000)
    assert counts(found)["(others)"] == 100000 - 1023
    assert found["outcome"]["phase"] == "step 99999"
    assert len(found["gauges"]) == 256
    assert "more than 256 gauges" in " ".join(found["notes"])
    assert len(jobgauge("report").stdout.splitlines()) < 40


def test_five_hundred_brief_forks_all_count():
    assert counts(track(MARKER, "forks")[0]) == {"parent": 1, "child": 500}


def test_a_killed_job_names_its_phase():
    script = f"{MARK} begin stage; exec {MARKER} crash"
    done = jobgauge("run", "--", "sh", "-c", script)
    outcome = report()["outcome"]
    assert (outcome["phase"], outcome["phase_metadata"]) == ("backward", {"step": "12"})
    assert outcome["phase_path"] == ["stage", "train", "backward"]
    assert ', during "backward"' in done.stderr
    assert phases_of(report())["train"]["wall_seconds"] >= 0.25


def test_so_does_a_recording_whose_recorder_died_too():
    with started([*RUN, "sh", "-c", f"{MARK} begin wait; sleep 60"]) as job:
        wait_until(lambda: '"wait"' in jobgauge("report").stdout)
        os.killpg(job.pid, signal.SIGKILL)
    found = report()
    assert (found["recording"]["ended"], found["outcome"]["phase"]) == (False, "wait")


def test_marks_reach_both_of_two_recorders_and_ours_are_no_part_of_the_job():
    inner = [JOBGAUGE, "run", "-o", "inner.jg", "--", MARKER, "nested"]
    jobgauge("run", "-o", "outer.jg", "--", *inner)
    outer, inner = report("outer.jg"), report("inner.jg")
    assert counts(outer) == counts(inner) != {}
    assert inner["recording"]["enclosing_id"] == outer["recording"]["id"]
    assert [row["name"] for row in outer["process_names"]] == ["marker"]
    assert outer["peak_processes"] == 1


@pytest.mark.parametrize("address", [None, "", "gone.0123", ",,junk," + "x" * 999])
def test_without_a_recorder_marks_do_nothing(address):
    environment = os.environ | ({} if address is None else {"JOBGAUGE_MARKS": address})
    script = f"{MARKER} ask && {MARKER} forks && {MARK} begin a && {MARK} gauge b 1 && {MARK} end"
    done = subprocess.run(script, shell=True, env=environment, capture_output=True, check=True)
    assert (done.stdout, done.stderr, os.listdir()) == (b"0\n", b"", [])


def test_a_wrong_secret_is_not_heard():
    script = f'{MARKER} ask; JOBGAUGE_MARKS="${{JOBGAUGE_MARKS%.*}}.0" {MARKER} forks'
    found, printed = track("sh", "-c", script)
    assert (printed, counts(found)) == ("1\n", {"(unnamed)": 1})


def with_recorder_stopped(script, prefix=()):
    script = f"{STOP_RECORDER} {script}; status=$?; {RESUME_RECORDER}; exit $status"
    subprocess.run([*prefix, *RUN, "sh", "-c", script], check=True)
    return report()


def test_a_stopped_recorder_holds_nothing_up_and_loses_nothing():
    found = with_recorder_stopped(f"{MARKER} forks; {MARK} begin a; {MARK} end")
    assert counts(found) == {"parent": 1, "child": 500, "a": 1}
    assert "may be missing" not in " ".join(found["notes"])


BELOW = {"big": 632, "idle": 32, "before": 32, "churn": 32}
BELOW |= dict.fromkeys(["small pages", "thread", "child", "outer", "inner"], 332)
PROBED = {"brief churn": 32, "file": 32}
PROBED |= dict.fromkeys(["huge pages", "huge child", "twice"], 332)


def peaks_of(found):
    return {name: phase["peak_memory_bytes"] / MIB for name, phase in phases_of(found).items()}


def test_page_faults_give_the_peaks_below_an_earlier_one_that_no_reading_saw():
    found = with_recorder_stopped(f"{MARKER} below")
    assert peaks_of(found) == pytest.approx(BELOW, abs=5)


def test_page_faults_give_the_peak_of_a_command_that_no_reading_saw():
    script = f"""
        {DD.replace("200M count=20", "600M count=1")}; {for_samples(2)}
        {MARK} begin brief; {for_samples(2)}
        {STOP_RECORDER} {MARKER} brief; {MARK} end; {RESUME_RECORDER}
    """
    found, _ = track("sh", "-c", script)
    assert peaks_of(found) == pytest.approx({"brief": 300}, rel=0.05)


@pytest.mark.soak
@pytest.mark.parametrize("options", [[], ["-i", "60"]], ids=["default", "no samples"])
def test_probes_find_the_peaks_below_an_earlier_one(options):
    """Huge pages fill a phase in the time of a few probes, so the median of five runs counts."""
    runs = [peaks_of(track(MARKER, "below_probed", options=options)[0]) for _ in range(5)]
    peaks = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    assert peaks == pytest.approx(BELOW | PROBED, rel=0.05, abs=10)


@pytest.mark.soak
def test_probes_find_the_peaks_of_a_script_below_an_earlier_one():
    scenes = {"big": 600, "brief": 300, "brief_huge": 300, "brief_churn": 2}
    script = "".join(f"{MARK} begin {name}; {MARKER} {name}; {MARK} end; " for name in scenes)
    assert peaks_of(track("sh", "-c", script)[0]) == pytest.approx(scenes, rel=0.05, abs=5)


@pytest.mark.alone  # the kernel counts the descriptors in flight for each user
def test_marks_that_wait_leave_the_job_room_to_pass_its_own_descriptors():
    passing = "import socket as s; a, b = s.socketpair(); s.send_fds(a, [b'x'], [0])"
    limited = ["prlimit", "--nofile=400:"]
    if os.getuid() == 0:  # whom either of these would exempt
        limited += ["setpriv", "--bounding-set=-sys_admin,-sys_resource"]
    script = f"{MARKER} forks; {shlex.join([sys.executable, '-c', passing])}"
    found = with_recorder_stopped(script, prefix=limited)
    assert 0 < counts(found)["child"] < 500
    assert "may be missing" in " ".join(found["notes"])


@pytest.mark.parametrize("end", [f"{MARK} end", "true"], ids=["ended", "open"])
def test_a_phase_of_a_script_that_no_sample_saw_has_unknown_figures(end):
    found = with_recorder_stopped(f"{MARK} begin unseen; {DD}; sleep 0.6; {end}")
    (phase,) = found["phases"]
    assert phase["wall_seconds"] >= 0.6
    figures = ("cpu_seconds", "peak_memory_bytes", "added_memory_bytes")
    assert [phase[name] for name in figures] == [None] * 3
    assert "`jobgauge mark` calls late" in " ".join(found["notes"])
    assert " unknown " in jobgauge("report", program=SANITIZED).stdout


def test_a_mark_that_is_sent_slowly_does_not_wait_for_the_next_sample():
    script = f"sleep 0.2; {PREEMPTED} {MARK} begin a; sleep 0.6; {DD}; {MARK} end"
    found, _ = track("sh", "-c", script, options=["-i", "60"])
    assert phases_of(found)["a"]["cpu_seconds"] > 0.8 * found["cpu"]["seconds"]


def mark_while_reaped(script, mark):
    last = f"while [ -e /proc/$$ ]; do sleep 0.01; done; {MARK} {mark}; rm hold"
    Path("hold").touch()
    job = ["env", "-u", "LD_PRELOAD", "sh", "-c", f"{script}; ({last}) &"]
    jobgauge(PREEMPTED, JOBGAUGE, "run", "-i", "60", "--", *job, program="env")
    return report()


def test_a_phase_that_ends_while_the_job_is_reaped_keeps_its_cpu_time():
    found = mark_while_reaped(f"{MARK} begin a; sleep 0.6; {DD}", "end")
    assert phases_of(found)["a"]["cpu_seconds"] > 0.8 * found["cpu"]["seconds"]


@pytest.mark.parametrize(("before", "mark"), [(f"{MARK} begin a", "end"), (":", "begin a")])
def test_a_phase_marked_while_the_job_is_reaped_gets_no_earlier_peak(before, mark):
    found = mark_while_reaped(f"sleep 0.6; {DD}; {before}; sleep 0.3", mark)
    assert found["memory"]["peak_bytes"] == pytest.approx(200 * MIB, rel=0.05)
    assert phases_of(found)["a"]["peak_memory_bytes"] < 50 * MIB


def test_a_crowd_of_slow_senders_loses_nothing():
    found, _ = track("env", PREEMPTED, MARKER, "forks")
    assert counts(found) == {"parent": 1, "child": 500}


def test_marks_wait_for_a_recorder_that_starts_after_the_job():
    slow = Path("root/proc/self/cgroup")
    slow.parent.mkdir(parents=True)
    os.mkfifo(slow)
    script = f"{MARKER} nested; {MARK} begin a; exec 3<>{slow}; rm {slow}; {MARK} end"
    done = jobgauge("run", "--", "sh", "-c", script, env=os.environ | {"JOBGAUGE_SYSROOT": "root"})
    assert done.returncode == 0, done.stderr
    found = report()
    assert counts(found) == dict.fromkeys(["epoch", "spike", "nap", "work", "keep", "a"], 1)
    assert phases_of(found)["work"]["cpu_seconds"] == pytest.approx(0.3, abs=0.01)


def test_a_job_that_closes_our_descriptor_keeps_its_own():
    found, _ = track(MARKER, "close_all")
    assert Path("file").read_text() == "kept"
    assert counts(found) == {"before": 1, "after": 1}
    assert "101 calls of phases are left out" in " ".join(found["notes"])


@pytest.mark.parametrize("limit", [0, MIB])
def test_a_limit_on_file_sizes_does_not_kill_a_job_that_marks(limit):
    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert jobgauge("run", "--", MARKER, "nested", preexec_fn=restrict).returncode == 0


def test_a_job_that_scribbles_over_its_marks_cannot_harm_the_recorder():
    done = jobgauge("run", "-i", "0.01", "--", MARKER, "scribble", program=SANITIZED)
    assert done.returncode == 0
    assert report()["recording"]["ended"]
    assert jobgauge("export", program=SANITIZED).returncode == 0


@pytest.mark.usefixtures("in_step")
def test_a_script_measures_its_commands():
    seen = for_samples(1)
    script = f"""
        {MARK} begin all
        {MARK} begin ' big ' size=200 id=007 ok=true; {seen}; {SHAPE} flash 1; {SHAPE} steady 200
        {MARK} end; {seen}; {MARK} begin nap; {seen}; sh -c '{MARK} end nap; true'
        {MARK} gauge change -0.5
        {MARK} end; {MARK} end
    """
    found, _ = track("sh", "-c", script.replace("\n", "\r\n").rstrip())
    phases = phases_of(found)
    assert counts(found) == {"all": 1, "big": 1, "nap": 1}
    assert phases["big"]["metadata"] == {"size": 200, "id": "007", "ok": True}
    assert phases["big"]["peak_memory_bytes"] == pytest.approx(200 * MIB, rel=0.05)
    assert phases["nap"]["peak_memory_bytes"] < 5 * MIB
    assert phases["nap"]["cpu_seconds"] < 0.04 < phases["big"]["cpu_seconds"]
    assert phases["nap"]["parent"] == "all"
    assert found["gauges"][0]["last"] == -0.5
    assert "found no open phase" in " ".join(found["notes"])


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "write `mark begin NAME`"),
        (["start", "a"], "write `mark begin NAME`"),
        (["begin", " "], "needs the name"),
        (["begin", "load", "data"], "'data' is not KEY=VALUE"),
        (["end", "a", "b"], "one name at most"),
        (["gauge", "a"], "needs a name and a number"),
        (["gauge", "a", "1,5"], "'1,5' is not a number"),
    ],
)
def test_a_wrong_mark_is_refused(words, complaint):
    done = jobgauge("mark", *words, program=SANITIZED)
    assert (done.returncode, complaint in done.stderr) == (2, True)


def test_names_stay_text():
    name = "=cmd|\x1b[2J\u202e" + "é" * 200 + "end"
    script = f'{MARK} begin "$0" "k$0"; {MARK} end; {MARK} gauge "$0" 1; {MARK} begin "$0"; false'
    done = jobgauge("run", "--", "sh", "-c", script, name)
    assert not {"\x1b", "\u202e"} & set(done.stderr)
    (phase,) = report()["phases"]
    assert phase["name"].startswith(name[:12])
    assert phase["name"].endswith("éend")
    assert ",phase,\"'=cmd" in jobgauge("export", "--format", "csv").stdout


def test_each_phase_gets_the_gpu_memory_of_its_time():
    steps = [("small", 1000), ("large", 9000)]
    script = "".join(
        f"{say(f'0.compute=$$:{mib}')}; {until_held(mib)}; "
        f"{MARK} begin {name}; {for_samples(2)}; {MARK} end; "
        for name, mib in steps
    )
    found, text = play(install([h200()]), script)
    assert [(p["name"], p["peak_gpu_memory_bytes"] / MIB) for p in found["phases"]] == steps
    assert "GPU peak" in text


def test_a_phase_does_not_inherit_a_gpu_reading_from_before_it_began():
    script = f"""
        {say("0.compute=$$:9000")}; {until_held(9000)}; {say("0.compute=$$:1000")}
        {MARK} begin small; {until_held(1000)}; sleep 0.3; {MARK} end
    """
    found, _ = play(install([h200()]), script, "-i", "1")
    assert phases_of(found)["small"]["peak_gpu_memory_bytes"] == 1000 * MIB


@pytest.mark.parametrize("language", ["shell", "python"])
def test_the_phase_that_a_job_died_in_does_not_get_the_freed_gpu(language):
    die = f"{say('0.compute=')}; kill -KILL $job"
    python = 'import jobgauge, os, sys\nwith jobgauge.phase("last"): os.system(sys.argv[1])'
    last = {
        "shell": f"{MARK} begin last; {die}",
        "python": shlex.join(["exec", sys.executable, "-c", python, die]),
    }
    script = f"""
        export job=$$; {MARK} gauge step 0; {say("0.compute=$$:9000")}; {until_held(9000)}
        {last[language]}
    """
    found, _ = play(install([h200()]), script, "-i", "1", PYTHONPATH=str(ROOT / "build/python"))
    assert found["outcome"]["phase"] == "last"
    assert phases_of(found)["last"]["peak_gpu_memory_bytes"] == 9000 * MIB


def test_the_examples_run_from_an_installation_through_pkg_config_and_cmake():
    def run(command):
        subprocess.run(command, shell=True, check=True, capture_output=True)

    run(f"cmake --install {ROOT / 'build'} --prefix first")
    prefix = Path(shutil.move("first", "moved")).resolve()
    (pc_file,) = prefix.rglob("jobgauge.pc")
    shutil.copy(ROOT / "examples/phases.c", "job.c")
    Path("CMakeLists.txt").write_text(PROJECT)
    run(f"cc job.c $(PKG_CONFIG_PATH={pc_file.parent} pkg-config --cflags --libs jobgauge)")
    run(f"cmake -B made -DCMAKE_PREFIX_PATH={prefix} && cmake --build made")
    run(f"{prefix}/bin/jobgauge run --python -- sh -c './a.out && made/job'")
    assert counts(report()) == {"set up": 2, "sweep": 40}
    run(f"PATH={prefix}/bin:$PATH jobgauge run -- sh {ROOT / 'examples/pipeline.sh'}")
    assert counts(report()) == {"generate": 1, "sort": 1}
