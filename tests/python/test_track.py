"""`jobgauge.track`, its detached recorder, and `jobgauge.load`."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import jobgauge
import submitting
from harness import (
    JOBGAUGE,
    MIB,
    exported,
    phases_of,
    report,
    started,
    state_of,
    unshared,
    wait_until,
)
from jobs import alone, recorded, script

RECORDER_PID = "run._recorder._recorder_pid"


def test_the_summary_is_that_of_report():
    with jobgauge.track("a run.jg") as run, jobgauge.phase("open"):
        so_far = run.summary()
    assert (so_far["outcome"]["kind"], so_far["outcome"]["phase"]) == ("running", "open")
    assert run.summary() == report(run.path) == jobgauge.load(Path(run.path)).summary()
    assert run.summary()["outcome"]["kind"] == "success"
    assert list(jobgauge.load(run.path).lines()) == exported(run.path)
    assert jobgauge.load(".").path.endswith("a run.jg")


def reported(*paths):
    return subprocess.run([JOBGAUGE, "report", *paths], capture_output=True, text=True).stdout


def test_printing_a_run_gives_the_report():
    with jobgauge.track(interval=60, name="mine\x1b[2J") as run, jobgauge.phase("load"):
        for text in (str(run), str(jobgauge.load())):
            assert " is running, for " in text
            assert "load" in text
        assert repr(run) == f"<jobgauge.Run: running, in {run.path!r}>"
    assert f"{run}\n" == f"{jobgauge.load(run.path)}\n" == reported(run.path)
    assert f"{jobgauge.load()}\n" == reported()
    assert "\x1b" not in str(run)
    assert re.fullmatch(r"<jobgauge.Run: success after .+s, peak .+iB, in '.+\.jg'>", repr(run))
    os.unlink(run.path)
    assert "No such file" in str(run)


def test_a_printed_step_has_the_advice_for_its_whole_script():
    small = submitting.step(100, step_id="0")
    large = submitting.step(4000, step_id="1", start=100)
    assert f"{jobgauge.load(small)}\n" == (together := reported(small))
    os.unlink(large)
    assert reported(small) != together


def test_a_name_and_labels_of_any_type():
    with jobgauge.track(name="sweep", labels={"lr": 1e-8, "layers": (64, 64), "amp": True}) as run:
        pass
    labels = {"lr": "1e-08", "layers": "(64, 64)", "amp": "True"}
    assert (run.summary()["name"], run.summary()["labels"]) == ("sweep", labels)
    for wrong, words in (({"a=b": 1}, "must not contain"), ({"a": "x" * 2000}, "too long")):
        with pytest.raises(ValueError, match=words):
            jobgauge.track(labels=wrong)


def test_the_page_of_a_live_run_is_up_to_date():
    with jobgauge.track(interval=60) as run:
        for step in range(30):
            with jobgauge.phase(f"step {step} done"):
                pass
            assert f"step {step} done" in run.to_html()


def test_a_peak_is_seen_while_a_c_call_keeps_the_gil():
    large = "'\"sampled_peak_bytes\": *2[1-9][0-9]{7}'"
    until_sampled = f"until {JOBGAUGE} report --json job.jg | grep -qE {large}; do sleep 0.1; done"
    done = alone(
        """
        import ctypes, json, jobgauge
        libc = ctypes.PyDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        sys.setswitchinterval(1000)
        with jobgauge.track("job.jg") as run:
            block = ctypes.c_void_p(libc.malloc(200 << 20))
            libc.memset(block, 1, 200 << 20)
            libc.system(os.environb[b"UNTIL_SAMPLED"])
            libc.free(block)
        print(json.dumps(run.summary()["memory"]))
    """,
        env=os.environ | {"UNTIL_SAMPLED": until_sampled},
    )
    memory = json.loads(done.stdout)
    assert 200 * MIB <= memory["sampled_peak_bytes"] <= memory["peak_bytes"] < 230 * MIB


def test_what_came_before_the_block_is_not_counted():
    outer, done = recorded("""
        import json, jobgauge
        with jobgauge.phase("step"):
            block = b"x" * (200 << 20)
            del block
            jobgauge.gauge("old", 1)
        with jobgauge.phase("around"):
            burn(0.3)
            before = sum(os.times()[:4])
            with jobgauge.track() as run, jobgauge.phase("step"):
                run.summary()
            used = sum(os.times()[:4]) - before
        print(json.dumps([run.summary(), used]))
    """)
    inner, used = json.loads(done.stdout)
    assert (phases_of(outer)["step"]["count"], phases_of(inner)["step"]["count"]) == (2, 1)
    assert phases_of(inner)["step"]["peak_memory_bytes"] <= inner["memory"]["peak_bytes"] < 40 * MIB
    assert phases_of(inner)["around"]["wall_seconds"] <= inner["wall_seconds"] + 0.001
    assert max(inner["cpu"]["seconds"], phases_of(inner)["around"]["cpu_seconds"]) < used + 0.05
    assert inner["gauges"] == []
    assert inner["recording"]["enclosing_id"] == outer["recording"]["id"]
    assert "jobgauge-record" not in json.dumps(outer["process_names"])


def test_the_recorder_is_detached_and_leaves_nothing_behind():
    reader, writer = os.pipe()
    os.set_inheritable(writer, True)
    jobgauge.track().stop()  # The first gives the process its two descriptors for marks.
    environment, descriptors = dict(os.environ), len(os.listdir("/proc/self/fd"))
    with jobgauge.track() as run:
        pid = run._recorder._recorder_pid
        assert os.getsid(pid) == pid
        with pytest.raises(ChildProcessError):
            os.waitpid(pid, os.WNOHANG)
        held = set()
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # It has closed that one since.
                held.add(os.readlink(link))
        assert os.readlink(f"/proc/self/fd/{writer}") not in held
    assert dict(os.environ) == environment
    wait_until(lambda: len(os.listdir("/proc/self/fd")) <= descriptors)
    wait_until(lambda: state_of(pid) in (None, "Z"))
    os.close(reader), os.close(writer)


def test_the_recorder_counts_its_own_cpu_time_once():
    with jobgauge.track(interval=60) as run:
        for _ in range(40):
            counted = run.summary()["recorder"]["cpu_seconds"]
        clock = ~run._recorder._recorder_pid << 3 | 2  # as clock_getcpuclockid() makes it
        assert 0 < counted <= time.clock_gettime(clock)


def test_it_outlives_a_killed_job_and_ends_after_it():
    code = f"""
        import jobgauge
        with jobgauge.track() as run, jobgauge.phase("doomed"):
            print({RECORDER_PID}, flush=True)
            time.sleep(60)
    """
    with started(script(code)) as job:
        pid = int(job.stdout.readline())
        os.killpg(job.pid, signal.SIGKILL)
        wait_until(lambda: state_of(pid) in (None, "Z"))
    found = report()
    assert (found["recording"]["ended"], found["outcome"]["phase"]) == (True, "doomed")


def test_as_pid_1_it_reaps_its_recorder():
    code = """
        import jobgauge
        with jobgauge.track():
            pass
        print([name for name in os.listdir("/proc") if name.isdigit()])
    """
    assert alone(code, unshared("--pid", "--fork", "--mount-proc")).stdout == "['1']\n"


@pytest.mark.parametrize(
    ("ending", "kind"),
    [("pass", "unknown"), ("bytearray(1 << 50)", "memory_error"), ("1 / 0", "failure")],
)
def test_a_run_that_is_never_stopped_ends_with_the_interpreter(ending, kind):
    alone(f"import jobgauge; run = jobgauge.track(); {ending}")
    assert (report()["recording"]["ended"], report()["outcome"]["kind"]) == (True, kind)


def test_an_exception_passes_through_and_names_its_phase():
    error = KeyError("lost")
    with (
        pytest.raises(KeyError) as caught,
        jobgauge.track() as run,
        jobgauge.phase("outer"),
        jobgauge.phase("inner", step=4),
    ):
        raise error
    assert (caught.value, vars(error)) == (error, {})
    outcome = run.summary()["outcome"]
    assert (outcome["kind"], outcome["exception"]) == ("failure", "KeyError")
    assert (outcome["phase_path"], outcome["phase_metadata"]) == (["outer", "inner"], {"step": 4})


def test_a_killed_recorder_harms_nothing(caplog):
    with jobgauge.track() as run:
        run.summary()
        wait_until(lambda: os.path.exists(run.path) and os.path.getsize(run.path))
        os.kill(run._recorder._recorder_pid, signal.SIGKILL)
        with jobgauge.phase("after"):
            pass
    assert not run.summary()["recording"]["ended"]


def test_a_forked_child_that_leaves_the_block_does_not_end_the_run():
    done = alone("""
        import jobgauge
        with jobgauge.track(on_alert=print) as run:
            with jobgauge.phase("both"):
                if os.fork() == 0:
                    with jobgauge.phase("child"):
                        sys.exit()
                os.wait()
            print(run.summary()["outcome"]["kind"])
        print([(phase["name"], phase["count"]) for phase in run.summary()["phases"]])
    """)
    assert done.stdout == "running\n[('both', 1), ('child', 1)]\n"


def test_there_is_a_summary_even_if_nothing_can_be_stored(monkeypatch, caplog):
    monkeypatch.setenv("JOBGAUGE_DIR", "/proc/nowhere")
    with jobgauge.track() as run, jobgauge.phase("work"):
        pass
    assert list(phases_of(run.summary())) == ["work"]
    assert "cannot create" in caplog.text


def test_alerts_reach_a_callback_that_may_fail_or_ask_for_more(caplog):
    seen, has_begun = [], threading.Event()

    def callback(alert):
        has_begun.wait(20)
        seen.append((alert.name, threading.current_thread().name, run.summary()["outcome"]["kind"]))
        raise RuntimeError("of the user's")

    with jobgauge.track(memory_limit=MIB, on_alert=callback) as run:
        has_begun.set()
        wait_until(lambda: len(seen) >= 2)
    assert ("memory-critical", "jobgauge", "running") in seen
    assert "of the user's" in caplog.text
    wait_until(lambda: "jobgauge" not in [thread.name for thread in threading.enumerate()])


def test_two_runs_may_overlap():
    first, second = jobgauge.track(), jobgauge.track()
    first.stop()
    with jobgauge.phase("late"):
        pass
    second.stop(), second.stop()
    assert [len(run.summary()["phases"]) for run in (first, second)] == [0, 1]
    assert "JOBGAUGE_MARKS" not in os.environ


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"interval": 0.001}, ValueError, "^interval"),
        ({"interval": True}, TypeError, "interval must be a number"),
        ({"memory_limit": "lots"}, ValueError, "memory_limit.*lots"),
        ({"thresholds": {"memry-warning": 70}}, ValueError, "did you mean memory-warning"),
        ({"thresholds": ["x"]}, TypeError, "must be a mapping"),
        ({"on_alert": 3}, TypeError, "must be a function"),
        ({"output": "taken"}, ValueError, "exists already.*add overwrite"),
    ],
)
def test_a_wrong_argument_raises_at_the_call(arguments, error, words):
    Path("taken").write_text("mine")
    with pytest.raises(error, match=words):
        jobgauge.track(**arguments)
    assert (os.listdir(), Path("taken").read_text()) == (["taken"], "mine")


def test_a_folder_loads_as_its_latest_job(monkeypatch):
    monkeypatch.setenv("JOBGAUGE_JOB_ID", "pair")
    for _ in range(2):
        with jobgauge.track(), jobgauge.phase("work"):
            pass
    job = jobgauge.load()
    assert (job.summary(), list(job.lines())) == (report(), exported())
    assert phases_of(job.summary())["work"]["count"] == 2


def test_loading_what_is_no_recording_says_so():
    with pytest.raises(FileNotFoundError, match=r"absent\.jg"):
        jobgauge.load("absent.jg")
    with pytest.raises(ValueError, match=r"not a .*recording"):
        jobgauge.load(sys.executable)


@pytest.mark.parametrize(
    ("tracker", "kind", "words"),
    [
        ("mlflow", ImportError, "pip install mlflow"),
        (["tensorboard:runs"], ImportError, "pip install tensorboard"),
        ("neptune", ValueError, "must be mlflow, wandb or tensorboard:DIR"),
        (True, TypeError, "not bool"),
    ],
)
def test_a_tracker_that_cannot_be_used_is_refused_before_recording(tracker, kind, words):
    with pytest.raises(kind, match=words):
        jobgauge.track(log_to=tracker)
    assert os.listdir() == []
