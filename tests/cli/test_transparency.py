"""The job cannot tell that it is wrapped, nor can whoever started it."""

import os
import re
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import spec
from harness import (
    JOBGAUGE,
    MIB,
    RUN,
    SHAPE,
    WITNESS,
    Terminal,
    children_of,
    figure_so_far,
    jobgauge,
    recorder_of,
    report,
    samples_so_far,
    started,
    state_of,
    unshared,
    wait_until,
)


def without_ours(output):
    return [line for line in output.splitlines() if not line.startswith("env JOBGAUGE_")]


def unusual_state():
    os.close(0)
    os.dup2(os.open("/dev/zero", os.O_RDONLY), 7)
    os.umask(0o057)
    os.nice(3)
    resource.setrlimit(resource.RLIMIT_NOFILE, (50, 500))
    for ignored in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGPIPE):
        signal.signal(ignored, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])


@pytest.mark.parametrize("prepare", [None, unusual_state, lambda: os.close(2)])
def test_the_job_starts_in_the_same_state(prepare):
    options = {"capture_output": True, "text": True, "preexec_fn": prepare, "close_fds": False}
    bare, wrapped = (
        subprocess.run([*prefix, WITNESS], check=True, **options).stdout for prefix in ([], RUN)
    )
    assert without_ours(wrapped) == bare.splitlines()
    assert report()["outcome"]["kind"] == "success"


def test_a_sleeping_job_is_left_all_the_timers_of_a_low_limit():
    """The recorder's timers would count against the same limit as the job's."""
    script = "ulimit -i 16; exec " + " ".join(
        map(str, [*RUN[:2], "-i", "0.2", "--", "sleep", "60"])
    )
    with started(["bash", "-c", script]) as process:
        wait_until(lambda: samples_so_far() >= 5)
        assert Path(f"/proc/{recorder_of(process.pid)}/timers").read_text() == ""


def test_the_job_has_the_terminal():
    bare, wrapped = (Terminal([*p, WITNESS]).finish() for p in ([], [*RUN[:2], "-q", "--"]))
    assert "foreground 1" in bare
    assert without_ours(wrapped) == bare.splitlines()


def test_input_and_output_pass_untouched():
    data = bytes(range(256)) * 4096
    assert jobgauge("run", "--", "cat", input=data, text=False).stdout == data


def test_a_pipe_closes_when_the_job_closes_it():
    with started([*RUN, "sh", "-c", "exec >&-; sleep 600"]) as wrapper:
        assert wrapper.stdout.read() == ""
        assert wrapper.poll() is None


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["-i", "1h"],
        ["--on", "memory-jump=exec:true"],
        ["--overwrite", "-o", "/dev/fd/9"],
        ["-q", "--", JOBGAUGE, "run"],
    ],
)
@pytest.mark.parametrize("kind", [os.pipe, lambda: [end.detach() for end in socket.socketpair()]])
def test_and_so_does_the_one_for_errors(options, kind):
    reader, writer = kind()
    command = ["sh", "-c", 'exec "$@" 9>job.jg', "sh", JOBGAUGE, "run", *options, "--"]
    job = ["sh", "-c", "echo bye; exec >&- 2>&-; read x; exit 3"]
    streams = {"stdin": subprocess.PIPE, "stdout": writer, "stderr": writer}
    with started([*command, *job], **streams) as wrapper, open(reader) as output:
        os.close(writer)
        assert (output.read(), wrapper.poll()) == ("bye\n", None)
        wrapper.stdin.close()
        assert wrapper.wait() == 3


def has_let_go(watcher):
    return not os.lstat(f"/proc/{watcher}/fd/2").st_mode & 0o200


def test_the_summary_still_reaches_a_pipe_that_others_keep_open():
    reader, writer = os.pipe()
    command = [*RUN, "sh", "-c", "exec 2>log; read x"]
    with started(command, stdin=subprocess.PIPE, stderr=writer) as wrapper:
        wait_until(lambda: has_let_go(wrapper.pid))
        wrapper.communicate("\n")
    os.close(writer)
    with open(reader) as output:
        assert "Recorded in" in output.read()


def test_the_summary_follows_a_job_that_only_moved_its_errors():
    with started([*RUN, "sh", "-c", "exec 7>&2 2>log; read x"], stdin=subprocess.PIPE) as wrapper:
        wait_until(lambda: figure_so_far("wall_seconds") > 1)
        assert not has_let_go(wrapper.pid)
        assert "Recorded in" in wrapper.communicate("\n")[1]


@pytest.mark.parametrize("code", [0, 1, 42, 125, 137, 255])
def test_exit_code(code):
    assert jobgauge("run", "--", "sh", "-c", f"exit {code}").returncode == code
    outcome = report()["outcome"]
    assert (outcome["kind"], outcome["exit_code"]) == ("failure" if code else "success", code)


@pytest.mark.parametrize("name", ["KILL", "TERM", "INT", "SEGV", "PIPE", "RTMIN"])
def test_death_by_signal(name):
    number = signal.Signals["SIG" + name]
    assert (
        jobgauge("run", "--", "sh", "-c", f"ulimit -c 0; kill -{number} $$").returncode == -number
    )
    outcome = report()["outcome"]
    assert (outcome["kind"], outcome["signal"], outcome["exit_code"]) == ("signal", number, None)


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("no-such-program", 127, "command not found"),
        ("python train.py", 127, "leave out the quotes"),
        ("./plain", 126, "Permission denied"),
        ("./from-windows", 127, "carriage return"),
        ("/", 126, "Permission denied"),
    ],
)
def test_a_command_that_cannot_start(command, code, message):
    Path("plain").touch()
    Path("from-windows").write_bytes(b"#!/bin/sh\r\n")
    Path("from-windows").chmod(0o755)
    done = jobgauge("run", "--", command)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr


