"""`jobgauge time` beside the real GNU time, and the figures in which it is meant to differ."""

import os
import signal
import string
import subprocess
import sys
from pathlib import Path

import pytest

from harness import (
    JOBGAUGE,
    ROOT,
    SANITIZED,
    SHAPE,
    STOP_RECORDER,
    jobgauge,
    phases_of,
    report,
    started,
    state_of,
    wait_until,
)

GNU = "/usr/bin/time"
BOTH = pytest.mark.parametrize("program", [GNU, JOBGAUGE], ids=["GNU", "jobgauge"])
FIXED_USAGE = {
    "LD_PRELOAD": f"{ROOT}/build/tests/libfixed_usage.so",
    "ASAN_OPTIONS": "verify_asan_link_order=0",
    "ELAPSED_US": "83456789",
}
KIB_PER_MIB = 1024
FAILS = ["sh", "-c", "exit 3"]
IS_KILLED = ["sh", "-c", "kill -9 $$"]
# Eight forks that outlive it, and so are in the last sample. Its arguments are the MiB that they
# share, and those that each adds. They end when their input does.
LEAVES_WORKERS = """
import os, sys, time
shared = b"x" * (int(sys.argv[1]) << 20)
ready, tell = os.pipe()
for _ in range(8):
    if os.fork() == 0:
        own = b"y" * (int(sys.argv[2]) << 20)
        while time.process_time() < 0.02:
            pass
        os.closerange(1, tell + 1)
        os.read(0, 1)
        os._exit(0)
os.close(tell)
os.read(ready, 1)
"""


@pytest.fixture(autouse=True)
def no_format(monkeypatch):
    monkeypatch.delenv("TIME", raising=False)


