"""`log_to="wandb"` with the real wandb, offline, read back from its files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness import MIB, jobgauge, report
from tracker_jobs import KEPT, private, run_script, warnings_of  # noqa: F401
from wandb_files import history, parts, records

START = """
import os, sys, wandb, jobgauge

def start(name, **more):
    settings = wandb.Settings(x_disable_stats=True, x_disable_meta=True, console="off")
    return wandb.init(id=name, project="p", settings=settings, **more)

def train(run):
    run.log({"loss": 1}, commit=False)
    held = b"x" * 200_000_000
    run.log({"accuracy": 2})
    run.log({"loss": 3}, step=10)
    return held
"""
TRACKED = """
with start("around") as run:
    with jobgauge.track("around.jg", log_to="wandb"):
        train(run)
    assert (run.step, wandb.run) == (10, run)
with jobgauge.track("inside.jg", log_to="wandb"):
    with start("inside") as run:
        train(run)
with jobgauge.track(log_to="wandb"):
    start("disabled", mode="disabled").finish()
jobgauge.track("unended.jg", log_to="wandb")
train(start("unended"))
1 / 0
"""
ROWS = [{"loss": 1, "accuracy": 2, "_step": 0}, {"loss": 3, "_step": 10}]


def summary(name):
    items = (item for record in records(".", name) for item in record.summary.update)
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


def memory(name):
    items = (item for record in records(".", name) for item in record.stats.item)
    return [json.loads(item.value_json) for item in items if item.key == "jobgauge.memory.usedMB"]


def exit_codes(name):
    return [record.exit.exit_code for record in records(".", name) if record.HasField("exit")]


def test_a_block_logs_to_its_run_however_they_nest():
    Path("job.py").write_text(START + TRACKED)
    done = subprocess.run([sys.executable, "job.py"], capture_output=True, text=True, check=False)
    assert "ZeroDivisionError" in done.stderr
    assert warnings_of(done.stderr) == []
    assert len(list(Path("wandb").glob("offline-run-*"))) == 3
    for name in ("around", "inside", "unended"):
        logged, recorded = summary(name), report(f"{name}.jg")
        assert list(history(".", name)) == ROWS
        peak = recorded["memory"]["peak_bytes"] / MIB
        assert logged["jobgauge/peak_memory_mib"] == pytest.approx(peak, rel=0.03)
        assert max(memory(name)) == pytest.approx(peak, rel=0.03)
        assert logged["jobgauge/outcome"] == recorded["outcome"]["kind"]
        assert logged["jobgauge/advice"].startswith("#SBATCH --mem=")
        (part,) = parts(".", name)
        assert (part.parent / "files" / logged["jobgauge/report"]["path"]).read_text()[:2] == "<!"
    assert "ZeroDivisionError" in summary("unended")["jobgauge/cause"]
    assert [exit_codes(name) for name in ("around", "inside", "unended")] == [[0], [0], [1]]


def test_run_resumes_only_the_run_that_the_job_left_open_when_it_was_killed():
    script = "with start('first') as run: train(run)\n"
    script += "held = train(start('second'))\nos.kill(os.getpid(), 9)"
    done = run_script(START + script, "--log-to", "wandb")
    assert (done.returncode, warnings_of(done.stderr)) == (-9, [])
    assert len(parts(".", "first")) == 1
    assert list(history(".", "first")) == ROWS
    assert summary("first")["jobgauge/outcome"] == "success"

    own, _ = parts(".", "second")
    assert Path("wandb/latest-run").resolve() == own.parent.resolve()
    assert summary("second")["jobgauge/outcome"] == "signal"
    assert "SIGKILL" in summary("second")["jobgauge/cause"]
    assert exit_codes("second")[-1] == 1
    assert [each.run.project for each in records(".", "second") if each.HasField("run")][-1] == "p"
    assert memory("second")


def test_a_recording_is_sent_afterwards_to_a_run_that_is_named():
    done = jobgauge("log", "--to", "wandb", "--run-id", "team/sweep/abc", KEPT / "oom")
    assert (done.returncode, done.stderr) == (0, "")
    (part,) = parts(".", "abc")
    assert done.stdout == f"Sent to wandb's run {part.parent.resolve()}\n"
    (run,) = {(r.run.entity, r.run.project) for r in records(".", "abc") if r.HasField("run")}
    assert run == ("team", "sweep")
    assert summary("abc")["jobgauge/outcome"] == "oom_kill"
    assert max(memory("abc")) == pytest.approx(report(KEPT / "oom")["memory"]["peak_bytes"] / MIB)
    assert list(history(".", "abc")) == []
