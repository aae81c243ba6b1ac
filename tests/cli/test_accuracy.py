"""With default options, peak memory is within 5% of the truth and CPU time within 2%."""

import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import (
    JOBGAUGE,
    MIB,
    PREEMPTED,
    RUN,
    SHAPE,
    STOP_RECORDER,
    as_nobody,
    exported,
    jobgauge,
    recorder_of,
    report,
    samples_so_far,
    started,
    state_of,
    track,
    unshared,
    wait_until,
)
from lockstep import AWAITS_SAMPLES, for_samples
from waiting import held

SIZE = 384


def shapes(kind):
    return subprocess.check_output([SHAPE, kind], text=True).split()


def told_seconds(output):
    return sum(int(line.split()[1]) for line in output.splitlines()) / 1e6


def track_unseen(shape):
    """The recorder is stopped for as long as the shape runs."""
    script = f"echo; read go; {SHAPE} {shape} {SIZE} >/dev/null; echo"
    with held(script, "-i", "1m") as job:
        job.stdout.readline()
        recorder = recorder_of(job.pid)
        wait_until(samples_so_far)
        os.kill(recorder, signal.SIGSTOP)
        wait_until(lambda: state_of(recorder) == "T")
        print(file=job.stdin, flush=True)
        job.stdout.readline()
        os.kill(recorder, signal.SIGCONT)
    return report()


@pytest.mark.usefixtures("each_pace")
@pytest.mark.parametrize("shape", shapes("--memory"))
def test_peak_and_cpu(shape):
    found, output = track(SHAPE, shape, str(SIZE))
    assert found["memory"]["peak_bytes"] / MIB == pytest.approx(SIZE, rel=0.05)
    assert found["cpu"]["seconds"] == pytest.approx(told_seconds(output), rel=0.02)


@pytest.mark.usefixtures("each_pace")
@pytest.mark.parametrize("shape", shapes("--cpu"))
def test_cpu(shape):
    found, output = track(SHAPE, shape, "0")
    assert found["cpu"]["seconds"] == pytest.approx(told_seconds(output), rel=0.02)
    assert ("lower bound" in str(found["notes"])) == (shape == "ignored_children")


@pytest.mark.usefixtures("in_step")
@pytest.mark.parametrize("shape", ["copy_on_write", "shared_in_slices", "undumpable_workers"])
def test_needs_no_privilege(shape):
    assert as_nobody("run", "--", SHAPE, shape, str(SIZE)).returncode == 0
    assert report("jobgauge-runs")["memory"]["peak_bytes"] / MIB == pytest.approx(SIZE, rel=0.05)


@pytest.mark.parametrize("shape", ["spike", "spike_in_child", "one_after_another"])
def test_a_spike_that_no_sample_saw_counts_and_is_explained(shape):
    found = track_unseen(shape)
    assert found["memory"]["peak_bytes"] / MIB == pytest.approx(SIZE, rel=0.05)
    assert found["memory"]["sampled_peak_bytes"] < 10 * MIB
    assert "between samples" in found["notes"][0]


def test_a_small_child_that_samples_see_only_as_a_zombie_counts():
    script = f"""
{AWAITS_SAMPLES}
import os
data = b"x" * (300 << 20)
await_samples(1)
child = os.posix_spawn("{SHAPE}", ["shape", "at_once", "48"], {{}})
os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
await_samples(1)
os.wait()
"""
    found, _ = track(sys.executable, "-S", "-c", script, options=["-i", "0.5"])
    assert found["memory"]["peak_bytes"] / MIB == pytest.approx(352, rel=0.05)


@pytest.mark.soak
def test_a_child_that_ends_during_a_sample_does_not_double_its_parent():
    """The moment is hit in about one run of ten."""
    for _ in range(30):
        found, _ = track(SHAPE, "spawns_from_a_large_parent", "64", options=["-i", "0.01"])
        assert 63 < found["memory"]["peak_bytes"] / MIB < 80


