"""The files that a job stores in memory are its use, for as long as they exist."""

import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, jobgauge, recorder_of, report, wait_until
from lockstep import AWAITS_SAMPLES
from own_shm import FILL, levels, python, shell
from waiting import held, wait_for_alert, wait_for_samples

# In a loop that writes a MiB each time: waits until the recording has all of them.
UNTIL_STORED = (
    f"n=$((n + 1048576)); until {JOBGAUGE} export --format csv | grep -q tree,shm_used,.*,$n,;"
    "do sleep 0.05; done"
)


@pytest.mark.parametrize(
    "script",
    [
        f"exec 3>/dev/shm/file; {FILL} >&3",
        f"exec 3>memory/file; {FILL} >&3",
        f"exec 3>/dev/shm/file; rm /dev/shm/file; {FILL} >&3",
        f"exec 3>>/dev/shm/old; until [ -e seen ]; do sleep 0.02; done; {FILL} >&3",
        "exec 3>/dev/shm/file; fallocate -l 60m /dev/shm/file",
        "mkdir -p /dev/shm/new/a; for name in a/first second; do exec 3>/dev/shm/new/$name;"
        f"head -c 1m /dev/zero >&3; {UNTIL_STORED}; done; exec 3>&-;"
        "head -c 58m /dev/zero | split -b 1m - /dev/shm/new/part",
        "mkdir /dev/shm/new; exec 3>/dev/shm/new/file; "
        f"{FILL} >&3; n=61865984; {UNTIL_STORED};"
        "exec 3>&-; mv /dev/shm/new/file /dev/shm/older/; rmdir /dev/shm/new",
        "for name in first second; do exec 3>/dev/shm/older/$name;"
        f"head -c 1m /dev/zero >&3; {UNTIL_STORED}; done; exec 3>&-;"
        "head -c 58m /dev/zero | split -b 1m - /dev/shm/older/part",
        python('os.posix_fallocate(os.memfd_create("data"), 0, 60 << 20)'),
    ],
    ids=[
        "file",
        "other tmpfs",
        "deleted",
        "appended",
        "allocated",
        "folder",
        "moved",
        "older folder",
        "memfd",
    ],
)
def test_the_jobs_own_files_count(inside, script):
    shell(inside, "head -c 20m /dev/zero >/dev/shm/old; mkdir /dev/shm/older")
    shell(inside, "head -c 5m /dev/zero >/dev/shm/older/data")
    with held(script, "--memory-limit", "70M", prefix=inside) as job:
        if "seen" in script:
            wait_for_samples(10)
            Path("seen").touch()
        wait_for_alert("memory-warning")
        wait_until(lambda: max(levels("shm_used")) == 60)
        job.stdin.write("\n")
    assert levels("shm_used")[-1] == (0 if "rm " in script or "memfd" in script else 60)
    assert 66 <= report()["advice"]["memory_bytes"] / MIB < 100


def test_a_file_is_found_between_samples_and_stays_the_jobs_while_it_exists(inside):
    """No sample comes while it is open. The job goes on once the recorder is back asleep."""
    script = f"""
        read go; exec 3>/dev/shm/part; {FILL} >&3; echo
        read go; exec 3>&-; mv /dev/shm/part /dev/shm/whole; echo
    """
    with held(script, "-i", "1h", prefix=inside) as job:
        wait_until(lambda: list(Path().glob("jobgauge-runs/*.jg")))
        for _ in range(2):
            print(file=job.stdin, flush=True)
            job.stdout.readline()
            wait_until(lambda: all_threads_sleep(recorder_of(job.pid)))
    assert levels("shm_used")[-1] == 60


def all_threads_sleep(pid):
    return all(") S " in path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/stat"))


def test_a_file_that_is_deleted_or_mapped_is_not_counted_beside_the_rest(inside):
    code = (
        'fd = os.open("/dev/shm/file", os.O_RDWR | os.O_CREAT);'
        "os.posix_fallocate(fd, 0, 60 << 20);"
        "input(); data = mmap.mmap(fd, 0); data[::4096] = bytes(15360); input(); data.close();"
        'os.close(fd); os.remove("/dev/shm/file")'
    )
    with held(python(code), prefix=inside) as job:
        for expected in [(60, 60), (0, 60), (0, 0)]:
            wait_until(
                lambda expected=expected: (
                    (round(levels("shm_used")[-1]), round(levels("memory_shared")[-1])) == expected
                )
            )
            print(file=job.stdin, flush=True)
    assert report()["advice"]["memory_bytes"] < 100 * MIB


@pytest.mark.parametrize(
    "move",
    [
        "mv in/* out",
        "for name in in/*; do mv $name out; done",
        "mkdir in/deep; mv in/part* in/deep; mv in/deep out",
        "mv in/part* .",
        "cp -al in out/linked",
        "cp -al in out/linked; rm -r in",
    ],
)
def test_small_files_stay_the_jobs_in_another_folder(inside, move):
    """What it writes last has the folders walked again."""
    script = f"""
        mkdir -p /dev/shm/job/in /dev/shm/job/out
        for name in first second; do
            exec 3>/dev/shm/job/in/part-$name; head -c 1m /dev/zero >&3; {UNTIL_STORED}
        done; exec 3>&-
        head -c 58m /dev/zero | split -b 256k - /dev/shm/job/in/part; n=61865984; {UNTIL_STORED}
        (cd /dev/shm/job; {move})
        head -c 20m /dev/zero | cat >/dev/null; echo
    """
    with held(script, prefix=inside) as job:
        job.stdout.readline()
        wait_for_samples(10)
        wait_until(lambda: levels("shm_used")[-1] == 60)
    assert levels("shm_used")[-1] == 60


@pytest.mark.soak
@pytest.mark.parametrize("place", ['"/dev/shm/job"', 'f"/dev/shm/job/{i * 37 % 256}/{i}"'])
@pytest.mark.parametrize("kib", [8, 100])
def test_a_cache_whose_files_are_open_for_microseconds_is_found(inside, place, kib):
    count = (100 << 10) // kib
    Path("cache.py").write_text(f"""
import os, time
for i in range({count}):
    os.makedirs(folder := {place}, exist_ok=True)
    with open(f"{{folder}}/new", "wb") as file:
        file.write(bytes({kib} << 10))
    os.rename(f"{{folder}}/new", f"{{folder}}/{{i}}")
    time.sleep({kib} / 300000)
time.sleep(0.3)
""")
    shell(inside, f"{JOBGAUGE} run -q -i 1 -- python3 cache.py")
    assert report()["memory"]["source"] != "cgroup"
    assert levels("shm_used")[-1] == pytest.approx(100, rel=0.01)


def test_a_mapping_is_found_after_looks_that_found_none():
    """Contending threads cause those looks. Only `maps` shows that two mappings are of one file."""
    script = f"""{AWAITS_SAMPLES}
import ctypes, mmap, os, threading
def contend():
    while True:
        os.stat("/")
for _ in range(8):
    threading.Thread(target=contend, daemon=True).start()
await_samples(4)
fd, size = os.memfd_create("data"), 60 << 20
os.ftruncate(fd, size)
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
how = ctypes.c_size_t(size), mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, fd, ctypes.c_long(0)
addresses = [libc.mmap(None, *how) for _ in range(2)]
os.close(fd)
for address in addresses:
    ctypes.memset(address, 1, size)
await_samples(4)
os._exit(0)
"""
    assert jobgauge("run", "--", sys.executable, "-S", "-c", script).returncode == 0
    assert [mib for mib in levels("memory_shared") if mib][-1] == pytest.approx(60, abs=2)
