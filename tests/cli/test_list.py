"""`list`: its columns, filters and order, and what it does with files that it cannot read."""

import itertools
import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

import spec
from harness import JOBGAUGE, MIB, Terminal, as_nobody, jobgauge, report, started, wait_until
from listing import OVERVIEW, column, listed, rows, table, task
from scenes import GIB, end
from submitting import BEGAN, in_slurm, srun, step

COMMON = ["--data", "/scratch/project/datasets/imagenet", "--epochs", "90", "--wd", "0.1"]


def test_used_against_requested():
    task(0, 2048, seconds=900, gpus=(10, 0), user="ada")
    task(1, 2048, ending={"signal": 11}, cores=4, user="bo")
    first, second = table(".")
    shown = [first[title] for title in ("TimeEff", "MemEff", "CPUEff", "GPUEff", "User", "Job")]
    assert shown == ["25%", "25%", "25%", "50%", "ada", "100"]
    assert (first["ReqMem"], second["Outcome"], second["GPUEff"]) == ("8.00 GiB", "SIGSEGV", "-")
    assert first["Finding"] == report(first["Recording"])["findings"][0]["name"]
    figures = ("wasted_core_hours", "wasted_gpu_hours", "wasted_gib_hours")
    assert [float(rows(".")[0][key]) for key in figures] == [0.75, 0.25, 1.5]


def test_the_size_of_the_machine_is_no_request():
    task(0, scheduler="", job_id="", memory_kind=4, cpus_source="machine")
    (row,) = rows(".")
    assert {row[key] for key in row if re.search("^wasted|^(memory|cpu)_percent", key)} == {""}


@pytest.mark.parametrize(
    ("commands", "shown"),
    [
        (
            [["/opt/bin/python", "a/train.py", *COMMON, "--lr", lr] for lr in ("0.1", "0.01")],
            ["python train.py ... --lr 0.1", "python train.py ... --lr 0.01"],
        ),
        (
            [["./sim", *COMMON, *flag, "out"] for flag in ([], ["-x=1"])],
            ["sim --data ... --epochs 90 --wd 0.1 out", "sim ... -x=1 ..."],
        ),
        (
            [["sh", "-c", f"cat {'long/' * 12}{name}.fq | wc"] for name in "ab"],
            ["sh ... long/...a.fq ...", "sh ... long/...b.fq ..."],
        ),
        (
            [["env", f"SEED={n}", "python", f"/exp{n}/train.py", *COMMON] for n in (1, 2)],
            [f"env SEED={n} ... /exp{n}/train.py ..." for n in (1, 2)],
        ),
        (
            [["x", f"--from={'/long' * 12}/{n}.pt", "--to", f"{'/long' * 12}/{n}"] for n in (1, 2)],
            [f"x --from=...{n}.pt --to ...{n}" for n in (1, 2)],
        ),
        ([["sleep", "1"], ["sleep", "2"]], ["sleep 1", "sleep 2"]),
    ],
)
def test_it_shows_the_arguments_that_differ(commands, shown):
    for index, words in enumerate(commands):
        task(index, words=words)
    assert [row["Command"] for row in table(".")] == shown


def test_one_odd_run_does_not_hide_what_differs_in_the_others():
    options = [f"--option{number}=value" for number in range(100)]
    for seed in range(4):
        task(seed, words=["./train", *options, "--seed", str(seed)])
    task(9, words=["./train", "--help"])
    assert [row["Command"] for row in table(".")][:4] == [f"train ... --seed {n}" for n in range(4)]
    assert column("command", ".")[0] == " ".join(["./train", *options, "--seed", "0"])


def test_a_run_is_compared_with_all_of_its_name_whatever_the_filter():
    for index, script in enumerate(["a.py", "b.py"]):
        task(index, 100 + index, name="s", words=["python", script, "--lr", str(index), *COMMON])
    assert table(".", "-s", "memory", "-n", "1")[0]["Command"] == "python b.py --lr 1 ..."


def test_a_row_has_the_labels_of_all_its_ranks_and_tells_of_missing_ones():
    for rank in range(2):
        task(0, rank=rank, ranks=3, name=f"n{rank}", labels={"lr": rank, "set": "a"})
    for _ in ("in full", "from the cache"):
        (row,) = table(".", "--label", "lr=1", "--name", "n0")
        shown = [row[title] for title in ("Outcome", "Name", "lr", "set")]
        assert shown == ["success (2 of 3 ranks)", "n0|n1", "0|1", "a"]


def test_two_users_with_the_same_job_name_stay_apart():
    for user in ("ada", "bo", "bo"):
        step(name="exp", user=user)
    assert [(row["user"], row["ranks"]) for row in rows(".")] == [("ada", "1"), ("bo", "2")]


def test_nodes_that_were_not_used_count_in_the_request():
    task(0, nodes=8, launches_beside=0)
    (row,) = table(".")
    assert (row["ReqCPUs"], row["ReqMem"], row["CPUEff"]) == ("32", "64.0 GiB", "3%")


