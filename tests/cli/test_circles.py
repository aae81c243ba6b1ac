"""No modules of src/ depend on each other in a circle. A module is X.c with X.h."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

from harness import JOBGAUGE, ROOT

SOURCES = ROOT / "src"


def module_of(path):
    return str(path.relative_to(SOURCES).with_suffix(""))


def includes():
    """Yields (module, the module that it uses, why)."""
    for path in sorted(SOURCES.rglob("*.[ch]")):
        for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            yield module_of(path), header.removesuffix(".h"), f"includes {header}"


def objects():
    """Each module's object. The build's own list has none of a source that has been moved."""
    found = {}
    for entry in json.loads((Path(JOBGAUGE).parent / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        built = Path(entry["directory"], re.search(r" -o (\S+)", entry["command"])[1])
        if source.is_relative_to(SOURCES) and built.exists():
            found[module_of(source)] = built
    return found


def calls():
    """The same for the functions and variables that a module takes from another."""
    defined_in, used = defaultdict(list), []
    for module, built in objects().items():
        listing = subprocess.check_output(["nm", "--extern-only", "-P", built], text=True)
        for symbol, kind, *_ in map(str.split, listing.splitlines()):
            if kind == "U":
                used.append((module, symbol))
            else:
                defined_in[symbol].append(module)
    for module, symbol in used:
        for owner in defined_in[symbol]:
            yield module, owner, f"uses {symbol}"


def circles(dependencies):
    """For each module that is in a circle, a shortest one, as a sentence."""
    uses = defaultdict(dict)
    for module, other, why in dependencies:
        if module != other:
            uses[module].setdefault(other, why)
    found = {}
    for start in sorted(uses):
        paths, reached = [[start]], set()
        for path in paths:
            if start in uses[path[-1]]:
                steps = zip(path, [*path[1:], start], strict=True)
                found.setdefault(frozenset(path), "; ".join(f"{a} {uses[a][b]}" for a, b in steps))
                break
            paths += [[*path, other] for other in uses[path[-1]] if other not in reached]
            reached.update(uses[path[-1]])
    return sorted(found.values())


def test_a_circle_is_found_and_a_diamond_is_not():
    diamond = [(a, b, f"uses {b}") for a, b in ["ab", "ac", "bd", "cd", "dd"]]
    assert circles(diamond) == []
    assert circles([*diamond[1:], ("d", "a", "uses a")]) == ["a uses c; c uses d; d uses a"]


def test_no_modules_depend_on_each_other_in_a_circle():
    assert set(objects()) == {module_of(path) for path in SOURCES.rglob("*.c")}, "build first"
    found = circles([*includes(), *calls()])
    assert not found, "\n".join(found)
