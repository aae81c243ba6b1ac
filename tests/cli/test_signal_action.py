"""`--on ALERT=signal:NAME` reaches the processes that handle the signal, and kills no launcher."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, WITNESS, jobgauge, report, started

# The alert comes once every worker is ready, when the last of them takes memory.
WORKER = """
import os, signal, sys, time
way, name, workers = sys.argv[1], sys.argv[2], int(sys.argv[3])
number, got = signal.Signals["SIG" + name], []
if way == "blocks":
    signal.pthread_sigmask(signal.SIG_BLOCK, [number])
elif way != "dies":
    signal.signal(number, lambda *_: got.append(1))
stop, go_on = os.pipe()
if way == "forks" and os.fork() == 0:
    os.close(go_on), os.read(stop, 1)
    os.write(1, b"loader got %d\\n" % len(got))
    os._exit(0)
open(f"ready{os.getpid()}", "w").close()
if sum(name.startswith("ready") for name in os.listdir()) == workers:
    held = b"x" * (200 << 20)
while not got and number not in signal.sigpending() and not os.path.exists("enough"):
    time.sleep(0.01)
os.write(1, b"saved\\n")
os.close(go_on)
if way == "forks":
    os.wait()
"""
LAUNCHER = (
    "import subprocess as s, sys; [p.wait() for p in [s.Popen(sys.argv[1:]) for _ in range(2)]]"
)


def options(name):
    limit = ["--memory-limit=4G", "--threshold=memory-warning=4%"]
    return [*limit, f"--on=memory-warning=signal:{name}"]


def worker(way, name="USR1", workers=1):
    Path("worker.py").write_text(WORKER)
    return [sys.executable, "worker.py", way, name, str(workers)]


def action():
    return next(a for a in report()["alerts"] if a["name"] == "memory-warning")["actions"]


def script(text):
    return ["bash", "-c", text, "bash"]


@pytest.mark.parametrize("way", ["catches", "blocks"])
@pytest.mark.parametrize("name", ["USR1", "TERM"])
def test_ranks_get_what_their_launcher_would_die_of(way, name):
    launcher = [sys.executable, "-c", LAUNCHER]
    done = jobgauge("run", *options(name), "--", *launcher, *worker(way, name, 2))
    assert (done.returncode, done.stdout) == (0, "saved\n" * 2)
    assert action() == f"sent SIG{name} to 2 processes that handle it"


@pytest.mark.parametrize(
    "above",
    [
        script('"$@"; echo after'),
        script("trap 'echo after' EXIT; \"$@\""),
        script("trap '' USR1; \"$@\"; echo after"),
        [JOBGAUGE, "run", "-q", "-o", "inner.jg", "--", *script('timeout 100 "$@"; echo after')],
    ],
)
def test_a_script_goes_on_after_its_program_has_saved(above):
    done = jobgauge("run", *options("USR1"), "--", *above, *worker("catches"))
    assert (done.returncode, done.stdout) == (0, "saved\nafter\n")


def test_a_command_that_handles_it_is_the_only_one_to_get_it():
    done = jobgauge("run", *options("USR1"), "--", *worker("forks"))
    assert (done.stdout, action()) == ("saved\nloader got 0\n", "sent SIGUSR1")


@pytest.mark.parametrize("shell", ["bash", "sh"])
@pytest.mark.parametrize("name", ["USR1", "INT"])
@pytest.mark.parametrize("others", ["", "trap : EXIT"])
def test_a_script_with_a_trap_gets_it(shell, name, others):
    trap = f"trap '\n  echo trapped\n  touch enough\n' HUP {name} # requeue"
    Path("job.sh").write_text(f'{others}\n{trap}\n"$@" & wait; wait\n')
    done = jobgauge("run", *options(name), "--", shell, "job.sh", *worker("catches", name))
    assert (done.stdout, action()) == ("trapped\nsaved\n", f"sent SIG{name}")


@pytest.mark.parametrize(
    "text",
    [
        'trap : USR1; trap - USR1\n"$@" & wait',
        'if false; then trap : USR1; fi\n"$@"',
        '"$@" & wait\ntrap : USR1',
        "cat >next.sh <<'END'\ntrap : USR1\nEND\n\"$@\" & wait",
        '( trap "touch enough" USR1; "$@" & wait; wait )',
    ],
)
def test_a_trap_that_is_not_in_force_does_not_get_its_script_killed(text):
    Path("job.sh").write_text(f"trap 'echo after' EXIT\n{text}\n")
    done = jobgauge("run", *options("USR1"), "--", "bash", "job.sh", *worker("catches"))
    assert (done.returncode, done.stdout) == (0, "saved\nafter\n")


def test_a_trap_for_a_signal_in_a_variable_counts():
    traps = 'for s in TERM USR1; do trap\t"echo trapped; touch enough" "$s"; done; trap : EXIT'
    job = [*script(traps + '; "$@" & wait; wait'), *worker("catches")]
    assert jobgauge("run", *options("USR1"), "--", *job).stdout == "trapped\nsaved\n"


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_sigint_goes_past_a_shell_that_only_waits(shell):
    Path("job.sh").write_text('# trap : INT\ntrap "kill -INT 0" HUP\n"$@"\necho after\n')
    done = jobgauge("run", *options("INT"), "--", shell, "job.sh", *worker("catches", "INT"))
    assert (done.returncode, done.stdout) == (0, "saved\nafter\n")


def test_a_program_in_sigwait_gets_it():
    wait = "until grep -q sigtimedwait /proc/$$/wchan; do sleep 0.01; done"
    ready = script(f'({wait}; exec {" ".join(worker("dies"))}) & exec "$@"')
    with started([JOBGAUGE, "run", *options("USR1"), "--", *ready, WITNESS, "signals"]) as job:
        assert "10\n" in iter(job.stdout.readline, "")


@pytest.mark.parametrize("above", [[], script('trap : EXIT; "$@"')])
def test_a_job_without_a_handler_is_not_killed_by_a_signal_that_needs_one(above):
    more = "--on=memory-warning=exec:touch enough"
    done = jobgauge("run", *options("USR1"), more, "--", *above, *worker("dies"))
    assert (done.returncode, done.stdout) == (0, "saved\n")
    assert "could not send SIGUSR1, which no process handles" in done.stderr


@pytest.mark.parametrize("name", ["TERM", "KILL"])
def test_a_signal_that_means_the_end_ends_a_job_without_a_handler(name):
    done = jobgauge("run", *options(name), "--", *worker("dies", name))
    assert done.returncode == -signal.Signals["SIG" + name]


@pytest.mark.parametrize(
    "helper",
    [
        "for n in set(signal.Signals) - {9, 19}: signal.signal(n, print)",
        "open('/proc/self/comm', 'w').write('pt_data_worker'); signal.signal(15, print)",
    ],
    ids=["in Go, as wandb's is", "of a DataLoader"],
)
def test_sigterm_ends_the_job_and_not_its_helper(helper):
    code = f"import os, signal\n{helper}\nos.write(1, b'up\\n')\nos.read(0, 1)"
    Path("helper.py").write_text(code)
    start = f'coproc {sys.executable} helper.py; read <&$COPROC; exec 7>&${{COPROC[1]}}; exec "$@"'
    done = jobgauge("run", *options("TERM"), "--", *script(start), *worker("dies", "TERM"))
    assert (done.returncode, action()) == (-signal.SIGTERM, "sent SIGTERM")


def test_a_command_of_an_action_can_print_after_the_reader_has_left():
    hook = ["--memory-limit=4G", "--threshold=memory-warning=4%"]
    hook += ["--on=memory-warning=exec:echo saving; touch enough"]
    job = [*script('exec >log 2>&1; read _; exec "$@"'), *worker("dies")]
    with started([JOBGAUGE, "run", *hook, "--", *job], stdin=subprocess.PIPE) as wrapper:
        wrapper.stderr.read()
        wrapper.stderr.close()
        wrapper.stdin.close()
        assert wrapper.wait() == 0
