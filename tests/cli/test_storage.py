"""When the recording cannot be stored: one warning, the job untouched, and still a summary."""

import fcntl
import os
import resource
import subprocess
from pathlib import Path

import pytest

from harness import JOBGAUGE, RUN, as_nobody, jobgauge, report, started, unshared, wait_until

JOB = ["sh", "-c", "sleep 1; exit 3"]


def check(done, cause):
    assert done.returncode == 3
    assert done.stderr.count("warning") == 1
    assert cause in done.stderr
    assert "failed with exit code 3" in done.stderr
    assert "Memory   peak" in done.stderr
    assert "Recorded in" not in done.stderr


def on_tmpfs(options, script, job=JOB):
    setup = f"mkdir small && mount -t tmpfs -o {options} none small && {script}"
    command = [*unshared("--mount"), "sh", "-c", setup, "sh"]
    tracked = [JOBGAUGE, "run", "-i", "10ms", "-o", "small/job.jg", "--", *job]
    return subprocess.run(command + tracked, capture_output=True, text=True, check=False)


def test_disk_full():
    check(on_tmpfs("size=4k", 'echo >small/filler && "$@"'), "No space left")


def test_a_recording_catches_up_when_space_comes_back():
    script = 'echo >small/a && head -c 60k /dev/zero >small/b && "$@" 2>said; cp small/job.jg .'
    job = "until grep -q warning said; do sleep 0.05; done; rm small/b; sleep 0.5; exit 3"
    on_tmpfs("size=64k", script, ["timeout", "20", "sh", "-c", job])
    assert Path("said").read_text().count("jobgauge: warning") == 1
    assert report("job.jg")["outcome"]["exit_code"] == 3
    assert report("job.jg")["recording"]["damaged_bytes"] == 0


def test_read_only_filesystem():
    check(on_tmpfs("ro", '"$@"'), "Read-only")


def test_read_only_folder():
    os.chmod(".", 0o555)
    check(as_nobody("run", "--", *JOB), "Permission denied")


def test_file_size_limit():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    check(jobgauge("run", "--", *JOB, preexec_fn=limit), "File too large")


def test_an_open_that_never_returns():
    os.mkfifo("hung")
    check(jobgauge("run", "-o", "hung", "--", *JOB), "has not returned")


def test_a_write_that_never_returns():
    os.mkfifo("hung")
    reader = os.open("hung", os.O_RDWR)
    os.write(reader, bytes(fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)))
    check(jobgauge("run", "-o", "hung", "--", *JOB), "has not returned")
    os.close(reader)


@pytest.mark.parametrize("name", ["old.jg", "."])
def test_an_existing_file_is_refused_before_the_job_starts(name):
    Path("old.jg").write_text("precious")
    done = jobgauge("run", "-o", name, "--", "touch", "started")
    assert done.returncode == 125
    assert ("--overwrite" if name == "old.jg" else "is a folder") in done.stderr
    assert Path("old.jg").read_text() == "precious"
    assert not Path("started").exists()


def test_overwrite():
    Path("old.jg").write_bytes(bytes(100_000))
    assert jobgauge("run", "--overwrite", "-o", "old.jg", "--", "true").returncode == 0
    assert report("old.jg")["recording"]["damaged_bytes"] == 0


def test_jobs_that_start_together_get_their_own_files(monkeypatch):
    monkeypatch.setenv("JOBGAUGE_DIR", "deep/er")
    jobs = [subprocess.Popen([*RUN, "true"], stderr=subprocess.DEVNULL) for _ in range(30)]
    assert [job.wait() for job in jobs] == [0] * 30
    assert len({report(path)["recording"]["id"] for path in Path("deep/er").glob("*.jg")}) == 30


def test_overwriting_a_live_recording_leaves_it_no_part_in_the_new_one():
    command = [JOBGAUGE, "run", "-i", "10ms", "-o", "job.jg", "--", "cat"]
    with started(command, stdin=subprocess.PIPE) as old:
        wait_until(Path("job.jg").exists)
        jobgauge("run", "--overwrite", "-o", "job.jg", "--", "true")
        old.communicate()
    assert (report("job.jg")["command"], report("job.jg")["notes"]) == (["true"], [])
