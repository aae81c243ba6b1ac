"""Jobs that look stuck and are not, by name. Each goes on for so many seconds."""

import concurrent.futures
import http.server
import multiprocessing
import os
import queue
import socket
import subprocess
import sys
import threading
import time
import urllib.request

SECONDS = float(sys.argv[2])
END = time.monotonic() + SECONDS
TURN = 0.2
TURNS = int(SECONDS / TURN)


def goes_on():
    return time.monotonic() < END


def computing():
    while goes_on():
        pass


def computing_in_a_thread():
    done = queue.Queue()
    threading.Thread(target=lambda: done.put(computing())).start()
    done.get()


def steps_that_only_sleep():
    for _ in range(TURNS):
        time.sleep(TURN)


def brief_work():
    while goes_on():
        until = time.thread_time() + 0.005
        while time.thread_time() < until:
            pass
        time.sleep(TURN)


def printing():
    while goes_on():
        print(".", flush=True)
        time.sleep(TURN)


def starting_programs():
    while goes_on():
        subprocess.run(["true"], check=True)
        time.sleep(TURN)


def joined_thread():
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        pool.submit(printing).result()


def pool_worker():
    with multiprocessing.Pool(2) as pool:
        pool.apply(printing)


def fed_by_a_thread():
    items = queue.Queue()

    def feed():
        while goes_on():
            items.put(1)
            time.sleep(TURN)
        items.put(None)

    threading.Thread(target=feed).start()
    while items.get():
        pass


def loop_in_a_thread():
    done = threading.Event()
    threading.Thread(target=lambda: (steps_that_only_sleep(), done.set())).start()
    done.wait()


def beside_an_idle_thread():
    threading.Thread(target=lambda: print(queue.Queue().get()), daemon=True).start()
    joined_thread()


def upload(done):
    printing()
    done.set()


def thread_named_for_work():
    threading.Thread(target=upload, args=[done := threading.Event()]).start()
    done.wait()


def child_named_for_work():
    multiprocessing.Process(target=upload, args=[done := multiprocessing.Event()]).start()
    done.wait()


def polled_child():
    child = subprocess.Popen([sys.executable, __file__, "printing", str(SECONDS)])
    while child.poll() is None:
        time.sleep(TURN)


def allreduce():
    while time.monotonic() < END:
        pass


def serve(size):
    """For a process outside the job. It sends so many bytes in each turn."""

    class Dripping(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.send_response(200)
            self.end_headers()
            for _ in range(TURNS):
                self.wfile.write(b"x" * size)
                time.sleep(TURN)

    server = http.server.HTTPServer(("127.0.0.1", 0), Dripping)
    print(server.server_port, flush=True)
    server.handle_request()


def download():
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(f"http://127.0.0.1:{os.environ['PORT']}/", timeout=60).read()


def download_in_a_thread():
    done = threading.Event()
    threading.Thread(target=lambda: (download(), done.set())).start()
    done.wait()


def gauge():
    import jobgauge

    def report():
        while goes_on():
            jobgauge.gauge("loss", 1)
            time.sleep(TURN)

    threading.Thread(target=report).start()
    time.sleep(SECONDS)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(int, sys.argv[3:]))