@pytest.mark.parametrize("environment", [{}, {"PATH": ""}])
def test_needs_no_path(environment):
    done = jobgauge("run", "--", "/bin/echo", "hello", env=environment)
    assert (done.returncode, done.stdout) == (0, "hello\n")
    assert "finished" in done.stderr


def test_ctrl_z_and_fg_in_a_shell():
    terminal = Terminal(["bash", "--norc", "-i"], PS1="prompt> ", HISTFILE="/dev/null")
    terminal.type(f"{' '.join(RUN)} sh -c 'echo re$1; read x; echo got $x' sh ady\n".encode())
    terminal.expect(b"ready")
    terminal.type(b"\x1a")
    terminal.expect(b"Stopped")
    terminal.type(b"fg\n")
    terminal.expect(b"sh ady\r\n")
    wait_until(lambda: os.tcgetpgrp(terminal.fd) != terminal.process.pid)
    terminal.type(b"it\n")
    terminal.expect(b"got it")
    terminal.expect(b"Recorded in")
    terminal.type(b"exit\n")
    terminal.finish()
    assert report()["outcome"]["kind"] == "success"


def test_as_pid_1_it_reaps_orphans_and_gives_the_status():
    script = """
        exec 3<&0; (cat <&3 & echo $! >orphan); cat; read orphan <orphan
        while [ -e /proc/$orphan ]; do sleep 0.02; done
        grep -l ') Z' /proc/[0-9]*/stat; kill -TERM 1; exec sleep 60"""
    command = [*unshared("--pid", "--fork", "--mount-proc"), *RUN, "sh", "-c", script]
    with started(command, stdin=subprocess.PIPE) as wrapper:
        wait_until(lambda: figure_so_far("peak_processes") >= 3)
        printed = wrapper.communicate(timeout=20)[0]
    assert (wrapper.returncode, printed) == (128 + 15, "")
    assert (report()["outcome"]["signal"], report()["peak_processes"]) == (15, 3)


def test_it_does_not_wait_for_leftovers():
    done = jobgauge("run", "--", "sh", "-c", "sleep 60 >&- 2>&- & echo $!")
    assert state_of(int(done.stdout)) in "SRD"
    os.kill(int(done.stdout), signal.SIGKILL)
    assert re.search(r"1 process was still running .*: \w+ \(pid \d+\)\. .* wait", done.stderr)


@pytest.mark.parametrize("count", [0, 1, 5])
def test_the_end_record_names_the_first_three_leftovers(count):
    leave_one = "sleep 60 >&- 2>&- & echo $!; until grep -q sleep /proc/$!/comm; do :; done;"
    done = jobgauge("run", "-o", "job.jg", "--", "sh", "-c", leave_one * count + "true")
    pids = [int(pid) for pid in done.stdout.split()]
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    end = spec.read(Path("job.jg").read_bytes()).end
    assert end["leftover_processes"] == count
    names = ", ".join(f"sleep (pid {pid})" for pid in pids[:3])
    assert end.get("leftover_names", b"").decode() == names


def test_the_job_outlives_its_recorder():
    with started([*RUN, "sh", "-c", "read x; exit 7"], stdin=subprocess.PIPE) as wrapper:
        wait_until(samples_so_far)
        os.kill(recorder_of(wrapper.pid), signal.SIGKILL)
        assert "recorder has died" in wrapper.stderr.readline()
        assert "jobgauge report jobgauge-runs/" in wrapper.communicate("\n")[1]
        assert wrapper.returncode == 7


def test_the_recording_outlives_a_watcher_that_is_killed():
    orphan = "import os; held = b'x' * (100 << 20); os.read(3, 1)"
    job = f'exec 3<&0; echo; read x; ({sys.executable} -c "{orphan}" &) | cat; exit 7'
    with started([*RUN, "sh", "-c", job], stdin=subprocess.PIPE) as wrapper:
        wrapper.stdout.readline()
        wait_until(samples_so_far)
        ours = children_of(wrapper.pid)
        wrapper.kill()
        wait_until(lambda: any("was killed" in note for note in figure_so_far("notes") or []))
        print(file=wrapper.stdin, flush=True)
        wait_until(lambda: figure_so_far("memory", "peak_bytes") >= 100 * MIB)
        assert report()["outcome"]["kind"] == "running"
    wait_until(lambda: all(state_of(pid) in (None, "Z") for pid in ours))
    assert report()["recording"]["ended"]


def test_a_full_pipe_on_standard_error_delays_nothing():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    os.write(writer, bytes(1 << 20))
    os.set_blocking(writer, True)
    assert subprocess.run([*RUN, "true"], stderr=writer, timeout=10, check=False).returncode == 0
    os.close(reader), os.close(writer)


def test_a_sidecar_that_exec_leaves_to_us_is_not_the_job():
    script = f'mkfifo go; (read x <go; exec {SHAPE} at_once 200) & exec "$@" $!'
    job = ["sh", "-c", "echo >go; while [ -e /proc/$0 ]; do sleep 0.2; done"]
    subprocess.run(["sh", "-c", script, "sh", *RUN, *job], check=True)
    found = report()
    assert found["memory"]["peak_bytes"] < 10 * MIB
    assert {row["name"] for row in found["process_names"]} <= {"sh", "sleep"}
    assert found["memory"]["minor_faults"] < 200 * MIB // 4096 // 2
