"""PyTorch jobs that hang, lag or only seem to, by name. Comments mark the lines to be named."""

import datetime
import multiprocessing
import os
import queue
import subprocess
import sys
import threading
import time

import torch
import torch.distributed as dist

SECONDS = float(os.environ.get("SECONDS_OF_WORK", "6"))


def say_hung():
    os.write(1, b"hung %f\n" % time.time())


def start_the_others():
    """As Lightning does: the first process is rank 0, and no variable says so."""
    if "LOCAL_RANK" not in os.environ:
        os.environ.update(WORLD_SIZE="2", NODE_RANK="0")
        subprocess.Popen([sys.executable, *sys.argv], env=os.environ | {"LOCAL_RANK": "1"})
    os.environ["RANK"] = os.environ.get("LOCAL_RANK", "0")


def join():
    if "RANK" not in os.environ:
        start_the_others()
    timeout = datetime.timedelta(seconds=float(os.environ.get("TIMEOUT", "9999")))
    dist.init_process_group("gloo", timeout=timeout)
    return dist.get_rank() == dist.get_world_size() - 1


def compute(seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:  # computes
        pass  # computes


def stuck_in_queue():
    is_last = join()
    for step in range(9):
        if is_last and step == 5:
            say_hung()
            queue.Queue().get()  # stuck
        dist.all_reduce(torch.ones(1))  # waits


def skipped_all_reduce():
    is_last = join()
    for step in range(9):
        if not (is_last and step == 5):
            dist.all_reduce(torch.ones(1))  # waits
    say_hung()
    dist.barrier()  # stuck


def stuck_before_backward():
    is_last = join()
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4))
    for step in range(9):
        loss = model(torch.ones(4)).sum()
        if is_last and step == 5:
            say_hung()
            time.sleep(9999)  # stuck
        loss.backward()  # waits


def saving():
    is_last = join()
    for _ in range(int(SECONDS / 0.2) if is_last else 0):
        torch.save(torch.ones(9), "checkpoint")
        time.sleep(0.2)
    dist.barrier()


def evaluating():
    if join():
        compute(SECONDS)
    dist.barrier()


def crash_after_a_pause():
    """The rank that the others have waited for is not why the job fails."""
    is_last = join()
    for _ in range(2):
        if is_last:
            time.sleep(SECONDS)
        dist.all_reduce(torch.ones(1))
        assert is_last


def lockstep(lag):
    is_last = join()
    for _ in range(int(SECONDS / 0.1)):
        time.sleep(0.1 - lag)
        if is_last:
            time.sleep(lag)  # lags
        dist.all_reduce(torch.ones(1))  # waits


def lagging():
    lockstep(0.06)


def even():
    lockstep(0)


class Items(torch.utils.data.Dataset):
    def __init__(self, seconds=0.0, lock=None):
        self.seconds, self.lock = seconds, lock

    def __len__(self):
        return 9999

    def __getitem__(self, index):
        if self.lock and index == 5:
            say_hung()
            self.lock.acquire()  # stuck
        time.sleep(self.seconds)  # loads
        return index


def train(items, step_seconds, workers=2):
    until = time.monotonic() + SECONDS
    for _ in torch.utils.data.DataLoader(items, num_workers=workers):  # waits
        compute(step_seconds)
        if time.monotonic() > until:
            break


def worker_on_a_lock():
    lock = multiprocessing.Lock()
    lock.acquire()
    train(Items(lock=lock), 0)


def slow_loader():
    train(Items(0.1), 0.008)


def slow_loader_without_workers():
    train(Items(0.042), 0.008, workers=0)


def quick_loader():
    train(Items(0.01), 0.05)


def slow_queue():
    batches = queue.Queue(4)

    def prefetch():
        for index in range(int(SECONDS / 0.05)):
            batches.put(Items(0.05)[index])
        batches.put(None)

    threading.Thread(target=prefetch).start()
    while batches.get() is not None:
        compute(0.008)


def matrix_product():
    torch.set_num_threads(1)
    matrix = torch.ones(1500, 1500, dtype=torch.double)
    began = time.monotonic()
    matrix @ matrix
    side = int(1500 * (1.5 * SECONDS / (time.monotonic() - began)) ** (1 / 3))
    matrix = torch.ones(side, side, dtype=torch.double)
    matrix @ matrix


def stuck_before_a_wait():
    is_last = join()
    for step in range(9):
        if is_last and step == 5:
            say_hung()
            time.sleep(9999)  # stuck
        dist.all_reduce(torch.ones(1), async_op=True).wait()  # waits


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    if dist.is_initialized():
        dist.destroy_process_group()
