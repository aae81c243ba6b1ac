"""Has an interpreter wait in a function of its own for each WAY, until job.jg has all their names.

    yama_job.py run|track WAY...

Only the tracked process imports jobgauge. The way `older` is a subprocess from before `track()`.
"""

import os
import sys
import time

PATIENCE_SECONDS = 100


def is_recorded(way):
    with open("job.jg", "rb") as file:
        return f"waits_in_{way}".encode() in file.read()


def wait(way):
    def waits():
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (os.path.exists("job.jg") and is_recorded(way)):
            assert time.monotonic() < deadline, f"no stack of the way {way}"
            time.sleep(0.05)

    name = f"waits_in_{way}"
    names = {"co_qualname": name} if sys.version_info >= (3, 11) else {}
    waits.__code__ = waits.__code__.replace(co_name=name, **names)
    waits()


def start(way):
    """Returns a function that waits for the process, and gives its exit code."""
    if way in ("older", "subprocess"):
        import subprocess

        return subprocess.Popen([sys.executable, __file__, "wait", way]).wait
    if way == "fork":
        if not (pid := os.fork()):
            wait(way)
            os._exit(0)
        return lambda: os.waitpid(pid, 0)[1]
    import multiprocessing

    worker = multiprocessing.get_context(way).Process(target=wait, args=(way,))
    worker.start()
    return lambda: worker.join() or worker.exitcode


def main(mode, *ways):
    if mode == "wait":
        return wait(*ways)
    endings = [start(way) for way in ways if way == "older"]
    if mode == "track":
        if "forkserver" in ways:  # A server from before has neither our variables nor our package.
            __import__("multiprocessing.forkserver").forkserver.ensure_running()
        run = __import__("jobgauge").track("job.jg")
    endings += [start(way) for way in ways if way != "older"]
    wait("main")
    assert not any(ending() for ending in endings)
    if mode == "track":
        run.stop()
    print("all were read")


if __name__ == "__main__":
    main(*sys.argv[1:])
