"""A run's name and labels, from flags and variables."""

import os
from pathlib import Path

import pytest

from harness import SANITIZED, jobgauge, report
from listing import column, listed, rows, table


def run(*options, **variables):
    return jobgauge(
        "run", "-q", *options, "--", "touch", "ran", env=os.environ | variables, program=SANITIZED
    )


def test_flags_add_to_the_variables_and_replace_their_values():
    run("--label", "lr=0.1", "--label=lr=0.2", JOBGAUGE_NAME="sweep", JOBGAUGE_LABELS="lr=1,seed=3")
    assert (report()["name"], report()["labels"]) == ("sweep", {"lr": "0.2", "seed": "3"})
    assert jobgauge("report").stdout.splitlines()[1] == "  sweep, seed=3, lr=0.2"
    run("--name", "other", JOBGAUGE_NAME="sweep")
    assert (report()["name"], report()["labels"]) == ("other", {})


def test_without_a_name_a_run_has_that_of_its_job():
    run()
    assert report()["name"] is None
    run(SLURM_JOB_ID="7", SLURM_JOB_NAME="align", SLURM_JOB_END_TIME="4000000000")
    assert report()["name"] == "align"


@pytest.mark.parametrize(
    "text",
    [
        "layers=64,64,opt=a=b",
        " layers = 64,64\N{NO-BREAK SPACE},\N{NO-BREAK SPACE}opt = a=b\r",
        "layers=64,64\r\nopt=a=b\r\n",
        ",layers=64,64,,opt=a=b,",
    ],
)
def test_a_list_as_people_type_it(text):
    run(JOBGAUGE_LABELS=text, JOBGAUGE_NAME=" é \r")
    assert (report()["name"], report()["labels"]) == ("é", {"layers": "64,64", "opt": "a=b"})


@pytest.mark.parametrize(
    ("options", "variables", "words"),
    [
        (["--label", "lr"], {}, "--label: 'lr' is not KEY=VALUE"),
        (["--label", " =1"], {}, "is not KEY=VALUE"),
        (["--label", "a=" + "x" * 1001], {}, "and a value 1000"),
        (["--name", "x" * 1001], {}, "--name: a name may have 1000 bytes"),
        ([f"--label={i}=1" for i in range(101)], {}, "100 labels at most"),
        ([], {"JOBGAUGE_LABELS": "fast"}, "$JOBGAUGE_LABELS: 'fast' is not KEY=VALUE"),
    ],
)
def test_a_bad_one_is_refused_before_the_job_starts(options, variables, words):
    done = run(*options, **variables)
    assert (done.returncode, words in done.stderr, Path("ran").exists()) == (125, True, False)


def test_a_secret_is_not_stored():
    run("--label", "api_key=hunter2hunter2", "--label", "tokens=512")
    assert report()["labels"] == {"api_key": "***", "tokens": "512"}
    assert b"hunter2" not in Path(report()["recording"]["path"]).read_bytes()


def test_they_stay_text_in_a_terminal_and_a_spreadsheet():
    values = {
        "a": "=1+1",
        "b": "\x1b[31m\nx",
        "c": 'q",r',
        "d": "-0.5",
        "@e": "-2+3",
        "f": "é" * 500,
    }
    run("--name", "+\x1b[2J", *(f"--label={key}={value}" for key, value in values.items()))
    assert report()["labels"] == values
    for options in ([], ["-g", "name"], ["-g", "b"], ["-f", "csv"], ["-f", "json"]):
        assert "\x1b" not in listed(*options).stdout
    (row,) = rows()
    cells = [row[key] for key in ("name", "a", "b", "c", "d", "'@e", "f")]
    assert cells == ["'+\\x1b[2J", "'=1+1", "\\x1b[31m\\nx", 'q",r', "-0.5", "'-2+3", "é" * 500]


def test_one_with_the_name_of_a_column_gets_a_prefix():
    run("--label", "memory=big", "--label", "User=me", "--label", "lr=1", "--label=gpus=4")
    assert column("group", "--group-by", "gpus") == ["4"]
    (row,) = table()
    assert (row["label.memory"], row["label.User"], row["lr"]) == ("big", "me", "1")
    assert column("lr", "--columns", "label.lr", "--sort", "label.memory") == ["1"]
