"""No module of the package imports itself by way of others, not even inside a function."""

import ast
import graphlib
import re
from importlib.util import resolve_name

import pytest

from harness import ROOT

SOURCE = ROOT / "python"


def imports_of(folder):
    """For each module, those of the package that it imports, or names in a string to load."""
    paths = {
        ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__"): path
        for path in folder.glob("jobgauge/**/*.py*")
        if path.suffix in (".py", ".pyi")
    }
    graph = {}
    for module, path in paths.items():
        package = module if path.stem == "__init__" else module.rpartition(".")[0]
        text = path.read_text()
        found = {package + name for name in re.findall(r"\{__package__\}(\.\w+)", text)}
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                members = (f"{source}.{alias.name}" for alias in node.names)
                found |= {member if member in paths else source for member in members}
        graph[module] = found & paths.keys()
    return graph


def test_the_package_has_no_import_cycle():
    graph = imports_of(SOURCE)
    for path in SOURCE.glob("native/*.c"):
        graph["jobgauge._native"] |= {*re.findall(r'helper\("(jobgauge\.\w+)"', path.read_text())}
    assert "jobgauge._failures" in graph["jobgauge._hooks"]
    assert "jobgauge._decorating" in graph["jobgauge._native"]
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    "way_back",
    [
        "def late():\n    from .. import first",
        "if TYPE_CHECKING:\n    from ..first import Thing",
        "import jobgauge.first",
    ],
)
def test_a_cycle_is_found(tmp_path, way_back):
    (tmp_path / "jobgauge/part").mkdir(parents=True)
    (tmp_path / "jobgauge/first.py").write_text("from .part import second")
    (tmp_path / "jobgauge/part/second.py").write_text(way_back)
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_of(tmp_path)).prepare()
