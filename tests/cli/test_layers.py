"""The folders depend one way, as docs/architecture.md says."""

import re

from harness import ROOT


def allowed():
    uses = {}
    table = (ROOT / "docs/architecture.md").read_text().partition("| Folder of")[2]
    for folders, direct in re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", table, re.MULTILINE):
        below = set().union(*(uses[name] for name in re.findall(r"`(\w+)`", direct)))
        uses |= {name: below | {name} for name in re.findall(r"`(\w+)`", folders)}
    return uses


def test_each_folder_includes_only_those_below_it():
    uses = allowed()
    assert set(uses) == {path.name for path in (ROOT / "src").iterdir()}
    for path in (ROOT / "src").rglob("*.[ch]"):
        included = set(re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE))
        assert included <= uses[path.relative_to(ROOT / "src").parts[0]], path
