"""Jobs that hang at the line marked `stuck`, by name. Each says "hung" as it comes to that."""

import concurrent.futures
import ctypes
import fcntl
import logging
import logging.handlers
import multiprocessing
import os
import queue
import socket
import subprocess
import sys
import threading
import time


def say_hung():
    os.write(1, b"hung %f\n" % time.time())


def repeat(action):
    while True:
        action()
        time.sleep(0.05)


def beat(action):
    """Its function's name does not say that it is a heartbeat."""
    threading.Thread(target=repeat, args=[action], daemon=True).start()


def write_beat():
    with open("heartbeat", "a") as file:
        file.write(f"{time.time()}\n")


def wait_for_ever():
    say_hung()
    queue.Queue().get()  # stuck


def sleep():
    say_hung()
    time.sleep(9999)  # stuck


def lock():
    held = threading.Lock()
    held.acquire()
    say_hung()
    held.acquire()  # stuck


def polling():
    say_hung()
    while not os.path.exists("done"):
        time.sleep(0.2)  # stuck


def fifo_open():
    os.mkfifo("input")
    say_hung()
    os.open("input", os.O_RDONLY)  # stuck


def fifo_read():
    os.mkfifo("input")
    fd = os.open("input", os.O_RDWR)
    say_hung()
    os.read(fd, 1)  # stuck


def file_lock():
    first, second = (os.open("lock", os.O_RDWR | os.O_CREAT) for _ in range(2))
    fcntl.flock(first, fcntl.LOCK_EX)
    say_hung()
    fcntl.flock(second, fcntl.LOCK_EX)  # stuck


def silent_server():
    server = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(server.getsockname(), timeout=9999)
    say_hung()
    client.recv(1)  # stuck


def heartbeat():
    beat(write_beat)
    wait_for_ever()


def logger():
    records = queue.Queue()
    logging.handlers.QueueListener(records, logging.StreamHandler()).start()
    logging.root.addHandler(logging.handlers.QueueHandler(records))
    beat(lambda: logging.warning("still here"))
    lock()


def logging_to_a_tracker():
    """MLflow's SQLite store writes this much for each batch of metrics."""

    def store():
        with open("/proc/thread-self/comm", "w") as name, open("store", "wb") as file:
            name.write("jobgauge-log")
            file.write(bytes(300_000))

    beat(store)
    wait_for_ever()


def heartbeat_that_starts_programs():
    beat(lambda: (subprocess.run(["sleep", "0.2"], check=True), time.sleep(0.1)))
    sleep()


def heartbeat_over_tcp():
    server = socket.create_server(("127.0.0.1", 0))
    client = socket.create_connection(server.getsockname())
    peer = server.accept()[0]
    beat(lambda: peer.send(peer.recv(100)))
    beat(lambda: (client.send(b"are you there?"), client.recv(100)))
    wait_for_ever()


def beat_for_ever():
    repeat(write_beat)


def heartbeat_process():
    multiprocessing.Process(target=repeat, args=[write_beat], daemon=True).start()
    wait_for_ever()


def joined_thread():
    threading.Thread(target=beat_for_ever, daemon=True).start()
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        pool.submit(lock).result()


def work_or_hang(item):
    if item == 5:
        lock()


def pool_worker():
    beat(write_beat)
    with multiprocessing.Pool(3) as pool:
        pool.map(work_or_hang, range(9), chunksize=1)


def gpu_rank():
    """The last of some ranks, while the others wait for their GPUs."""
    if int(os.environ["RANK"]) == int(os.environ["WORLD_SIZE"]) - 1:
        wait_for_ever()
    gpu()


def gpu():
    say_hung()
    ctypes.CDLL(os.environ["FAKE_CUDA"]).cuCtxSynchronize()  # spins


def child():
    subprocess.run([sys.executable, __file__, "fifo_read"], check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