@pytest.mark.usefixtures("in_step")
def test_a_fork_that_outlives_its_first_thread_keeps_what_its_parent_rewrites():
    found, _ = track(SHAPE, "parent_rewrites_beside_a_thread", str(SIZE))
    assert found["memory"]["sampled_peak_bytes"] / MIB == pytest.approx(SIZE, rel=0.05)


def test_a_fork_shares_with_a_parent_whose_first_thread_ended_before_it_was_read():
    script = f"""
{AWAITS_SAMPLES}
import ctypes, os, signal, sys, threading
def work():
    while ") Z " not in open("/proc/self/stat").read():
        pass
    os.kill(int(sys.argv[1]), signal.SIGCONT)
    data = b"x" * ({SIZE} << 20)
    await_samples(3)
    if os.fork() == 0:
        await_samples(3)
    else:
        os.wait()
    os._exit(0)
threading.Thread(target=work).start()
ctypes.CDLL(None).pthread_exit(0)
"""
    job = ["sh", "-c", f'{STOP_RECORDER} exec "$@" $recorder', "sh", sys.executable, "-c", script]
    found, _ = track(*job)
    assert found["memory"]["peak_bytes"] / MIB == pytest.approx(SIZE, rel=0.05)


COPIES = """
def work():
    for at in range(0, len(data), 4096):
        data[at] = 0
"""


def held_up_in_a_look(work, stay=50):
    """The idle fork keeps a look at the parent from telling what the busy one did."""
    script = f"""
{AWAITS_SAMPLES}
import mmap, os, signal
data = bytearray(b"x") * (300 << 20)
{work}
if os.fork() == 0:
    work()
    {stay} and await_samples({stay})
    os._exit(0)
if (idle := os.fork()) == 0:
    signal.pause()
await_samples(50)
os.wait()
os.kill(idle, 15)
os.wait()
"""
    job = ["env", "-u", "LD_PRELOAD", sys.executable, "-S", "-c", script]
    jobgauge(PREEMPTED, JOBGAUGE, "run", "-i", "0.02", "--", *job, program="env")
    times = sorted({line["timestamp"] for line in exported()})
    assert max(later - earlier for earlier, later in itertools.pairwise(times)) > 0.6
    return report()


def test_a_forks_page_faults_during_a_look_do_not_pass_for_a_brief_childs():
    churns = """
def work():
    for turn in range(500):
        mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE).write(bytes(1 << 20))
        if turn == 100:
            os.system(":")
"""
    found = held_up_in_a_look(churns)["memory"]
    assert found["peak_bytes"] / MIB == pytest.approx(305, rel=0.05)


def test_pages_that_a_fork_copies_during_a_look_count():
    found = held_up_in_a_look(COPIES)["memory"]
    assert found["sampled_peak_bytes"] / MIB == pytest.approx(605, rel=0.05)
    copied = max(line["value"] for line in exported() if line["name"] == "memory_copied")
    assert copied / MIB == pytest.approx(300, rel=0.05)


def test_a_fork_that_ends_during_a_look_has_not_closed_its_page_tables():
    assert "page tables" not in str(held_up_in_a_look(COPIES, stay=0)["notes"])


def test_an_orphan_that_ends_with_the_job_counts():
    script = f"echo $$; read go; ({SHAPE} at_once 100 >/dev/null & echo $!); read go"
    command = [JOBGAUGE, "run", "-i", "1m", "--", "sh", "-c", script]
    with started(command, stdin=subprocess.PIPE) as watcher:
        job = int(watcher.stdout.readline())
        wait_until(lambda: samples_so_far() and state_of(job) == "S")
        time.sleep(0.1)  # for the first glance, after which no sample comes
        watcher.send_signal(signal.SIGSTOP)
        print(file=watcher.stdin, flush=True)
        orphan = int(watcher.stdout.readline())
        wait_until(lambda: state_of(orphan) == "Z")
        print(file=watcher.stdin, flush=True)
        wait_until(lambda: state_of(job) == "Z")
        watcher.send_signal(signal.SIGCONT)
        assert watcher.wait() == 0
    assert report()["memory"]["peak_bytes"] / MIB == pytest.approx(100, rel=0.05)


