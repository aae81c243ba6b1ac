"""Pastes the advice into real scripts, and submits them again. RECORD=1 keeps the recordings."""

import os

import pasted
import pytest
from batch_scripts import SCRIPTS

from harness import ROOT

FOLDERS = {False: ROOT / "build/guest-pasted", True: ROOT / "build/guest-pasted-threads"}


@pytest.fixture(scope="module", autouse=True)
def played(request):
    failures = request.session.testsfailed
    for hyperthreads, folder in FOLDERS.items():
        pasted.play(folder, hyperthreads)
    yield
    if os.environ.get("RECORD") and request.session.testsfailed == failures:
        pasted.keep(*FOLDERS.values())


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_job_is_accepted_and_finishes(name):
    line, excess = pasted.check(name, FOLDERS[SCRIPTS[name].hyperthreads] / name)
    print(f"\n{name}: {line} gave {excess:.2f} times its need", end=" ")