def timed(program, *words, **options):
    """Calls the program by the name `time`, as a link does."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
    return subprocess.run(["time", *words], executable=program, check=False, **options)


def outcome(program, words, variables, **options):
    """With fixed figures: the exit code, both outputs, and every file of the folder."""
    Path("old").write_text("an earlier line, which is longer than the new one\n")
    done = timed(program, *words, env=os.environ | FIXED_USAGE | variables, **options)
    files = {path.name: path.read_bytes() for path in Path().iterdir()}
    for name in files:
        os.remove(name)
    return done.returncode, done.stdout, done.stderr, files


def assert_same(*words, program=JOBGAUGE, variables=None, **options):
    ours, theirs = (outcome(each, words, variables or {}, **options) for each in (program, GNU))
    assert ours == theirs, (words, variables)
    return ours


def figures(program, specifiers, *command, **options):
    done = timed(program, "-q", "-f", specifiers, *command, **options)
    return [float(word) for word in done.stderr.split()]


def test_every_specifier_and_escape():
    letters = [*string.ascii_letters, *string.digits, *string.punctuation, " ", "\n", "é", "\udcff"]
    every = "".join(f"%{letter}|\\{letter}|" for letter in letters)
    _, _, text, _ = assert_same("-f", every, "true", "", "a b", "%e\n\udcff", program=SANITIZED)
    assert b"|5000000001|" in text
    assert b"|1:23.45|" in text
    for odd in "", "%", "50%", "%%%", "\\\\", "%5.2e", "%C" * 5000:
        assert_same("-f", odd, *FAILS, program=SANITIZED)


def test_times_are_rounded_and_laid_out_alike():
    for elapsed_us in (
        0,
        1999,
        59_999_999,
        60_000_000,
        3_599_999_999,
        3_600_000_000,
        363_723_990_000,
    ):
        assert_same("-f", "%e %E %P", "true", variables={"ELAPSED_US": str(elapsed_us)})


@pytest.mark.parametrize("flags", ["", "-v", "-p", "-q", "-qv", "-pv", "-f%x", "-o new"])
def test_each_form_with_each_ending(flags):
    for command in ["echo", "-v"], FAILS, IS_KILLED, ["missing"], ["./old"]:
        assert_same(*flags.split(), *command)


def test_commands_that_cannot_run():
    for command in "", "-x", ".", "old/x", "two words", "\x1b[1m":
        assert_same("--", command)


def test_which_format_counts():
    for flags in (
        "",
        "-p",
        "-v",
        "-f %x",
        "-v -f %x",
        "-f %x -v",
        "-p -f %x",
        "-f %x -p",
        "-f a -f b",
    ):
        assert_same(*flags.split(), *FAILS, variables={"TIME": "%e\\t%M"})
    assert_same(*FAILS, variables={"TIME": ""})
    assert_same("-f", "real %e\nuser %U\nsys %S", *FAILS)


def test_ways_to_write_the_options():
    lines = """--format=%x, --format %x, --format=, --f %x, -f=%x, -f -v, -f --, -qf%x, -qaoold, --,
        --verbose, --verb, --portability, --p, --quiet, --q, --append --output=old, --a --o old,
        --output-file=new, -p -- --"""
    for line in lines.split(","):
        assert_same(*line.split(), *FAILS)


def test_where_the_figures_go():
    for flags in "-o old", "-a -o old", "-a -o new", "-a", "-o a -o b", "-o -", "-o /dev/full":
        assert_same(*flags.split(), *FAILS)
    for path in "/dev/stdout", "/dev/stderr":
        assert_same("-o", path, "sh", "-c", "echo out; echo error >&2")
    assert_same("-o", "old", "cat", "old")


def test_mistakes():
    lines = """, -v, --, -f, -o, --format, --output, -z touch x, --zz touch x, --ver touch x,
        --verbose=1 touch x, -o old, -o no/file touch x, -o . touch x, --output= touch x, -z -V"""
    for line in lines.split(","):
        code, *_ = assert_same(*line.split(), program=SANITIZED)
        assert code == 125


def test_a_standard_error_that_takes_nothing():
    assert assert_same(*FAILS, preexec_fn=lambda: os.close(2))[0] == 1
    assert assert_same("-o", "new", *FAILS, preexec_fn=lambda: os.close(2))[0] == 3
    with open("/dev/full", "w") as full:
        assert assert_same(*FAILS, stderr=full)[0] == 1
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as broken:
        assert assert_same(*FAILS, stderr=broken)[0] == -signal.SIGPIPE


def test_the_job_starts_as_under_gnu_time():
    assert_same("env")
    assert_same("ls", "/proc/self/fd")
    assert_same("cat", input=b"typed")

    def alter_signals():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    for prepare in None, alter_signals:
        assert_same("grep", "^Sig[BI]", "/proc/self/status", preexec_fn=prepare)
    with_file = timed(JOBGAUGE, "-o", "new", "ls", "/proc/self/fd")
    assert with_file.stdout == timed(GNU, "ls", "/proc/self/fd").stdout


def test_a_link_and_the_subcommand():
    os.symlink(JOBGAUGE, "time")
    for words in ["-p", "-f", "%x", "missing"], ["-z"], ["-o", "no/file", "true"]:
        theirs = jobgauge(*words, program="./time", executable=GNU)
        ours = jobgauge(*words, program="./time")
        assert (ours.returncode, ours.stderr) == (theirs.returncode, theirs.stderr)
        expected = theirs.stderr.replace("'./time", "'jobgauge time").replace("./time", "time")
        assert jobgauge("time", *words).stderr == expected
    for flag in "-V", "--vers":
        version = jobgauge(flag, "-z", program="./time")
        assert version.returncode == 0
        assert version.stdout.startswith("time (jobgauge) ")
    assert jobgauge("--he", program="./time").stdout == jobgauge("help", "time").stdout


def test_a_format_that_ends_in_a_backslash():
    """GNU time reads on past the end of it."""
    assert timed(SANITIZED, "-f", "a\\", "true").stderr == b"a?\\\n"


def waiting_job(program, script):
    command = ["time", "-f", "%x", "sh", "-c", script]
    return started(command, executable=program, stdin=subprocess.PIPE)


def await_waiting(timer):
    """Returns the job's first line. GNU time sleeps only after it has set its signals aside."""
    line = timer.stdout.readline()
    wait_until(lambda: state_of(timer.pid) == "S")
    return line


@BOTH
def test_ctrl_c_ends_the_job_and_not_the_timer(program):
    with waiting_job(program, "exec cat") as timer:
        print("running", file=timer.stdin, flush=True)
        await_waiting(timer)
        os.killpg(timer.pid, signal.SIGINT)
        assert timer.wait() == 130
        assert timer.stderr.read() == "Command terminated by signal 2\n0\n"


def test_of_signals_to_the_timer_alone_all_but_interrupts_reach_the_job():
    """They are passed on in order, so the job would have died of the first."""
    with waiting_job(JOBGAUGE, "echo; read line") as timer:
        await_waiting(timer)
        for number in signal.SIGINT, signal.SIGQUIT, signal.SIGTERM:
            timer.send_signal(number)
        assert timer.wait() == 143
        assert timer.stderr.read() == "Command terminated by signal 15\n0\n"


@BOTH
def test_a_stopped_job_is_waited_for(program):
    with waiting_job(program, "echo $$; kill -STOP $$; exit 3") as timer:
        job = int(await_waiting(timer))
        wait_until(lambda: state_of(job) == "T")
        timer.send_signal(signal.SIGINT)
        os.kill(job, signal.SIGCONT)
        assert timer.communicate()[1] == "Command exited with non-zero status 3\n3\n"


