"""A job's report names its lines. tests/soak/test_line_trials.py has the jobs that do not wait."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import spec
from harness import JOBGAUGE, MIB, ROOT, jobgauge, recorder_of, report, started, wait_until
from lines import HELD, LINES, busiest, mark_of, so_far, under_yama, wait_for_time_at
from pythons import each_build, python_of
from scenarios import h200, install, say

STACK_RECORDS = {27, 28, 29, 30}


@contextlib.contextmanager
def held(scene, *options, python=sys.executable, **popen):
    with started([JOBGAUGE, "run", *options, "--", python, HELD, scene], **popen) as job:
        yield job
        Path("go").touch()
        job.output, job.summary = job.communicate()


def record_types():
    (path,) = Path("jobgauge-runs").glob("*.jg")
    return {kind for kind, _, _ in spec.records(path.read_bytes())}


def test_time_goes_to_the_lines_that_run_and_wait():
    with held("both") as job:
        wait_for_time_at("hot", "waiting", seconds=1)
    found = report()
    hot, waiting = (
        next(place for place in found["code"]["time"] if mark_of(place) == mark)
        for mark in ("hot", "waiting")
    )
    assert busiest(found) == hot
    assert [frame["function"] for frame in hot["stack"]] == ["spin", "both", "<module>"]
    assert hot["stack"][0] == {key: hot[key] for key in ("file", "line", "function")}
    assert hot["pid"] == waiting["pid"] == found["processes"][0]["pid"]
    assert 0 < hot["cpu_seconds"] <= hot["running_seconds"] <= hot["seconds"]
    assert hot["seconds"] <= found["wall_seconds"]
    assert hot["cpu_seconds"] <= found["cpu"]["seconds"] + 0.02
    assert waiting["cpu_seconds"] < hot["cpu_seconds"]
    assert hot["gpu_idle_seconds"] is found["outcome"]["where"] is None
    assert re.search(rf"held_lines.py:{hot['line']} in spin +\d", job.summary)


@each_build
def test_the_peak_names_the_line_that_grew(build):
    def has_place():
        peak = (so_far() or {"code": {"peak": None}})["code"]["peak"]
        return peak and peak["added_bytes"] > 100 * MIB

    with held("climb", python=python_of(build)) as job:
        wait_until(has_place)
    found = report()
    (line,) = [line for line in found["code"]["peak_lines"] if line["added_bytes"] > 50 * MIB]
    assert mark_of(line) == "growing"
    assert line["added_bytes"] <= found["memory"]["peak_bytes"]
    assert f"held_lines.py:{line['line']} in grow" in job.summary


@pytest.mark.parametrize(
    ("scene", "sent", "kind"),
    [
        ("spin", signal.SIGTERM, "signal"),
        ("handler", signal.SIGTERM, "interrupted"),
        ("spin", signal.SIGKILL, "signal"),
        ("spin", signal.SIGSEGV, "signal"),
    ],
)
def test_a_signal_names_the_line(scene, sent, kind):
    with held(scene) as job:
        wait_for_time_at("hot")
        (pid,) = [process["pid"] for process in so_far()["processes"]]
        os.kill(job.pid if sent == signal.SIGTERM else pid, sent)
        job.wait()
    outcome = report()["outcome"]
    where = outcome["where"]
    assert (outcome["kind"], where["pid"], where["exact"]) == (kind, pid, False)
    assert "hot" in map(mark_of, where["stack"])
    assert where["age_seconds"] >= 0
    told = "was (last seen )?at" if sent == signal.SIGTERM else "was last seen at"
    assert re.match(rf"  python\S* \(pid {pid}\) {told} held_lines", job.summary.split("\n")[2])


def test_a_time_limit_names_the_users_process_and_not_its_launcher():
    launcher = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    Path("site-packages").mkdir()
    Path("site-packages/launch.py").write_text(launcher)
    command = [sys.executable, os.path.abspath("site-packages/launch.py"), sys.executable, HELD]
    with started([JOBGAUGE, "run", "--time-limit=0.1", "--", *command, "wait"]) as job:
        wait_for_time_at("waiting")
        os.killpg(job.pid, signal.SIGTERM)
        job.wait()
    assert mark_of(report()["outcome"]["where"]) == "waiting"


@pytest.mark.parametrize("sent", ["TERM", "KILL"])
def test_timeout_names_the_line_of_its_command(sent):
    command = ["timeout", "-s", sent, "999", sys.executable, HELD, "wait"]
    with started([JOBGAUGE, "run", "--", *command]) as job:
        wait_for_time_at("waiting")
        (pid,) = [each["pid"] for each in so_far()["processes"] if each["name"] == "timeout"]
        os.kill(pid, signal.SIGALRM)
        job.wait()
    assert mark_of(report()["outcome"]["where"]) == "waiting"


def test_a_worker_that_dies_is_the_one_that_is_named():
    with held("worker") as job:
        pid = int(job.stdout.readline())
        wait_for_time_at("hot")
        with open(f"/proc/{pid}/stat") as stat:
            parent = int(stat.read().rpartition(") ")[2].split()[1])
        # So that the recorder sees the status on any kernel.
        os.kill(parent, signal.SIGSTOP)
        os.kill(pid, signal.SIGBUS)
        samples = so_far()["recorder"]["samples"]
        wait_until(lambda: so_far()["recorder"]["samples"] > samples + 2)
        os.kill(parent, signal.SIGCONT)
        job.wait()
    where = report()["outcome"]["where"]
    assert (mark_of(where), where["pid"]) == ("hot", pid)


def test_a_recording_that_is_cut_short_has_the_last_line():
    with held("spin") as job:
        wait_for_time_at("hot", seconds=1)
        os.kill(recorder_of(job.pid), signal.SIGKILL)
        os.killpg(job.pid, signal.SIGKILL)
    outcome = report()["outcome"]
    assert (outcome["kind"], mark_of(outcome["where"])) == ("unknown", "hot")


def test_an_interpreter_that_had_ended_is_not_where_the_job_died():
    script = f"{sys.executable} {HELD} wait; echo; exec sleep 999"
    with started([JOBGAUGE, "run", "--", "sh", "-c", script]) as job:
        wait_for_time_at("waiting")
        Path("go").touch()
        job.stdout.readline()
        ended = so_far()["wall_seconds"]
        wait_until(lambda: so_far()["wall_seconds"] > ended + 1.5)
        job.terminate()
        job.wait()
    assert report()["outcome"]["where"] is None


def test_a_limit_on_open_files_that_leaves_no_room_is_named():
    limited = ["prlimit", "--nofile=40:40", JOBGAUGE, "run", "--", sys.executable, HELD, "wait"]
    with started(limited):
        (note,) = wait_until(lambda: (found := so_far()) and notes_on_stacks(found))
    assert "ulimit" in note


def test_an_exit_code_has_no_place():
    with started(
        [JOBGAUGE, "run", "--", "sh", "-c", f"{sys.executable} {HELD} spin; exit 3"]
    ) as job:
        wait_for_time_at("hot")
        Path("go").touch()
        job.wait()
    assert report()["outcome"]["where"] is None


def test_ranks_merge():
    with contextlib.ExitStack() as stack:
        for rank, scene in enumerate(["spin", "spin", "wait"]):
            variables = os.environ | {"RANK": str(rank), "WORLD_SIZE": "3"}
            stack.enter_context(held(scene, "-o", f"{rank}.jg", env=variables))
        for rank, mark in enumerate(["hot", "hot", "waiting"]):
            wait_for_time_at(mark, paths=[f"{rank}.jg"])

    def seconds(*paths):
        return {mark_of(place): place["seconds"] for place in report(*paths)["code"]["time"]}

    merged = seconds("0.jg", "1.jg", "2.jg")
    assert merged["hot"] == pytest.approx(seconds("0.jg")["hot"] + seconds("1.jg")["hot"], abs=1e-3)
    assert merged["waiting"] == pytest.approx(seconds("2.jg")["waiting"], abs=1e-3)


@pytest.mark.parametrize("with_us", [False, True], ids=["the job", "jobgauge too"])
@pytest.mark.parametrize("seconds", [4, pytest.param(1.2, marks=pytest.mark.soak)])
def test_time_in_which_the_job_is_stopped_does_not_count(with_us, seconds):
    with held("spin") as job:
        wait_for_time_at("hot")
        pids = [so_far()["processes"][0]["pid"], *[recorder_of(job.pid)] * with_us]
        for sent, pause in ((signal.SIGSTOP, seconds), (signal.SIGCONT, 0)):
            for pid in pids:
                os.kill(pid, sent)
            time.sleep(pause)
        wait_for_time_at("hot", seconds=1)
    found = report()
    assert busiest(found)["seconds"] < found["wall_seconds"] - 0.6 * seconds


def test_the_job_gets_no_signal():
    with held("undisturbed") as job:
        wait_for_time_at("hot")
    assert job.output == "set()\n"


def test_a_read_that_hangs_holds_up_neither_samples_nor_other_stacks_nor_the_end():
    variables = os.environ | {"LD_PRELOAD": f"{ROOT}/build/tests/libstuck_read.so"}
    with held("workers", env=variables) as job:
        os.symlink(f"/proc/{int(job.stdout.readline())}/mem", "stuck")
        wait_until(Path("hangs").is_symlink)
        Path("second").touch()
        wait_for_time_at("waiting")
    assert (job.returncode, report()["outcome"]["kind"]) == (0, "success")
    assert "warning" not in job.summary


def open_files(pid):
    with contextlib.suppress(FileNotFoundError):
        return [os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()]
    return open_files(pid)


@pytest.mark.parametrize(
    "command",
    [
        ["--no-stacks", "--", sys.executable, HELD, "spin"],
        ["--", "sh", "-c", "until [ -e go ]; do :; done"],
    ],
    ids=["turned off", "no Python"],
)
def test_without_stacks_no_memory_is_opened_and_nothing_is_recorded(command):
    with started([JOBGAUGE, "run", *command]) as job:
        wait_until(lambda: (found := so_far()) and (found["cpu"]["seconds"] or 0) > 0.3)
        assert not [path for path in open_files(recorder_of(job.pid)) if path.endswith("/mem")]
        Path("go").touch()
        job.wait()
    assert not record_types() & STACK_RECORDS
    assert report()["code"] == {"peak": None, "peak_lines": [], "time": []}


def notes_on_stacks(found):
    return [note for note in found["notes"] if "stacks" in note]


def test_under_yama_the_watcher_opens_the_memory():
    with held("workers", env=under_yama(1)):
        Path("second").touch()
        wait_for_time_at("hot", "waiting")
    assert not notes_on_stacks(report())


def test_a_scope_that_forbids_it_is_named_with_what_to_do():
    with held("spin", env=under_yama(2)):
        wait_until(lambda: (found := so_far()) and notes_on_stacks(found))
    (note,) = notes_on_stacks(report())
    assert "ptrace_scope is 2. `jobgauge run --python` can" in note


def test_names_stay_text():
    name = "a\x1b[2Jb\u202e.py"
    source = f"exec(compile(open({HELD!r}).read(), {name!r}, 'exec'))"
    with started([JOBGAUGE, "run", "--", sys.executable, "-c", source, "spin"]) as job:
        wait_until(lambda: (found := so_far()) and (busiest(found) or {}).get("seconds", 0) > 1)
        job.terminate()
        summary = job.communicate()[1]
    assert report()["outcome"]["where"]["file"] == name
    assert r"a\x1b[2Jb" in summary
    assert not re.search("[\x1b\u202e]", summary + jobgauge("report", "-p").stdout)


def record_scenes(recorded, scenes, **popen):
    def live():
        for name, words in scenes.items():
            command = [JOBGAUGE, "run", "-q", "-o", f"{name}.jg", *words]
            subprocess.run(command, check=True, **popen)

    recorded(live)
    return {name: report(f"{name}.jg") for name in scenes}


def named(place):
    return place and place["function"]


def test_peaks_that_do_not_wait(recorded):
    names = ["at_once", "higher_first", "in_fork", "leak_beside_batches", "foreign"]
    found = record_scenes(recorded, {name: [sys.executable, LINES, name] for name in names})
    assert {name: named(one["code"]["peak"]) for name, one in found.items()} == {
        "at_once": "take",
        "higher_first": "take",
        "in_fork": "take",
        "leak_beside_batches": "leak_beside_batches",
        "foreign": None,
    }
    lines = found["in_fork"]["code"]["peak_lines"]
    assert [(named(line), round(line["added_bytes"] / MIB / 70)) for line in lines[:2]] == [
        ("take", 3),
        ("load", 1),
    ]
    assert lines[0]["pid"] != lines[1]["pid"]
    # The batch's line is not blamed for the 120 MiB that the next one kept.
    assert found["leak_beside_batches"]["code"]["peak"]["added_bytes"] < 50 * MIB
    summary = jobgauge("report", "in_fork.jg").stdout
    assert re.search(r"peaked at lines.py:\d+ in take, and grew by \d+ MiB there. It had", summary)
    assert "lines.py:" not in jobgauge("report", "foreign.jg").stdout.partition("  Line ")[0]


def test_findings_and_alerts_name_their_lines(recorded):
    troubles = [sys.executable, str(ROOT / "tests/workloads/troubles.py")]
    scenes = {
        "memory-leak": ["--memory-limit=300M", sys.executable, LINES, "steady_leak"],
        "copy-on-write": [sys.executable, LINES, "copies"],
        "io-wait": [*troubles, "writer", "1"],
    }
    found = record_scenes(recorded, scenes)
    for name, function in zip(scenes, ["leak", "copies", "work"], strict=True):
        (finding,) = [finding for finding in found[name]["findings"] if finding["name"] == name]
        assert named(finding["place"]) == function
        assert finding["message"].endswith(f".py:{finding['place']['line']} in {function}.")
    alerts = {alert["name"]: alert for alert in found["memory-leak"]["alerts"]}
    for name in ("memory-warning", "memory-critical"):
        assert named(alerts[name]["place"]) == "leak"
        assert re.search(r"It last grew at lines.py:\d+ in leak\.$", alerts[name]["message"])


def test_a_leak_is_not_put_down_to_the_spike_on_top_of_it(recorded):
    found = record_scenes(recorded, {"job": [sys.executable, LINES, "spikes_on_a_leak"]})["job"]
    (finding,) = found["findings"]
    assert named(found["code"]["peak"]) == "take"
    assert (finding["name"], finding["place"]) == ("memory-leak", None)


def test_an_idle_gpu_is_put_down_to_the_line_that_ran_meanwhile(recorded):
    python = shlex.join([sys.executable, LINES, "starving"])
    script = f"{say('0.used=900', '0.compute=$$:900')}; exec {python}"
    found = record_scenes(recorded, {"job": ["sh", "-c", script]}, env=install([h200(util=0)]))
    places = {named(place): place for place in reversed(found["job"]["code"]["time"])}
    assert places["compute"]["gpu_idle_seconds"] > 0.7 * places["compute"]["seconds"]
    assert places["starving"]["gpu_idle_seconds"] < 0.5 * places["starving"]["seconds"]
    (finding,) = found["job"]["findings"]
    assert (finding["name"], named(finding["place"])) == ("gpu-starved", "compute")
