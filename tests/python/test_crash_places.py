"""With `--python`, a fatal signal gives its line, and the job dies as it would have."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import jobgauge, report
from jobs import recorded, script
from places import crashes_in, line_of, place_in
from pythons import each_version, python_of

# ctypes lets go of the GIL for these calls.
WAYS = """
import ctypes, mmap, resource, signal, threading
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
libc = ctypes.CDLL(None)
def segv():
    libc.strlen(None)  # segv
def bus():
    with open(f"{os.getpid()}.empty", "w+b", 0) as file:
        file.write(b"x")
        pages = mmap.mmap(file.fileno(), 1)
        file.truncate(0)
        pages[0]  # bus
def abört_中():
    os.abort()  # abört_中
def ill():
    signal.raise_signal(signal.SIGILL)  # ill
def fpe():
    signal.raise_signal(signal.SIGFPE)  # fpe
def overflow():
    nested = ()
    for _ in range(100_000):
        nested = (nested,)
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))
    hash(nested)  # overflow
def in_thread(way):
    threading.stack_size(1 << 20)
    thread = threading.Thread(target=way)
    thread.start(), thread.join()
def foreign():
    start = ctypes.byref(ctypes.c_ulong()), None, libc.strlen, None
    libc.pthread_create(*start), time.sleep(60)  # foreign
def crowded():
    os.closerange(0, 256)
    files = [open(f"{number}.own", "w") for number in range(8)]
    libc.strlen(None)  # crowded
"""
WORKERS = """
if __name__ == "__main__" and sys.argv[1:]:
    segv()
elif __name__ == "__main__":
    import json, multiprocessing, subprocess
    ways = segv, bus, abört_中, ill, fpe, overflow, foreign, crowded
    plan = [("fork", way, ()) for way in ways]
    plan += [("fork", in_thread, (segv,)), ("fork", in_thread, (overflow,))]
    plan += [("spawn", segv, ()), ("forkserver", segv, ())]
    ends = []
    for method, way, arguments in plan:
        worker = multiprocessing.get_context(method).Process(target=way, args=arguments)
        worker.start(), worker.join()
        ends.append((worker.pid, -worker.exitcode, (*arguments, way)[0].__name__))
    child = subprocess.Popen([sys.executable, __file__, "child"])
    ends.append((child.pid, -child.wait(), "segv"))
    print(json.dumps([ends, getattr(sys, "_is_gil_enabled", bool)()]))
"""
SIGNALS = {
    "bus": signal.SIGBUS,
    "abört_中": signal.SIGABRT,
    "ill": signal.SIGILL,
    "fpe": signal.SIGFPE,
}


@pytest.fixture(autouse=True)
def without_our_package(empty_folder, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")


@each_version
def test_every_kind_of_crash_in_every_kind_of_worker(build):
    script(WAYS + WORKERS)
    done = jobgauge("run", "-q", "-o", "job.jg", "--python", "--", python_of(build), "job.py")
    assert done.stderr == ""
    ends, has_gil = json.loads(done.stdout)
    crashes = crashes_in()
    assert len(crashes) == len(ends) == 13
    for pid, number, way in ends:
        assert crashes[pid][0] == number == SIGNALS.get(way, signal.SIGSEGV)
        assert crashes[pid][1][-1] == ("job.py", line_of(way), way)
    assert not (has_gil and build.endswith("t"))
    assert {path.stat().st_size for path in Path().glob("*.own")} == {0}
    assert report("job.jg")["outcome"]["kind"] == "success"


def bare_and_recorded(code, *options):
    """How the job ended and what it wrote, without the addresses and ids that differ anyway, and
    faulthandler's list of extensions, which has ours."""
    script(WAYS + code)
    command = [sys.executable, *options, "job.py"]
    ends = [
        subprocess.run(command, capture_output=True, text=True, check=False),
        jobgauge("run", "-q", "-o", "job.jg", "--python", "--", *command),
    ]
    differing = r"0x\w+|\nExtension modules: .*\n"
    return [(end.returncode, end.stdout, re.sub(differing, "", end.stderr)) for end in ends]


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("import faulthandler; print(faulthandler.is_enabled(), flush=True)", []),
        ("import faulthandler; faulthandler.enable()", []),
        ("import faulthandler; faulthandler.enable(); faulthandler.disable()", []),
        ("", ["-X", "faulthandler"]),
    ],
)
@pytest.mark.parametrize("way", ["segv", "abört_中"])
def test_the_jobs_own_faulthandler_writes_what_it_would_have(code, options, way):
    bare, ours = bare_and_recorded(f"{code}\n{way}()", *options)
    assert ours == bare
    ((number, frames),) = crashes_in().values()
    assert (-number, frames[-1]) == (bare[0], ("job.py", line_of(way), way))