@BOTH
def test_the_output_stays_open_until_the_figures_are_written(program):
    with waiting_job(program, "echo; exec >&- 2>&-; read line") as timer:
        await_waiting(timer)
        assert {"1", "2"} <= set(os.listdir(f"/proc/{timer.pid}/fd"))
        assert timer.communicate("\n") == ("", "0\n")


def test_the_peak_of_one_process_is_the_kernels():
    for mib in 0, 32:
        command = [SHAPE, "at_once", str(mib)] if mib else ["true"]
        (ours,), (theirs,) = (figures(each, "%M", *command) for each in (JOBGAUGE, GNU))
        assert ours > max(mib * KIB_PER_MIB, 100)
        assert ours == pytest.approx(theirs, abs=2 * KIB_PER_MIB)


def test_the_peak_of_eight_workers(monkeypatch):
    """The recording is there only for the job to keep in step with."""
    command = [SHAPE, "private_workers", "128"]
    monkeypatch.setenv("SHAPE_LINGER_MS", "0")
    assert figures(GNU, "%M", *command)[0] < 20 * KIB_PER_MIB
    monkeypatch.setenv("SHAPE_IN_STEP", "1")
    (peak,) = figures(JOBGAUGE, "%M", "--record", *command)
    assert peak == pytest.approx(128 * KIB_PER_MIB, rel=0.05)
    assert peak * 1024 == report()["memory"]["peak_bytes"]


def test_workers_that_nobody_waits_for_count_and_their_shared_pages_count_once():
    reader, writer = os.pipe()
    with open(reader) as held, open(writer, "w"):
        command = [sys.executable, "-S", "-c", LEAVES_WORKERS, "32", "8"]
        peak, user, system = figures(JOBGAUGE, "%M %U %S", *command, stdin=held)
    assert 32 + 8 * 8 < peak / KIB_PER_MIB < 32 + 8 * 8 + 24
    assert user + system >= 8 * 0.02 - 0.02  # each of the two is rounded down
    assert not os.listdir()


def test_an_orphan_counts():
    orphan = "import os, time; b'x' * (32 << 20); [time.sleep(1e-4) for _ in range(200)]"
    # Only once it has been reaped does the signal fail.
    script = f"""pid=$({sys.executable} -S -c "{orphan}" & echo $!)
        while kill -0 $pid 2>/dev/null; do sleep 0.01; done"""
    peak, switches = figures(JOBGAUGE, "%M %w", "sh", "-c", script)
    assert peak > 32 * KIB_PER_MIB
    assert switches >= 100


def test_without_the_recorder_the_figures_are_the_kernels():
    script = f"{STOP_RECORDER} kill -9 $recorder; {SHAPE} at_once 32; exit 3"
    peak, code = figures(JOBGAUGE, "%M %x", "sh", "-c", script)
    assert (peak, code) == (pytest.approx(34 * KIB_PER_MIB, abs=2 * KIB_PER_MIB), 3)


def test_an_enclosing_run_gets_the_marks_and_does_not_count_the_link():
    os.symlink(JOBGAUGE, "time")
    script = f"{JOBGAUGE} mark begin load; {JOBGAUGE} mark end load; cat /proc/$PPID/comm"
    done = jobgauge("run", "-q", "--", "./time", "-f", "%x", "sh", "-c", script)
    assert (done.stdout, done.stderr) == ("jobgauge\n", "0\n")
    assert list(phases_of(report())) == ["load"]
    assert len(list(Path("jobgauge-runs").glob("*.jg"))) == 1


def test_it_records_only_if_asked(monkeypatch):
    monkeypatch.setenv("JOBGAUGE_DIR", "runs")
    monkeypatch.setenv("JOBGAUGE_TIME_RECORD", "0")
    assert figures(JOBGAUGE, "%x", *FAILS) == [3]
    assert not os.listdir()
    for command in ["true"], FAILS:
        figures(JOBGAUGE, "%x", "--record=job.jg", *command)
    assert report("job.jg")["outcome"]["exit_code"] == 3
    monkeypatch.setenv("JOBGAUGE_TIME_RECORD", "1")
    assert figures(SANITIZED, "%x", *FAILS) == [3]
    assert report("runs")["command"] == FAILS


def test_a_recording_that_cannot_be_made(monkeypatch):
    def attempt(*words):
        done = jobgauge("time", "-f", "%x", *words, "echo", "ran")
        return done.returncode, done.stdout, done.stderr

    code, output, errors = attempt("--record=/dev/null/job.jg")
    assert (code, output) == (0, "ran\n")
    assert errors.endswith("the job is not affected\n0\n")
    assert attempt("--record=")[:2] == attempt("--record=.")[:2] == (125, "")
    monkeypatch.setenv("JOBGAUGE_TIME_RECORD", "job.jg")
    code, output, errors = attempt()
    assert (code, output) == (125, "")
    assert "JOBGAUGE_TIME_RECORD must be 1 or 0" in errors