def test_a_narrow_terminal_has_fewer_columns():
    task(0)
    wide, narrow = (Terminal([JOBGAUGE, "list", "."], columns).finish() for columns in (300, 80))
    assert ("ReqMem" in wide, "ReqMem" in narrow, "MemEff" in narrow) == (True, False, True)


@pytest.fixture
def sweep():
    task(0, 300, name="fit-a", labels={"lr": "1e-3", "opt": "sgd"}, user="ada")
    task(1, 100, name="fit-b", labels={"lr": "0.01", "opt": "adam"}, ending={"exit_code": 2})
    task(2, 200, name="eval", labels={"lr": "auto"}, start=86400, user="bo")
    task(3, 400, start=2 * 86400, ending={"signal": 15})


CHOICES = {
    "": "0123",
    "--sort memory": "3021",
    "--sort Peak-Memory-Bytes --limit 2": "30",
    "--sort MemEff -r": "1203",
    "--sort lr": "1023",
    "--sort name": "2013",
    "--sort started": "3210",
    "--limit 2": "23",
    "--limit 2 --reverse": "32",
    "--limit 0": "",
    "--outcome failed": "13",
    "--outcome Success,signal": "023",
    "--name fit-*": "01",
    "--name eval --name step400": "23",
    "--label lr=0.001": "0",
    "--label opt": "01",
    "--label opt=sgd --label opt=adam --label lr=0.0*": "1",
    "--user ada": "0",
    f"--since {BEGAN + 50}": "0123",
    f"--since @{BEGAN + 200}": "23",
    "--since 2023-11-16T00:00Z": "3",
    "--since 2023-11-15 --until 2023-11-16T01:00+01:00": "2",
    "--since 2w": "",
    "--until yesterday": "0123",
}


