"""Under Yama the job hands its memory to the recorder. Here a file stands in for the kernel's
setting, which the recorder obeys; tests/system/test_guest.py has the real one."""

import os
import sys
from pathlib import Path

import pytest

from harness import ROOT, jobgauge
from jobs import alone, recorded
from pythons import python_of

JOB = str(ROOT / "tests/python/yama_job.py")
WORKERS = ["fork", "spawn", "forkserver"]


@pytest.fixture
def set_scope(monkeypatch):
    def set_to(scope):
        path = Path("root/proc/sys/kernel/yama/ptrace_scope")
        path.parent.mkdir(parents=True)
        path.write_text(f"{scope}\n")
        monkeypatch.setenv("JOBGAUGE_SYSROOT", os.path.abspath("root"))

    return set_to


# These differ in how they load our package.
@pytest.mark.parametrize("build", ["conda-3.9", "conda-3.14", "conda-3.14t"])
def test_with_python_every_interpreter_is_read(build, set_scope, monkeypatch):
    set_scope(3)
    monkeypatch.delenv("PYTHONPATH")
    command = [python_of(build), JOB, "run", *WORKERS, "subprocess"]
    done = jobgauge("run", "-q", "--python", "-o", "job.jg", "--", *command)
    assert (done.stdout, done.stderr) == ("all were read\n", "")


@pytest.mark.parametrize(("scope", "others"), [(1, ["subprocess", "older"]), (2, [])])
def test_a_tracked_process_and_its_workers_are_read(scope, others, set_scope):
    set_scope(scope)
    done = jobgauge(JOB, "track", *WORKERS, *others, program=sys.executable)
    assert (done.stdout, done.stderr) == ("all were read\n", "")


@pytest.mark.parametrize(
    ("scope", "flags", "is_asked"),
    [(0, [], False), (1, [], False), (2, [], True), (2, ["--no-stacks"], False)],
)
def test_run_asks_for_memory_only_if_it_must(scope, flags, is_asked, set_scope):
    set_scope(scope)
    done = recorded("print('jobgauge._handover' in sys.modules)", "--python", *flags)[1]
    assert done.stdout == f"{is_asked}\n"


@pytest.mark.parametrize(("scope", "stacks", "sent"), [(0, True, 0), (1, False, 0), (1, True, 3)])
def test_so_does_track_and_only_while_it_lasts(scope, stacks, sent, set_scope):
    set_scope(scope)
    done = alone(f"""
        import jobgauge, subprocess
        jobgauge._native.send_memory = lambda *arguments: print("sent", flush=True)
        def start_children():
            os.fork() or os._exit(0)
            os.wait()
            child = subprocess.Popen([sys.executable, "-c", "open(0).read()"], stdin=-1)
            child.communicate()
        with jobgauge.track(stacks={stacks}):
            start_children()
        start_children()
        print("JOBGAUGE_STACKS" in os.environ)
    """)
    assert done.stdout == "sent\n" * sent + "False\n", done.stderr


def test_a_subprocess_that_cannot_start_has_the_traceback_that_it_had(set_scope):
    set_scope(1)
    done = alone("""
        import jobgauge, subprocess, traceback
        def frames():
            try:
                subprocess.run(["./absent"])
            except FileNotFoundError as error:
                return traceback.format_tb(error.__traceback__)
        before = frames()
        with jobgauge.track():
            print(frames() == before)
    """)
    assert done.stdout == "True\n", done.stderr
