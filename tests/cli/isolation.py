"""Keeps the machine's surroundings, and other tests, from a test."""

import os

import pytest

from harness import ROOT

HEEDED = ("JOBGAUGE_", "SLURM_", "KUBERNETES_", "PBS_", "LSB_", "FLUX_", "_CONDOR_", "NO_COLOR")


def clear_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith(HEEDED) or "VISIBLE_DEVICES" in name:
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(ROOT / "build/test-cache"))


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    """For a conftest.py to import. Interpreters that a test starts get the built package."""
    clear_environment(monkeypatch)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"))
    monkeypatch.chdir(tmp_path)