def test_a_stack_that_is_damaged_does_not_change_the_signal():
    code = """
def ruined():
    address = id(ruined.__code__.co_filename)
    words = (ctypes.c_size_t * 32).from_address(id(ruined.__code__))
    words[list(words).index(address)] = 8
    abört_中()
ruined()
"""
    bare, ours = bare_and_recorded(code)
    assert ours == bare == (-signal.SIGABRT, "", "")
    assert list(crashes_in().values()) == [(6, [("job.py", line_of("abört_中"), "abört_中")])]


def test_a_signal_that_the_job_handles_or_ignores_is_no_crash():
    code = """
print(signal.signal(signal.SIGFPE, lambda *details: print("handled")))
signal.signal(signal.SIGILL, signal.SIG_IGN)
fpe(), ill()
import pickle
print(pickle.loads(pickle.dumps(threading.get_native_id))() == os.getpid())
"""
    bare, ours = bare_and_recorded(code)
    assert ours == bare
    assert (bare[0], crashes_in()) == (0, {})


def test_threads_give_their_signal_stacks_back():
    code = """
def mappings_after(count):
    for _ in range(count):
        in_thread(int)
        while len(os.listdir("/proc/self/task")) > 1:
            time.sleep(0.001)
    return len(open("/proc/self/maps").readlines())
print(mappings_after(5) + 10 > mappings_after(50))
"""
    assert recorded(WAYS + code, "--python")[1].stdout == "True\n"


def test_a_worker_that_nobody_saw_end_is_the_cause():
    code = """
reader, writer = os.pipe()
signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel keeps no status.
os.fork() or segv()
os.close(writer), os.read(reader, 1)
raise EOFError
"""
    outcome = recorded(WAYS + code, "--python")[0]["outcome"]
    assert (outcome["kind"], outcome["signal"], outcome["confidence"]) == ("signal", 11, "certain")
    (pid,) = crashes_in()
    assert (place_in(outcome), outcome["where"]["pid"]) == (
        ("job.py", line_of("segv"), "segv"),
        pid,
    )
    assert (
        f"{os.path.basename(sys.executable)} (pid {pid}) died of SIGSEGV" in outcome["evidence"][0]
    )


def test_a_crash_that_is_not_the_cause_has_its_line_in_the_evidence():
    outcome = recorded(WAYS + "os.fork() or segv()\nos.wait()\n1 / 0", "--python")[0]["outcome"]
    assert (outcome["kind"], outcome["exception"]) == ("failure", "ZeroDivisionError")
    assert f"That process was at job.py:{line_of('segv')} in segv." in outcome["evidence"]


@pytest.mark.parametrize("shell", [[], ["sh", "-c", '"$@"; exit $?', "sh"]], ids=["own", "shell's"])
def test_the_commands_crash_is_the_outcomes_place(shell):
    jobgauge("run", "--python", "--", *shell, *script(WAYS + "in_thread(abört_中)"))
    assert place_in(report()["outcome"]) == ("job.py", line_of("abört_中"), "abört_中")