def test_order_and_filters(sweep, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    found = {each: column("job_id", ".", *each.split()) for each in CHOICES}
    assert {each: "".join(job[-1] for job in jobs) for each, jobs in found.items()} == CHOICES
    whole = json.loads(listed(".", "--json", "--sort", "memory", "--outcome", "success").stdout)
    assert [job["job_id"] for job in whole] == ["100", "102"]


def test_a_time_ago_as_people_type_it():
    now = int(time.time()) - BEGAN
    task(0, start=now - 3 * 3600)
    task(1, start=now - 3600)
    for text in ("2h", " 2 hours ago\r", "now-2hours", "-120m", "1h 59m"):
        assert column("job_id", ".", f"--since={text}") == ["101"], text


MISTAKES = {
    "--sort memroy": "did you mean 'memory'?",
    "--columns name,optt": "did you mean 'opt'?",
    "--group-by acount": "did you mean 'account'?",
    "--group-by name --sort faild": "did you mean 'failed'?",
    "--group-by memory": "makes no groups",
    "--label lt=1": "did you mean 'lr'?",
    "--outcome oom": "did you mean 'oom_kill'?",
    "--since 2027-02-31": "is not a time",
    "--since 2027": "is not a time",
    "--group-by name,user": "takes one key",
    "--columns name --format json": "is for the table",
    "--limit many": "is not a whole number",
    "--format xml": "is not table, csv",
    "--json --format csv": "only one of",
}


def test_a_mistake_gets_the_nearest_valid_word(sweep):
    for options, words in MISTAKES.items():
        done = listed(".", *options.split(), code=2)
        assert (words in done.stderr, done.stdout) == (True, ""), done.stderr


def test_it_descends_but_not_into_hidden_folders_or_links():
    for index, folder in enumerate(["a/b/c", "d.jg", ".snapshot"]):
        os.makedirs(folder)
        shutil.move(task(index), folder)
    os.symlink("..", "a/loop")
    os.mkfifo("a/pipe.jg")
    assert column("job_id", ".") == column("job_id", "a", "d.jg", "a/b") == ["100", "101"]


@pytest.mark.parametrize(
    ("form", "mark", "count"),
    [
        ([], "step100", 3),
        (["--json"], '"schema"', 3),
        (["-g", "user"], "all 3 runs", 1),
        (["--html", "-"], '"schema"', 3),
    ],
)
def test_each_bad_file_is_reported_once_and_stops_nothing(form, mark, count):
    os.makedirs("runs/closed", 0)
    for index in range(3):
        shutil.move(task(index, user="ada"), "runs")
    Path("runs/foreign.jg").write_text("not a recording")
    Path("runs/empty.jg").touch()
    Path("runs/private.jg").touch(0)
    os.symlink("gone", "runs/link.jg")
    done = as_nobody("list", *form, "runs", "runs")
    names = ["closed", "foreign.jg", "empty.jg", "private.jg", "link.jg"]
    assert [done.stderr.count(name) for name in names] == [1] * 5, done.stderr
    assert (done.returncode, done.stdout.count(mark)) == (1, count)


def run_real(path, *command, **options):
    job = ["sh", "-c", f"{JOBGAUGE} mark gauge loss 0.1234567891; exit 3"]
    jobgauge("run", "-q", "-o", path, "--label", "lr=1", "--", *command or job, **options)
    return Path(path).read_bytes()


def without_overview(data):
    offsets = [(kind, offset) for kind, _, offset in spec.records(data)] + [(0, len(data))]
    pieces = itertools.pairwise(offsets)
    return spec.HEADER + b"".join(data[a:b] for (kind, a), (_, b) in pieces if kind != OVERVIEW)


def test_the_overview_gives_what_a_full_read_does():
    env = in_slurm(MEM_PER_NODE=900, CPUS_ON_NODE=1, ARRAY_JOB_ID=5, ARRAY_TASK_ID=2)
    data = run_real("job.jg", env=env)
    forms = [["-f", "csv"], ["-f", "json"], ["-g", "array", "--json"]]
    quick = [listed("job.jg", *form).stdout for form in forms]
    (row,), whole = json.loads(quick[1]), report("job.jg")
    assert row["last_gauges"] == {"loss": 0.1234567891}
    for key in ("outcome", "cpu", "memory", "advice", "allocation", "labels"):
        assert row[key].items() <= whole[key].items()
    assert len(without_overview(data)) < len(data)
    Path("job.jg").write_bytes(without_overview(data))
    for _ in ("in full", "from the cache"):
        assert [listed("job.jg", *form).stdout for form in forms] == quick


def test_the_samples_of_a_long_recording_are_not_read():
    data = run_real("job.jg")
    before = listed("job.jg").stdout
    tail = next(offset for kind, _, offset in spec.records(data) if kind == OVERVIEW)
    with open("job.jg", "r+b") as file:
        file.seek(tail + 64 * GIB)
        file.write(data[tail:])
    done = jobgauge("list", "job.jg", timeout=20)
    assert (done.stdout, done.stderr) == (before, "")


def test_the_overview_is_used_unless_it_is_another_versions():
    def overview_in(data):
        (found,) = (each for each in spec.records(data) if each[0] == OVERVIEW)
        _, payload, offset = found
        return data[:offset], payload.string(), payload.unsigned(), payload.read()

    body, version, checksum, _ = overview_in(run_real("job.jg"))
    *_, figures = overview_in(run_real("other.jg", "true"))
    for claimed, outcome in ((version, "success"), (b"0.9", "failure")):
        overview = spec.record(OVERVIEW, spec.string(claimed) + spec.unsigned(checksum) + figures)
        Path("job.jg").write_bytes(body + overview + end(1, exit_code=3))
        assert column("outcome", "job.jg") == [outcome]


def test_a_damaged_file_is_listed_with_one_warning():
    data = bytearray(run_real("job.jg"))
    data[len(data) // 2] ^= 0xFF
    Path("job.jg").write_bytes(data)
    for _ in ("in full", "from the cache"):
        done = listed(".")
        assert ("exit 3 (damaged)" in done.stdout, done.stderr.count("job.jg")) == (True, 1)


def test_the_cache_of_ranks_follows_their_files_and_may_be_broken(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath(".cache"))
    srun(0, 100, 200)
    first = rows(".")
    cache = Path(".cache/jobgauge/overviews")
    size = cache.stat().st_size
    assert (rows("."), cache.stat().st_size) == (first, size)
    assert int(first[0]["peak_memory_bytes"]) == 300 * MIB
    cache.write_bytes(cache.read_bytes()[:-9] + b"x" * 9)
    assert rows(".") == first
    last = max(Path().glob("*.jg"), key=lambda path: int(path.stem))
    last.write_bytes(last.read_bytes() + spec.record(spec.END, spec.fields(exit_code=4)))
    assert column("exit_code", ".") == ["4"]
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    assert column("exit_code", ".") == ["4"]


def test_a_running_job_is_listed_as_it_is_now():
    with started([JOBGAUGE, "run", "--name", "live", "--", "cat"], stdin=-1) as job:
        wait_until(lambda: " live " in jobgauge("list").stdout)
        assert column("outcome", "--since", "now") == ["running"]
        assert json.loads(listed("-f", "json").stdout)[0]["advice"]["seconds"] is None
        job.communicate("")
    assert column("outcome") == ["success"]


def test_named_steps_inside_a_run_have_rows_of_their_own():
    steps = [f"{JOBGAUGE} run -q {name} -- true" for name in ("--name a", "--name b", "")]
    jobgauge("run", "--name", "all", "--", "sh", "-c", "; ".join(steps))
    assert [(row["name"], row["nested"]) for row in rows()] == [
        ("all", "false"),
        ("a", "true"),
        ("b", "true"),
    ]
    assert (column("count", "-g", "user"), column("count", "-g", "name")) == (["1"], ["1"] * 3)