def test_workers_that_no_sample_saw_leave_the_peak_in_doubt():
    found = track_unseen("hasty_workers")
    assert found["memory"]["possible_peak_bytes"] / MIB == pytest.approx(SIZE, rel=0.05)
    assert any("at once" in note for note in found["notes"])


@pytest.mark.usefixtures("in_step")
def test_mapped_files_are_shown_beside_the_peak():
    found, _ = track(SHAPE, "maps_a_dataset", str(SIZE))
    assert found["memory"]["mapped_file_peak_bytes"] / MIB == pytest.approx(SIZE, rel=0.1)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_python_pool(method):
    with open("pool.py", "w") as script:
        script.write(f"""
{AWAITS_SAMPLES}
import multiprocessing
def join(barrier):
    global meeting
    meeting = barrier
def work(_):
    held = b"x" * (150 << 20)
    meeting.wait()
    await_samples(5)
if __name__ == "__main__":
    data = b"y" * (900 << 20)
    context = multiprocessing.get_context("{method}")
    with context.Pool(2, join, [context.Barrier(2)]) as pool:
        pool.map(work, range(2), 1)
""")
    found, _ = track(sys.executable, "pool.py")
    assert found["memory"]["peak_bytes"] / MIB == pytest.approx(1200, rel=0.05)


def test_a_sleeping_job_wakes_its_recorder_and_probes_see_what_no_sample_does():
    """The state lasts until the recorder has woken a few times."""
    script = f"""
import mmap, sys
print(flush=True)
input()
with mmap.mmap(-1, {SIZE} << 20, mmap.MAP_PRIVATE) as data:
    data[::4096] = bytes({SIZE} << 8)
    print(flush=True)
    input()
"""
    command = [JOBGAUGE, "run", "-i", "1h", "--", sys.executable, "-S", "-c", script]
    with started(command, stdin=subprocess.PIPE) as job:
        job.stdout.readline()
        recorder = Path(f"/proc/{recorder_of(job.pid)}")
        wait_until(lambda: "signal:" in (recorder / "timers").read_text())
        print(file=job.stdin, flush=True)
        job.stdout.readline()
        waits = count_waits(recorder)
        wait_until(lambda: count_waits(recorder) > waits + 5)
        job.communicate("\n")
    found = report()
    assert found["recorder"]["samples"] == 2
    assert found["memory"]["sampled_peak_bytes"] / MIB == pytest.approx(SIZE, rel=0.05)


def test_the_end_of_a_small_command_wakes_the_recorder_of_a_sleeping_script():
    command = [JOBGAUGE, "run", "-i", "1h", "--", "sh", "-c", "cat <&3 & echo $!; wait"]
    with started(["sh", "-c", 'exec "$@" 3<&0', "sh", *command], stdin=subprocess.PIPE) as job:
        watched = f"\nPid:\t{int(job.stdout.readline())}\n"
        descriptors = f"/proc/{recorder_of(job.pid)}/fdinfo"
        wait_until(lambda: watched in subprocess.getoutput(f"cat {descriptors}/*"))


@pytest.mark.soak
@pytest.mark.parametrize("seconds", [11.1, 11.4, 11.7])
def test_brief_commands_that_a_script_starts_together_after_a_long_sleep_are_read(seconds):
    hold = f"{sys.executable} -S -c 'import time; kept = b\"x\" * (64 << 20); time.sleep(0.3)' &"
    found, _ = track("sh", "-c", f"sleep {seconds}; {hold * 4} wait; sleep 1", options=["-i", "1"])
    assert 4 * 64 < found["memory"]["sampled_peak_bytes"] / MIB < 4 * 70


