"""Jobs that fail at a limit of `ulimit`, and jobs that only fail under one."""

import json
import subprocess
import sys

import pytest

from harness import JOBGAUGE, MIB, ROOT, jobgauge, report, started
from waiting import wait_for_samples

GREEDY = ROOT / "build/tests/greedy"
SPIN = "while :; do :; done"


def refused(script):
    """Lets the recorder see `greedy` after it has taken all it can. Returns the summary too."""
    with started([JOBGAUGE, "run", "--", "bash", "-c", script], stdin=subprocess.PIPE) as job:
        assert job.stdout.readline() == "\n"
        wait_for_samples(2)
        printed = job.communicate("\n")[1]
    return report()["outcome"], printed


def outcome_of(script, *options, **how):
    jobgauge("run", *options, "--", "bash", "-c", script, stdin=subprocess.DEVNULL, **how)
    return report()["outcome"]


def brief(outcome):
    limit = outcome["limit"]
    return limit and (limit["name"], limit["value"], limit["confidence"])


def python(code):
    return f"{sys.executable} -c '{code}'"


@pytest.mark.parametrize("form", ["ulimit {}; exec {}", "(ulimit {}; {}) || exit 1"])
@pytest.mark.parametrize(
    ("setting", "what", "kind", "name", "value"),
    [
        ("-v 32768", "memory", "memory_error", "address_space", 32 * MIB),
        ("-d 16384", "memory", "memory_error", "data_size", 16 * MIB),
        ("-n 500", "files", "failure", "open_files", 500),
    ],
)
def test_a_silent_program_that_is_refused(form, setting, what, kind, name, value):
    outcome, printed = refused(form.format(setting, f"{GREEDY} {what} 9999"))
    assert (outcome["kind"], outcome["exit_code"]) == (kind, 1)
    assert brief(outcome) == (name, value, "probable")
    headline = next(line for line in printed.splitlines() if "failed because" in line)
    assert f"(ulimit {setting[:2]})" in headline


@pytest.mark.parametrize(
    ("settings", "what", "advice"),
    [
        ("-n 64", "files", "The hard limit is no higher"),
        ("-n 500; ulimit -Sn 64", "files", "`ulimit -n hard` raises it to 500."),
        ("-v 32768", "memory", "by an earlier `ulimit -v`"),
        ("-Sv 32768", "memory", "`ulimit -v unlimited` lifts it."),
    ],
)
def test_the_advice_depends_on_the_hard_limit(settings, what, advice):
    outcome, _ = refused(f"ulimit {settings}; exec {GREEDY} {what} 9999")
    evidence = " ".join(outcome["evidence"])
    assert advice in evidence
    assert (" hard`" in evidence) == (" hard`" in advice)


@pytest.mark.parametrize("what", ["memory 60", "files 300"])
def test_a_failure_short_of_the_limits_is_ordinary(what):
    outcome, printed = refused(f"ulimit -v 32768 -n 500 -t 100 -f 100; exec {GREEDY} {what}")
    assert (outcome["kind"], outcome["limit"]) == ("failure", None)
    assert "(ulimit" not in printed


@pytest.mark.parametrize("script", ["ulimit -t 1; exec {}", "ulimit -S -t 1; exec {}"])
def test_the_limit_on_cpu_time(script):
    command = [JOBGAUGE, "run", "--", "bash", "-c", script.format(f"sh -c 'read line; {SPIN}'")]
    with started(command, stdin=subprocess.PIPE) as job:
        wait_for_samples(1)
        job.communicate("\n")
    outcome = report()["outcome"]
    assert (outcome["kind"], brief(outcome)) == ("signal", ("cpu_time", 1, "certain"))
    assert "elsewhere" not in " ".join(outcome["evidence"])


def test_a_sigkill_short_of_the_cpu_time_is_not_the_limits():
    outcome = outcome_of("ulimit -t 100; kill -KILL $$")
    assert (outcome["kind"], outcome["limit"]) == ("signal", None)


@pytest.mark.parametrize(
    ("writer", "confidence"),
    [
        (f"exec {GREEDY} bytes 99 big", "certain"),
        (python('open("big", "wb").write(bytes(5 << 20))'), "probable"),  # It ignores SIGXFSZ.
    ],
)
def test_the_limit_on_file_size_names_the_file(writer, confidence):
    outcome = outcome_of(f"ulimit -c 0 -f 1024; {writer}")
    assert brief(outcome) == ("file_size", MIB, confidence)
    assert outcome["limit"]["path"].endswith("/big")


def test_sigxfsz_without_a_limit_is_only_a_signal():
    assert outcome_of("ulimit -c 0; kill -XFSZ $$")["limit"] is None


HUGE = "bytearray(1 << 33)"
LEAK = 'files = [open("/dev/null") for _ in range(999)]'


@pytest.mark.parametrize(
    ("setting", "code", "expected"),
    [
        ("-v 2097152", HUGE, ("address_space", 2048 * MIB, "certain")),
        ("-n 100", LEAK, ("open_files", 100, "certain")),
        ("-v 2097152 -n 100", "1 / 0", None),
        ("-n 100", "bytearray(1 << 50)", None),
    ],
)
def test_an_exception_names_its_limit_and_its_line(setting, code, expected):
    outcome = outcome_of(f"ulimit {setting}; exec {python(code)}", "--python")
    assert brief(outcome) == expected
    assert outcome["where"]["line"] == 1


def test_an_unrelated_exception_at_the_limit_is_ordinary():
    code = "import os\ntry:\n while True: last = os.dup(0)\nexcept OSError: os.close(last)\n1 / 0"
    outcome = outcome_of(f"ulimit -n 100; exec {python(code)}", "--python")
    assert outcome["limit"] is None


def logged(script):
    with open("job.log", "a") as log:
        return outcome_of(script, capture_output=False, stderr=log)


def test_the_end_of_a_log_file_tells_of_one_large_request():
    outcome = logged(f"ulimit -v 2097152; exec {python(HUGE)}")
    assert brief(outcome) == ("address_space", 2048 * MIB, "probable")
    assert 'ends with "MemoryError"' in outcome["evidence"][0]
    assert outcome["where"] is None


def test_words_of_an_earlier_job_or_before_another_error_do_not_count():
    logged("echo Too many open files >&2")
    assert logged("exit 1")["limit"] is None
    assert logged(f"echo Too many open files >&2; {python('1 / 0')}")["limit"] is None
    assert logged("echo Too many open files >&2; exit 1")["limit"]["name"] == "open_files"


def test_info_shows_the_limits():
    limited = ["bash", "-c", 'ulimit -v 4194304 -t 600 -n 99 -f 2048; exec "$@"', "-"]
    info = [*limited, "env", "JAVA_TOOL_OPTIONS=-Xmx1g -Xmx3g", JOBGAUGE, "info"]
    text = subprocess.check_output(info, text=True)
    for line in ("ulimit -v  4.00 GiB", "ulimit -t  10m", "ulimit -n  99 open files", "Room  "):
        assert line in text
    shown = json.loads(subprocess.check_output([*info, "--json"]))["limits"]
    wanted = {"address_space": 4 << 30, "cpu_time": 600, "file_size": 2 * MIB, "java_heap": 3 << 30}
    assert wanted.items() <= shown.items()
    assert shown["data_size"] is None
