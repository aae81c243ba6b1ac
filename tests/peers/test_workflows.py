"""The real Snakemake, GNU parallel and make, with the lines of the guide to workflows."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas
import yaml

import manual
from harness import MIB, ROOT, jobgauge

RULES = (Path(__file__).parent / "workflow.smk").read_text()
SCRIPT = "held = b'x' * (100 << 20)\nopen(snakemake.output[0], 'w').write(snakemake.rule)\n"
BLOCKS = [block for block in manual.blocks() if block.page == "workflows.md"]
# A new block needs a test here, since test_manual.py leaves this page out.
IMPORT, SNAKEMAKE, PROFILE, GUARDED_IMPORT, PARALLEL, MAKE = (block.text for block in BLOCKS)
PATH = f"{ROOT / 'build'}:{Path(sys.executable).parent}:{os.environ['PATH']}"


def shell(script, check=True, **variables):
    # Under `make test-system`, the make of a test would take itself for a part of that.
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFL"))}
    variables = kept | {"PATH": PATH, "HOME": os.getcwd()} | variables
    done = subprocess.run(
        ["bash", "-ec", script], env=variables, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def jobs():
    return json.loads(jobgauge("list", "--json").stdout)


def play(first_lines, targets="", **variables):
    """Returns all that came of the rules: files, output, and how each command failed."""
    shutil.rmtree("out", ignore_errors=True)
    Path("Snakefile").write_text(first_lines + RULES)
    Path("script.py").write_text(SCRIPT)
    command = f"snakemake {targets} --cores 4 --keep-going --scheduler greedy"
    done = shell(command, check=False, **variables)
    files = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    # On stderr, the lines of jobs that run at once get mixed.
    log = max(Path(".snakemake/log").iterdir()).read_text()
    failures = sorted(re.findall(r"^Command '.*", log, re.MULTILINE))
    return {"status": done.returncode, "stdout": done.stdout, "failures": failures, **files}, done


def test_each_job_is_recorded_and_no_result_changes():
    plain, _ = play(GUARDED_IMPORT, PYTHONPATH="no/package")
    assert not Path("jobgauge-runs").exists()
    real = Path("benchmark.tsv").read_text()
    recorded, done = play(IMPORT)
    assert recorded == plain
    assert "jobgauge does" not in done.stderr
    assert plain[Path("out/a b.word")] == b"A B\nFROM THE PREFIX\n"
    assert plain["stdout"] == "said on stdout\n"
    assert len(plain["failures"]) == 5
    assert not Path("made").exists()

    listed = jobs()
    words = [job["labels"] for job in listed if job["name"] == "words"]
    long = "/".join(str(7**power) for power in range(200, 207))[:1000]
    odd = ["plain", "a b", 'it\'s "$(touch made)" `x`;,k=v\\', "-é", long]
    assert sorted(words, key=str) == sorted(({"word": word} for word in odd), key=str)
    others = {job["name"]: job for job in listed if job["name"] != "words"}
    assert len(listed) == len(words) + len(others)
    ends = {
        name: job["outcome"]["exit_code"] or -(job["outcome"]["signal"] or 0)
        for name, job in others.items()
    }
    assert ends == {
        **dict.fromkeys(["setting", "shadow", "script", "block", "timed"], 0),
        **{"unset": 1, "pipefail": 1, "status": 42, "signal": -10, "consumer": 3, "producer": -9},
    }
    assert others["script"]["memory"]["possible_peak_bytes"] > 100 * MIB
    assert others["block"]["memory"]["possible_peak_bytes"] > 200 * MIB
    assert others["block"]["labels"] == {"name": "block"}

    ours = jobgauge("export", "-f", "snakemake", others["timed"]["recording"]["path"]).stdout
    assert ours.splitlines()[0] == real.splitlines()[0]
    # Snakemake writes a bare 0 for the size of a process that had just ended.
    row = r"\d+\.\d\d\t\d+:\d\d:\d\d(\t(\d+\.\d\d|NA|0)){8}\n"
    for text in (real, ours):
        assert re.fullmatch(row, text.partition("\n")[2])
    table = pandas.concat(pandas.read_csv(io.StringIO(text), sep="\t") for text in (real, ours))
    assert list(table.select_dtypes(exclude="number")) == ["h:m:s"]


def test_a_rule_runs_where_the_program_cannot():
    without = shutil.ignore_patterns("_bin")
    shutil.copytree(ROOT / "build/python/jobgauge", "node/jobgauge", ignore=without)
    results, done = play(IMPORT, "out/plain.word", PYTHONPATH=f"{os.getcwd()}/node")
    assert (results["status"], results[Path("out/plain.word")]) == (0, b"PLAIN\nFROM THE PREFIX\n")
    assert "jobgauge does not record rule words" in done.stderr
    assert not Path("jobgauge-runs").exists()


def test_the_example_runs_again_with_its_profile():
    manual.furnish(Path.cwd())
    shell(SNAKEMAKE)
    rows = sorted((job["name"], *job["labels"].values()) for job in jobs())
    samples = [(rule, sample) for rule in ("count", "generate") for sample in ("large", "small")]
    assert rows == [*samples, ("report",)]
    log = shell(PROFILE).stderr
    resources = yaml.safe_load(Path("sized/config.yaml").read_text())["set-resources"]
    for rule in ("count", "generate", "report"):
        given = re.search(rf"rule {rule}:\n.*?resources: (.*?)\n", log, re.DOTALL)[1].split(", ")
        assert {f"{key}={resources[rule][key]}" for key in ("mem_mb", "runtime")} <= set(given)
    assert [job["outcome"]["kind"] for job in jobs()] == ["success"] * 10


def test_gnu_parallel():
    Path("train.py").write_text("import sys\nprint(sys.argv[2])\n")
    odd = "it's $(a), b=c"
    command = PARALLEL.replace("0.1 0.01", '0.1 "$ODD"')
    assert {"0.1", odd} < set(shell(command, ODD=odd).stdout.splitlines())
    rows = sorted((job["name"], job["labels"]["lr"]) for job in jobs())
    assert rows == [("train", "0.1"), ("train", odd)]


def test_make():
    Path("Makefile").write_text(
        "all: one.out it's\\ odd.out inner\n"
        '%.out: %.in\n\ttr a-z A-Z <"$<" | cat >"$@"\n\techo "$$SHELL" >>"$@"\n'
        "inner:\n\t$(MAKE) two.out\n"
    )
    stems = ("it's odd", "one", "two")
    for stem in stems:
        Path(f"{stem}.in").write_text("text\n")
    done = shell(MAKE, SHELL="/bin/bash")
    assert "jobserver" not in done.stderr
    assert {Path(f"{stem}.out").read_text() for stem in stems} == {"TEXT\n/bin/bash\n"}
    rows = sorted((job["name"], job["labels"]["source"]) for job in jobs())
    assert rows == sorted([("inner", ""), *2 * [(f"{stem}.out", f"{stem}.in") for stem in stems]])
