"""Jobs whose lines are known: `lines.py SCENE`. A comment names the scene and what its line is.

It runs on every Python from 3.9. A static one has few modules, so scenes import their own.
"""

import os
import signal
import sys
import threading
import time

MIB = 1 << 20


def compute(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(5000))  # all.hot


def load():
    return b"a" * (60 * MIB)  # all.builder


def take(mib):
    big = b"b" * (mib * MIB)  # all.peak
    del big


def take_less():
    big = b"c" * (100 * MIB)
    del big


def doomed():
    while True:
        time.sleep(0.05)  # all.victim


def all_three():
    """A hot line, a brief peak on top of what it holds, and a worker that is killed."""
    data = load()
    compute(0.25)
    take(150)
    worker = os.fork() or doomed()
    time.sleep(0.4)
    os.kill(worker, signal.SIGSEGV)
    os.wait()
    sys.exit(len(data) and 1)


def at_once():
    take(200)


def small():
    compute(0.5)
    take(80)
    compute(0.2)


def higher_first():
    compute(0.2)
    take(200)
    compute(0.2)
    take_less()


def higher_last():
    take_less()
    compute(0.2)
    take(130)
    time.sleep(0.2)


def late_asleep():
    time.sleep(float(sys.argv[2]))
    take(150)
    time.sleep(1)


def late_busy():
    compute(float(sys.argv[2]))
    take(150)
    compute(1)


def objects():
    rows = [str(number) for number in range(2_000_000)]  # objects.peak
    compute(0.3)
    return rows


def leak(pause, mib=150, seconds=0.01):
    kept = []
    for _ in range(mib):
        kept.append(b"d" * MIB)  # leak.peak
        pause(seconds)


def leak_asleep():
    leak(time.sleep)


def leak_busy():
    leak(compute)


def steady_leak():
    leak(time.sleep, 290, 0.02)


def spikes_on_a_leak():
    """The leak's pieces are too small to be caught."""
    kept = []
    for turn in range(1, 1501):
        kept.append(b"h" * 100_000)
        time.sleep(0.004)
        if turn % 300 == 0:
            take(80)


def leak_beside_batches():
    """The batch raises the high-water mark, and another line leaks."""
    kept = []
    for _ in range(60):
        batch = b"e" * (40 * MIB)  # batches.peak
        del batch
        kept.append(b"f" * (2 * MIB))  # batches.leak
        compute(0.005)


def in_thread():
    for _ in range(30):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    thread = threading.Timer(0.5, take, (200,))
    thread.start()
    compute(0.4)
    thread.join()


def in_worker(method):
    import multiprocessing

    data = load()
    worker = multiprocessing.get_context(method).Process(target=take, args=(200,))
    worker.start()
    worker.join()
    return data


def in_fork():
    in_worker("fork")


def in_spawn():
    in_worker("spawn")


def shared():
    import mmap

    compute(0.2)
    memory = mmap.mmap(-1, 200 * MIB)
    piece = b"g" * MIB
    for _ in range(200):
        memory.write(piece)  # shared.peak
    time.sleep(0.2)


def copies():
    rows = [str(number) for number in range(2_500_000)]
    time.sleep(1)
    for worker in range(3):
        if os.fork() == 0:
            for at in range(0, len(rows), 25_000):
                for row in rows[at : at + 25_000]:  # copies.peak
                    del row
                time.sleep(0.02)
            time.sleep(1.5 - worker / 10)
            os._exit(0)
    for _ in range(3):
        os.wait()


def foreign():
    """The peak is another program's."""
    import subprocess

    data = load()
    compute(0.2)
    subprocess.run(["dd", "if=/dev/zero", "of=/dev/null", "bs=300M", "count=2"], check=True)
    return data


def set_gpu(percent):
    with open("gpus", "a") as scenario:
        print(f"0.util={percent}", file=scenario)


def starving():
    """For the tests' fake GPU."""
    for _ in range(4):
        set_gpu(0)
        compute(1.2)
        set_gpu(95)
        time.sleep(0.6)


def first(rounds):
    for _ in range(rounds):
        sum(range(20000))  # shares.first


def second(rounds):
    for _ in range(rounds):
        sum(range(20000))  # shares.second


def shares():
    end = time.monotonic() + float(sys.argv[2])
    while time.monotonic() < end:
        first(25)
        second(10)
        time.sleep(0.003)  # shares.waiting


if __name__ == "__main__":
    globals()[sys.argv[1]]()
