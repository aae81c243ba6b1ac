"""Recordings of many samples: their figures, and progress on the terminal."""

import os
import subprocess
import time
from pathlib import Path

import pytest

import spec
from harness import JOBGAUGE, MIB, ROOT, Terminal, report

WEEK = str(ROOT / "build/bench/week")


def test_a_slow_read_shows_its_progress_and_wipes_it():
    subprocess.run([WEEK, "long.jg", "600"], check=True)
    assert "Reading" not in Terminal([JOBGAUGE, "report", "long.jg"]).finish()
    os.mkfifo("slow")
    terminal = Terminal(["sh", "-c", f"{JOBGAUGE} export long.jg > slow"])
    with open("slow", "rb") as pipe:
        pipe.read(1)
        time.sleep(1.1)
        assert len(pipe.read()) > MIB
    shown = terminal.finish()
    assert shown.startswith("\rReading: ")
    assert shown.endswith("%\x1b[K\r\x1b[K")


def test_a_long_recording_gives_the_figures_of_its_samples():
    subprocess.run([WEEK, "long.jg", "1500"], check=True)
    samples = [values for _, values in spec.read(Path("long.jg").read_bytes()).samples]
    summary = report("long.jg")
    memory = [values["tree", "memory"] for values in samples]
    assert summary["memory"]["peak_bytes"] == max(memory)
    assert summary["memory"]["mean_bytes"] == pytest.approx(sum(memory[1:]) / 1499, rel=1e-9)
    assert summary["cpu"]["seconds"] == pytest.approx(samples[-1]["tree", "cpu_time"])
    busy = sum(values["gpu7", "gpu_job_util"] for values in samples[1:]) / 1499
    assert summary["gpus"][7]["mean_util_percent"] == pytest.approx(100 * busy, rel=1e-6)
