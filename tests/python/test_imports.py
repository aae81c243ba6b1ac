"""What the package imports, and when. No module imports itself by way of others."""

import ast
import graphlib
import os
import pkgutil
import re
import subprocess
import sys
import textwrap
from importlib.util import resolve_name
from pathlib import Path

import pytest

from harness import ROOT, report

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


SLOW = {"typing", "logging", "re", "enum", "json", "socket", "signal", "traceback", "importlib"}


def bare(code):
    """Without `site`, whose .pth files may import anything."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build/python")}
    done = subprocess.run(
        [sys.executable, "-S", "-c", textwrap.dedent(code)],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_tracked_block_imports_no_slow_module():
    done = bare("""
        import sys, jobgauge
        print(*sys.modules)
        with jobgauge.track(on_alert=len, labels={"lr": 0.1}) as run, jobgauge.phase("step"):
            assert run.summary()["outcome"]["kind"] == "running"
        print(*sys.modules)
    """)
    imported, tracked = (set(line.split()) for line in done.stdout.splitlines())
    assert {name for name in imported if "jobgauge." in name} == {"jobgauge._native"}
    assert not imported & {"collections", "threading"}
    assert "jobgauge._recorder" in tracked
    assert not tracked & SLOW


def test_warnings_need_no_import():
    done = bare("""
        import os, sys, threading, jobgauge
        called = threading.Event()
        def callback(alert):
            called.set()
            raise KeyError("mine")
        with jobgauge.track(memory_limit="1M", on_alert=callback) as run:
            called.wait()
            sys.meta_path.clear()
            os.kill(run._recorder._recorder_pid, 9)
            while run._recorder.is_running:
                run._recorder.sample_now()
    """)
    assert "A callback raised" in done.stderr
    assert "KeyError: 'mine'" in done.stderr
    assert "recorder has died" in done.stderr


def test_an_exception_is_recorded_though_nothing_can_be_imported():
    bare("""
        import sys, jobgauge
        def load():
            raise KeyError("mine")
        try:
            with jobgauge.track("job.jg"):
                sys.meta_path.clear()
                load()
        except KeyError:
            pass
    """)
    outcome = report("job.jg")["outcome"]
    assert (outcome["exception"], outcome["where"]["function"]) == ("KeyError", "load")
    assert outcome["traceback"].endswith("line 4, in load\nKeyError: 'mine'\n")


def test_dir_lists_the_api_without_importing_it():
    listed = bare("""
        import sys, jobgauge
        print(*dir(jobgauge))
        assert [name for name in sys.modules if "jobgauge." in name] == ["jobgauge._native"]
        jobgauge.track, jobgauge.memory
        print(*dir(jobgauge))
    """).stdout.splitlines()
    assert listed[0] == listed[1]
    modules = {each.name for each in pkgutil.iter_modules([str(SOURCE / "jobgauge")])}
    public = {name for name in modules if name[0] != "_"} - {"snakemake"}
    names = {name for name in listed[0].split() if not name.startswith("__")}
    assert names == public | {"Recording", "Run", "gauge", "load", "phase", "track"}


def test_looking_at_the_package_imports_no_framework():
    frameworks = ("torch", "transformers", "lightning", "pytorch_lightning", "wandb", "IPython")
    for name in frameworks:
        Path(f"{name}.py").write_text(f"raise SystemExit('{name} was imported')")
    done = bare("""
        import inspect, pydoc, rlcompleter, jobgauge
        assert all(hasattr(jobgauge, name) for name in dir(jobgauge))
        assert not hasattr(jobgauge, "nothing")
        assert dict(inspect.getmembers(jobgauge))["lightning"].__name__ == "jobgauge.lightning"
        assert "jobgauge.track(" in rlcompleter.Completer(globals()).attr_matches("jobgauge.")
        pydoc.help(jobgauge)
    """)
    assert "track(output" in done.stdout
