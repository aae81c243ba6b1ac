"""Verdicts on jobs whose shape depends on the clock or on the machine's load.

`make test` judges recordings that such jobs once made. `make soak` runs the jobs anew, and with
RECORD=1 keeps the recordings of each test that passes.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import spec
from collecting import ALLOCATION
from harness import ROOT

KEPT = ROOT / "tests/data/replayed"
STACKS = 27
ANYWHERE = {"host": b"node", "boot_id": b"0" * 32, "cgroup": b"/", "user": b"user"}


def with_plain_paths(definitions):
    body = spec.unsigned(definitions.unsigned())
    while definitions.more():
        body += spec.unsigned(first := definitions.unsigned())
        if first:
            body += b"".join(spec.unsigned(definitions.unsigned()) for _ in range(3))
        else:
            name = definitions.string().replace(bytes(ROOT), b".")
            body += spec.string(re.sub(rb"^/.*(?=/lib/python3)", b"/usr", name))
    return body


def without_this_machine(data):
    kept = spec.HEADER
    for kind, payload, _ in spec.records(data):
        body = payload.getvalue()
        if kind in (spec.START, ALLOCATION):
            fields = {name: ANYWHERE.get(name, value) for name, value in payload.fields().items()}
            if command := fields.get("command"):
                command = command.replace(os.fsencode(sys.executable), b"python")
                fields["command"] = command.replace(bytes(ROOT), b".")
            body = spec.fields(**fields)
        elif kind == STACKS:
            body = with_plain_paths(payload)
        kept += spec.record(kind, body)
    return kept


@pytest.fixture(params=["replayed", pytest.param("live", marks=pytest.mark.soak)])
def recorded(request):
    """`recorded(run)` leaves in the current folder the recordings that `run()` makes there."""
    kept = KEPT / request.node.originalname.removeprefix("test_")
    if request.param == "replayed":
        yield lambda _: shutil.copytree(
            kept, ".", dirs_exist_ok=True, copy_function=shutil.copyfile
        )
        return

    made, failures = {}, request.session.testsfailed

    def record(run):
        run()
        made.update((path, path.read_bytes()) for path in Path().rglob("*.jg"))

    yield record
    if os.environ.get("RECORD") and request.session.testsfailed == failures:
        shutil.rmtree(kept, ignore_errors=True)
        for path, data in made.items():
            (kept / path).parent.mkdir(parents=True, exist_ok=True)
            (kept / path).write_bytes(without_this_machine(data))
