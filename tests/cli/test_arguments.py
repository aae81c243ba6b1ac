"""Help, and mistakes on the command line."""

import re
from pathlib import Path

import pytest

import spec
from harness import SANITIZED, jobgauge, report

COMMANDS = re.findall(r"^  (\w+)  +[A-Z]", jobgauge("--help").stdout, re.MULTILINE)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_fits_a_terminal(command):
    done = jobgauge(command, "--help", program=SANITIZED)
    assert done.returncode == 0
    assert f"jobgauge {command}" in done.stdout.partition("Examples:")[2]
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert jobgauge("help", command).stdout == done.stdout


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--intervall", "1"], "did you mean --interval?"),
        (["--inter=1"], "did you mean --interval?"),
        (["-output", "x.jg"], "did you mean --output?"),
        (["\N{EN DASH}q"], "did you mean --quiet?"),
        (["-z"], "no option -z"),
        (["--quiet=no"], "takes no value"),
        (["-o"], "--output FILE"),
        (["-o", "-q"], "--output FILE"),
        (["-o", ""], "name of a file"),
        (["-i", "fast"], "'fast' is not"),
        (["-i", "0"], "from 0.01"),
        (["-i", "5ms"], "from 0.01"),
        (["-i", "-1"], "'-1' is not"),
        (["-i", "nan"], "'nan' is not"),
    ],
)
def test_a_mistake_is_refused_before_the_job_starts(options, advice):
    done = jobgauge("run", *options, "--", "touch", "started", program=SANITIZED)
    assert done.returncode == 125
    assert advice in done.stderr
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    "options", [["-i", ".25"], ["-i0.25"], ["-i=250ms"], ["--interval= 0.25 s"], ["-qi", "0.25"]]
)
def test_ways_to_give_a_value(options):
    assert jobgauge("run", "-o", "job.jg", *options, "true").returncode == 0
    assert spec.read(Path("job.jg").read_bytes()).start["interval_us"] == 250_000


def test_options_after_the_command_are_the_commands():
    assert jobgauge("run", "echo", "-q", "--help", "--", "-o").stdout == "-q --help -- -o\n"


def test_options_may_follow_paths():
    jobgauge("run", "-o", "job.jg", "true")
    assert report("job.jg")["command"] == ["true"]
    assert jobgauge("report", "job.jg", "--json").stdout.startswith("{")


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        ([], 2, "Commands:"),
        (["run"], 125, "no command to run"),
        (["reprot"], 2, "did you mean 'report'?"),
        (["python", "train.py"], 2, "jobgauge run -- COMMAND"),
        (["export", "--format", "xml"], 2, "jsonl or csv"),
        (["attach", "python"], 2, "not a process id"),
        (["attach"], 2, "one process"),
    ],
)
def test_other_mistakes(arguments, code, advice):
    done = jobgauge(*arguments, program=SANITIZED)
    assert (done.returncode, done.stdout) == (code, "")
    assert advice in done.stderr
