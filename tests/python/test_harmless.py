"""Jobs that do unusual things must work as they do without us."""

import json
from pathlib import Path

import pytest

from harness import phases_of
from jobs import alone, recorded


def test_a_job_that_closes_every_descriptor_keeps_its_own_files():
    done = alone("""
        import jobgauge
        with jobgauge.track(on_alert=print):
            os.closerange(3, 256)
            files = [open(f"{number}.txt", "w") for number in range(8)]
            time.sleep(0.2)
        for file in files:
            file.write("mine")
            file.close()
    """)
    assert done.returncode == 0, done.stderr
    assert [path.read_text() for path in Path().glob("*.txt")] == ["mine"] * 8


def test_a_sink_writes_into_no_file_that_took_its_descriptor():
    done = alone("""
        from jobgauge.memory import MemoryTracker, TelemetrySinkConfig
        config = TelemetrySinkConfig("sink", flush_every_seconds=100, write_rollups=False)
        with MemoryTracker("cpu", sampling_interval=100, telemetry_sink_config=config) as tracker:
            while not tracker._tracking.sink._lines:  # It has opened its files, and is idle.
                time.sleep(0.01)
            os.closerange(3, 256)
            files = [open(f"{number}.txt", "w") for number in range(16)]
        for file in files:
            file.write("mine")
            file.close()
    """)
    assert done.returncode == 0, done.stderr
    assert [path.read_text() for path in Path().glob("*.txt")] == ["mine"] * 16
    assert any('"stop"' in path.read_text() for path in Path("sink").glob("segment-*"))


def test_a_monitor_neither_reads_nor_closes_a_file_that_took_its_descriptor():
    Path("data").write_text("mine")
    done = alone("""
        from jobgauge.wandb import monitor
        with monitor(interval=0.05, log=len):
            time.sleep(0.1)
            os.closerange(3, 256)
            files = [open("data") for _ in range(8)]
            time.sleep(0.2)
        print(*(file.read() for file in files))
    """)
    assert done.stdout.split() == ["mine"] * 8, done.stderr


def test_a_worker_ends_with_its_own_exception_even_if_that_is_frozen():
    _, done = recorded("""
        import dataclasses, multiprocessing, jobgauge
        @dataclasses.dataclass(frozen=True)
        class Refusal(Exception):
            code: int
        def work():
            raise Refusal(7)
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
    """)
    assert "Refusal: 7" in done.stderr
    assert "FrozenInstanceError" not in done.stderr


def test_a_process_object_can_still_be_pickled_by_its_worker():
    code = """
        import multiprocessing
        class Worker(multiprocessing.Process):
            def help(self):
                print("helped")
            def run(self):
                helper = multiprocessing.Process(target=self.help)
                helper.start(), helper.join()
        if __name__ == "__main__":
            multiprocessing.set_start_method("spawn")
            worker = Worker()
            worker.start(), worker.join()
    """
    assert recorded(code, "--python")[1].stdout == "helped\n"


def test_what_a_callback_starts_can_be_signalled():
    done = alone("""
        import jobgauge, subprocess, threading
        called = threading.Event()
        def callback(alert):
            subprocess.run(["grep", "SigBlk", "/proc/self/status"])
            called.set()
        with jobgauge.track(memory_limit="1M", on_alert=callback):
            called.wait(20)
    """)
    assert set(done.stdout.split()) == {"SigBlk:", "0" * 16}


def test_signal_handlers_and_interrupts_meet_a_busy_memory_tracker():
    done = alone("""
        import signal
        from jobgauge.memory import MemoryTracker
        def handler(*details):
            time.sleep(0.03)
            tracker.get_alerts(), tracker.get_statistics()
            raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, handler)
        for round in range(25):
            with MemoryTracker("cpu", sampling_interval=0.01) as tracker, tracker.phase("epoch"):
                try:
                    signal.setitimer(signal.ITIMER_REAL, 0.005 + round / 1000)
                    end = time.monotonic() + 0.5
                    while time.monotonic() < end:
                        with tracker.phase("step"):
                            pass
                except KeyboardInterrupt:
                    pass
        print("done")
    """)
    assert done.stdout == "done\n", done.stderr


def test_phases_of_a_memory_tracker_do_not_wait_for_a_stopped_recorder():
    done = alone("""
        import pathlib, signal
        from jobgauge.memory import MemoryTracker
        with MemoryTracker("cpu") as tracker:
            recorder = tracker._tracking.recorder
            os.kill(recorder._recorder_pid, signal.SIGSTOP)
            threads = pathlib.Path(f"/proc/{recorder._recorder_pid}/task")
            while not all(") T " in path.read_text() for path in threads.glob("*/stat")):
                time.sleep(0.01)
            before = recorder._asked
            for _ in range(100):
                with tracker.phase("step"):
                    time.sleep(0.001)
            os.kill(recorder._recorder_pid, signal.SIGCONT)
            print(recorder._asked - before)
    """)
    assert done.stdout == "1\n"


def test_an_oom_that_left_a_tracked_block_and_was_caught_is_not_the_jobs_death():
    found, _ = recorded("""
        import jobgauge
        try:
            with jobgauge.track(), jobgauge.phase("probe"):
                bytearray(1 << 50)
        except MemoryError:
            pass
        with jobgauge.phase("save"):
            open("/nowhere/model")
    """)
    assert (found["outcome"]["kind"], found["outcome"]["phase"]) == ("failure", "save")


def test_an_exit_that_was_caught_names_no_phase():
    found, _ = recorded("""
        import contextlib, jobgauge
        with contextlib.suppress(SystemExit), jobgauge.phase("arguments"):
            sys.exit(2)
        with jobgauge.phase("train"):
            pass
        sys.exit(1)
    """)
    assert found["outcome"]["phase"] is None


def test_workers_of_a_fork_server_reach_each_new_run():
    done = alone("""
        import jobgauge, multiprocessing
        @jobgauge.phase("task")
        def task(number):
            pass
        if __name__ == "__main__":
            for _ in range(2):
                with jobgauge.track() as run:
                    with multiprocessing.get_context("forkserver").Pool(2) as pool:
                        pool.map(task, range(10))
                print(run.summary()["phases"][0]["count"])
    """)
    assert done.stdout == "10\n10\n", done.stderr


def test_tasks_and_threads_that_outlive_their_start_keep_their_figures():
    done = alone("""
        import asyncio, jobgauge, json, threading
        @jobgauge.phase("fetch")
        async def fetch(links):
            await asyncio.sleep(0 if links else 0.2)
            return [asyncio.create_task(fetch(0)) for _ in range(links)], await asyncio.sleep(0)
        async def crawl():
            await asyncio.gather(*(await fetch(3))[0])
        class Work:
            @jobgauge.phase("forever")
            @staticmethod
            def forever():
                burn(0.3), burnt.set(), time.sleep(60)
        burnt = threading.Event()
        with jobgauge.track() as run:
            asyncio.run(crawl())
            threading.Thread(target=Work().forever, daemon=True).start()
            burnt.wait()
        print(json.dumps(run.summary()))
    """)
    phases = phases_of(json.loads(done.stdout))
    assert phases["fetch"]["wall_seconds"] >= 0.6
    assert phases["forever"]["cpu_seconds"] == pytest.approx(0.3, abs=0.03)