def count_waits(process):
    statuses = (path.read_text() for path in process.glob("task/*/status"))
    return sum(int(text.partition("\nvoluntary_ctxt_switches:")[2].split()[0]) for text in statuses)


@pytest.mark.usefixtures("in_step")
def test_main_and_descendants_are_told_apart():
    found, _ = track(SHAPE, "child_of_a_thread", str(SIZE))
    for part in ("main", "descendants"):
        assert found[part]["memory"]["peak_bytes"] / MIB == pytest.approx(SIZE / 2, rel=0.05)
        assert found[part]["memory"]["minor_faults"] > 0
    parts = found["main"]["cpu"]["seconds"] + found["descendants"]["cpu"]["seconds"]
    assert parts == pytest.approx(found["cpu"]["seconds"], rel=0.02)
    assert (found["main"]["cpu"]["peak_threads"], found["cpu"]["peak_threads"]) == (2, 3)
    assert found["host"]["cpus"] == os.cpu_count()
    assert found["host"]["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


@pytest.mark.usefixtures("in_step")
def test_the_breakdown_has_each_process():
    found, _ = track("sh", "-c", f"{for_samples(10)}; {SHAPE} steady 100; true")
    rows = {row["name"]: row for row in found["processes"]}
    assert set(rows) == {"sh", "samples", "shape"}
    assert rows["shape"]["peak_memory_bytes"] / MIB == pytest.approx(100, rel=0.05)
    assert 0.5 < rows["samples"]["wall_seconds"] <= rows["shape"]["start_seconds"] + 0.02


def test_io_of_brief_children_counts_once():
    write = "dd if=/dev/zero of=data bs=1M count=32 conv=fsync"
    read = "dd if=data of=/dev/null bs=1M iflag=direct"
    found, _ = track("sh", "-c", f"{write}; {for_samples(1)}; {read}; {read}; true")
    assert found["io"]["write_bytes"] / MIB == pytest.approx(32, rel=0.05)
    assert found["io"]["read_bytes"] / MIB == pytest.approx(64, rel=0.05)
    assert found["io"]["all_write_bytes"] / MIB == pytest.approx(96, rel=0.02)
    assert found["main"]["io"]["all_write_bytes"] < MIB


def test_neighbours_that_a_pid_namespace_hides_are_not_taken_for_the_job():
    """Version 1 of cgroups lists only the processes of the reader's namespace."""
    apart = unshared("--pid", "--fork", "--mount-proc", "--kill-child")
    with held("echo", prefix=apart) as job:
        job.stdout.readline()
        subprocess.run([SHAPE, "at_once", "100"], check=True, capture_output=True)
    assert report()["memory"]["possible_peak_bytes"] < 10 * MIB


def test_a_job_inside_a_job_is_recorded_by_both():
    subprocess.run(
        [JOBGAUGE, "run", "-o", "outer.jg", "--", *RUN, SHAPE, "steady", "200"], check=True
    )
    outer, inner = report("outer.jg"), report()
    assert inner["recording"]["enclosing_id"] == outer["recording"]["id"]
    for found in (outer, inner):
        assert found["memory"]["peak_bytes"] / MIB == pytest.approx(200, rel=0.05)


def test_a_small_command_that_was_seen_is_not_blamed_for_its_parents_size():
    """It vanishes in the same interval as many brief ones, whose faults might all be its own."""
    script = f"""
{AWAITS_SAMPLES}
import os
data = b"x" * (100 << 20)
def run(*words):
    os.waitpid(os.posix_spawnp(words[0], words, {{}}), 0)
run(*{for_samples(1).rsplit(" ", 1)})
for _ in range(250):
    run("true")
await_samples(1)
more = b"y" * (1 << 20)
"""
    found, _ = track(sys.executable, "-S", "-c", script, options=["-i", "1"])
    assert 98 < found["memory"]["peak_bytes"] / MIB < 115
