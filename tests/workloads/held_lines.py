"""Jobs that keep to a known line until a test has seen it, as in lines.py: `held_lines.py SCENE`.

The file `go` lets them end.
"""

import os
import signal
import sys
import threading
import time

MIB = 1 << 20


def wait():
    while not os.path.exists("go"): time.sleep(0.05)  # waiting  # fmt: skip  # noqa: E701


def spin():
    while not os.path.exists("go"): sum(range(10**6))  # hot  # fmt: skip  # noqa: E701


def grow(kept):
    while not os.path.exists("go") and len(kept) < 500:
        kept.append(b"x" * (4 * MIB))  # growing
        time.sleep(0.02)
    wait()


def both():
    threading.Thread(target=wait).start()
    spin()


def climb():
    grow([])


def fork(work):
    if (pid := os.fork()) == 0:
        work()
        os._exit(0)
    print(pid, flush=True)
    return pid


def worker():
    sys.exit(os.waitpid(fork(spin), 0)[1] and 1)


def workers():
    """The second starts once the file `second` exists."""
    fork(spin)
    while not os.path.exists("second"):
        time.sleep(0.05)
    fork(wait)
    os.wait()
    os.wait()


def handler():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    spin()


def undisturbed():
    """Prints the signals that it got."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    spin()
    print(signal.sigpending())


globals()[sys.argv[1]]()
