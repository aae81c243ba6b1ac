"""`compare` and `check`."""

import json
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, SANITIZED, SHAPE, jobgauge
from listing import task
from lockstep import for_samples
from scenarios import h200, install, play, say, until_held
from scenes import end, head, sample

MARK = f"{JOBGAUGE} mark"


def record(name, mebibytes, phase="copy", ending="true"):
    copy = f"SHAPE_IN_STEP=1 {SHAPE} steady {mebibytes}"
    script = f'{MARK} begin "$0"; {copy}; {MARK} end; {MARK} begin {name}; {MARK} end; {ending}'
    jobgauge("run", "--", "sh", "-c", script, phase)
    (path,) = Path("jobgauge-runs").glob("*.jg")
    path.rename(name)


def check(*arguments):
    return jobgauge("check", *arguments, program=SANITIZED)


def test_two_jobs_are_compared_overall_and_by_phase():
    name = "</script>\x1b[2J" + "é" * 15
    record("old", 100, name)
    record("new", 200, name, ending="false")
    found = json.loads(jobgauge("compare", "--json", "old", "new", program=SANITIZED).stdout)
    memory = found["overall"]["peak_memory_bytes"]
    assert memory["difference"] == pytest.approx(100 * MIB, rel=0.03)
    assert memory["percent"] == pytest.approx(100, abs=4)
    assert set(found["overall"]["peak_gpu_memory_bytes"].values()) == {None}
    counts = [(x["name"], x["count"]["a"], x["count"]["b"]) for x in found["phases"]]
    assert counts == [(name, 1, 1), ("old", 1, 0), ("new", 0, 1)]
    assert found["phases"][0]["peak_memory_bytes"]["percent"] == pytest.approx(100, abs=4)
    assert (found["a"]["partial"], found["b"]["partial"]) == (False, True)
    text = jobgauge("compare", "old", "new", program=SANITIZED).stdout
    assert f'{"é" * 15}"' in text
    assert "B did not succeed" in text
    assert ("\x1b" in text, "GPU" in text) == (False, False)
    assert [jobgauge("compare", *paths).returncode for paths in (["old"], ["old", "x"])] == [2, 1]


def test_exit_codes_tell_within_from_over_and_from_unknown():
    record("good", 100)
    record("large", 200)
    record("failed", 100, ending="false")
    Path("cut").write_bytes(Path("good").read_bytes()[:-40])
    loosely = "--tolerance=100000%"
    expected = {
        "good --max-memory 150M --max-time 10m --max-cpu-time 1:00": 0,
        "good --max-memory 50M --max-time 10m": 1,
        "good --max-memory 150M --min-gpu-util 50": 2,
        "good --max-memory 50M --min-gpu-util 50": 1,
        "failed --max-memory 150M": 2,
        "failed --max-memory 50M": 1,
        "cut --max-memory 150M": 2,
        "absent --max-memory 150M": 2,
        "good --baseline good --tolerance 0": 0,
        "large --baseline good": 1,
        "large --baseline good --only memory": 1,
        "large --baseline good --only memory --only time": 1,
        "large --baseline good --only gpu-memory": 2,
        "good --baseline large --only memory --tolerance 0": 0,
        f"large --baseline good {loosely}": 0,
        f"large --baseline failed {loosely}": 2,
    }
    assert {words: check(*words.split()).returncode for words in expected} == expected


def test_noise_is_allowed_on_a_tiny_baseline():
    for name, seconds in {"old": 0.002, "noisy": 0.05, "slow": 0.2}.items():
        series = ["tree memory", "tree memory_peak", "tree cpu_time"]
        Path(name).write_bytes(head(name, series) + sample(seconds, MIB, MIB, 0) + end(seconds))
    assert check("noisy", "--baseline=old").returncode == 0
    assert check("noisy", "--baseline=old", "--tolerance=0").returncode == 1
    slow = check("slow", "--baseline=old")
    assert (slow.returncode, "MISSED by 98 ms" in slow.stdout) == (1, True)


def test_gpu_budgets():
    script = say("0.used=3000", "0.compute=$$:3000") + f"; {until_held(3000)}; {for_samples(3)}"
    play(install([h200(util=80)]), script, CUDA_VISIBLE_DEVICES="0")
    budgets = [
        "--min-gpu-util=50",
        "--min-gpu-util= 90 %",
        "--max-gpu-memory=3G",
        "--max-gpu-memory=2G",
    ]
    assert [check(budget).returncode for budget in budgets] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "give a budget"),
        (["--max-memory", "lots"], "--max-memory: "),
        (["--min-gpu-util", "0.5"], "could mean 50% or 0.5%"),
        (["--min-gpu-util", "150"], "not a percentage"),
        (["--tolerance", "5%"], "needs --baseline"),
        (["--only", "memory"], "needs --baseline"),
        (["--baseline", "good", "--only", "ram"], "is not memory, time"),
    ],
)
def test_a_wrong_budget_never_passes(words, complaint):
    done = check(*words)
    assert (done.returncode, complaint in done.stderr) == (2, True)


def test_several_runs_are_each_checked_or_named_as_skipped():
    large, small = task(0, 900, name="old"), task(1, 100, name="new")
    budget = ("--max-memory", "500M")
    latest = check(".", *budget)
    assert (latest.returncode, "Skipped 1 run in ." in latest.stdout) == (0, True)
    assert (large in latest.stdout, small in latest.stdout) == (True, False)
    for which in ([large, small], ["--all", "."], ["--since", "2020-01-01", "."]):
        done = check(*which, *budget)
        assert (done.returncode, "Skipped" in done.stdout) == (1, False)
        assert "1 within, 1 over, 0 that" in done.stdout
        assert done.stdout.index(large) < done.stdout.index("MISSED") < done.stdout.index(small)
    assert [check(".", "--name", name, *budget).returncode for name in ("new", "none")] == [0, 2]
    Path("a/b").mkdir(parents=True)
    Path(large).rename("a/b/deep.jg")
    assert "--all checks each:\n  a/b/deep.jg" in check("a", *budget).stdout
    Path("bad.jg").write_text("not a recording")
    assert check(small, "bad.jg", *budget).returncode == 2


def test_formats_are_chosen_as_typed_and_conflicts_refused():
    Path("a.jg").write_bytes(head("a", ["tree memory"]) + sample(1, MIB) + end(1))

    def compare(*words):
        return jobgauge("compare", "a.jg", "a.jg", *words)

    for same in (
        [[], ["--format=text"]],
        [["--json"], ["-f", "JSON"], ["--json", "--format", "json"]],
        [["-f", "markdown"], ["-f", " Markdown\r"], ["-f", "md"]],
    ):
        (printed,) = {compare(*words).stdout for words in same}
        assert printed
    for done, complaint in (
        (compare("--json", "-f", "markdown"), "only one of --format and --json"),
        (compare("-f", "text", "--json"), "only one of --format and --json"),
        (compare("-f", "html"), "'html' is not text, markdown or json"),
        (check("a.jg", "--max-time=1m", "-f", "json"), "'json' is not text or markdown"),
    ):
        assert (done.returncode, done.stdout, complaint in done.stderr) == (2, "", True)
