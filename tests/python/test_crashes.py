"""A worker's death is the cause of a failure, and not the exception that it brings about."""

import signal

import pytest

from jobs import recorded

POOL = """
import concurrent.futures, resource
def die():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(os.getpid(), {number})
with concurrent.futures.ProcessPoolExecutor(2) as pool:
    pool.submit(die).result()
"""
# The parent leaves a zombie, which shows its status on any kernel.
FORK = """
import resource
def lose_worker(number):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not (pid := os.fork()):
        os.kill(os.getpid(), number)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    sizes = set()
    while len(sizes) < 4:  # So that a whole sample has seen it.
        sizes.add(os.path.getsize("job.jg"))
        time.sleep(0.01)
"""


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL])
def test_with_python_even_the_briefest_worker_is_named(number):
    found, done = recorded(POOL.format(number=int(number)), "--python")
    outcome = found["outcome"]
    assert (outcome["kind"], outcome["signal"], outcome["exit_code"]) == ("signal", number, 1)
    assert (outcome["exception"], outcome["confidence"]) == (None, "certain")
    assert f"failed because a process died of {number.name}" in done.stderr


@pytest.mark.parametrize(
    ("number", "ending", "flags", "verdict"),
    [
        (11, "raise ConnectionResetError", [], ("signal", 11)),
        (7, "raise EOFError", ["--python"], ("signal", 7)),
        (11, "raise ValueError", ["--python"], ("failure", None)),
        (9, "sys.exit(1)", [], ("failure", None)),
        (9, "raise BrokenPipeError", ["--python"], ("signal", 9)),
        (11, "pass", [], ("success", None)),
    ],
)
def test_the_recorder_sees_a_death_by_itself(number, ending, flags, verdict):
    found, _ = recorded(FORK + f"lose_worker({number}); {ending}", *flags)
    outcome = found["outcome"]
    assert (outcome["kind"], outcome["signal"]) == verdict
    told = f"died of {signal.Signals(number).name}" in " ".join(outcome["evidence"])
    assert told == (verdict[0] != "success")


def test_sigkill_for_one_worker_of_several_is_no_clearing_up():
    peer = "reader, writer = os.pipe()\n"
    peer += "os.fork() or (os.close(writer), os.read(reader, 1), os._exit(0))\n"
    outcome = recorded(FORK + peer + "lose_worker(9); sys.exit(1)")[0]["outcome"]
    assert (outcome["kind"], outcome["signal"], outcome["confidence"]) == ("signal", 9, "probable")
