"""The folders depend one way, as docs/architecture.md says, and views draw from the job's model."""

import functools
import re

from harness import ROOT

SOURCES = ROOT / "src"
FILES = sorted(str(path.relative_to(SOURCES)) for path in SOURCES.rglob("*.[ch]"))
CHARTS = (
    "views/text/sparkline.c",
    "views/page/data.c",
    "top/snapshot/charts.c",
    "top/follow/source.c",
)
EXPORTS = ("views/export/", "push/remote/")


def allowed():
    """For each folder in the table, those that it may use."""
    uses = {}
    table = (ROOT / "docs/architecture.md").read_text().partition("| Folder of")[2]
    for folders, direct in re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", table.split("\n\n")[0], re.M):
        below = set().union(*(uses[name] for name in re.findall(r"`([\w/]+)`", direct)))
        uses |= {name: below | {name} for name in re.findall(r"`([\w/]+)`", folders)}
    return uses


def folder_of(file, folders):
    return max((folder for folder in folders if file.startswith(f"{folder}/")), key=len)


@functools.cache
def included_by(file):
    return re.findall(r'^#include "(.+/.+)"', (SOURCES / file).read_text(), re.MULTILINE)


@functools.cache
def sees_a_digest(file):
    return file.startswith("analysis/digest/") or any(map(sees_a_digest, included_by(file)))


def test_the_table_has_every_folder():
    folders = {
        path for parent in ("", "analysis", "views") for path in (SOURCES / parent).iterdir()
    }
    names = {str(path.relative_to(SOURCES)) for path in folders if path.is_dir()}
    assert set(allowed()) == names - {"analysis"}


def test_each_folder_includes_only_those_below_it():
    uses = allowed()
    for file in FILES:
        for header in included_by(file):
            assert folder_of(header, uses) in uses[folder_of(file, uses)], f"{file} has {header}"


def test_only_charts_and_exports_include_a_digest():
    """Also through another header."""
    outside = [file for file in FILES if not file.startswith(("analysis/", *EXPORTS))]
    seeing = {file for file in outside if sees_a_digest(file)}
    assert seeing == set(CHARTS)
