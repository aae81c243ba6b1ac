"""`%%jobgauge` in notebooks that a real kernel executes, and in IPython's terminal."""

import os
import re
import sys
from pathlib import Path

import nbclient
import nbformat
import pexpect
import pytest

from harness import ROOT, report, wait_until
from isolation import clear_environment
from jobgauge._notebook import _brief, _faults
from scenarios import h200, install

# `climb` goes on until the recorder has seen its line, however busy the machine is.
DEFINITIONS = """

import asyncio, os, signal, sys, time, jobgauge
!true \\
    joined
def is_seen():
    peak = jobgauge.load(os.environ["JOBGAUGE_RECORDING"]).summary()["code"]["peak"]
    return peak and peak["added_bytes"] > 60 << 20
def climb(kept):
    while len(kept) < 400 and not is_seen():
        kept.append(b"x" * (4 << 20))  # <b>\x1b[2J
        time.sleep(0.02)
def recorder():
    return jobgauge._recorder._started[-1]
def send(name):
    os.kill(recorder()._recorder_pid, getattr(signal, f"SIG{name}"))
earlier_peak = len(b"x" * (400 << 20))
"""
CLIMBING = "In[2] line 11 in climb"
CHILD = "x = b'x' * (150 << 20); import time; all(iter(lambda: time.process_time() < 0.4, False))"
SCENES = {
    "load": "%load_ext jobgauge",
    "define": DEFINITIONS,
    "earlier function": "%%jobgauge\n\nkept = []\nclimb(kept)",
    "free": "%%jobgauge  # a comment\ndel kept",
    "own line": "\n%%jobgauge\nkept = []\nwhile not is_seen():\n"
    "    kept.append(b'x' * (4 << 20))\n    time.sleep(0.02)\ndel kept",
    "value": "%%jobgauge\nx = 20\nx + 1",
    "quiet": "%%jobgauge\nx + 2;",
    "spike": "%%jobgauge\nspike = b'x' * (200 << 20)\nrecorder().sample_now()\ndel spike",
    "unseen spike": "%%jobgauge\nsend('STOP')\nlen(b'x' * (200 << 20))\nsend('CONT')",
    "no recorder": "%%jobgauge\nsend('KILL')\nx",
    "child": f'%%jobgauge\n%env CHILD={CHILD}\n!{{sys.executable}} -c "$$CHILD"',
    "await": "%%jobgauge\nawait asyncio.sleep(0.1, 'slept')",
    "cell magic": "%%jobgauge\n%%capture caught\nprint('hidden')\nclimb([])",
    "exception": "%%jobgauge\ndef divide():\n    1 / 0\ndivide()\nx = 0",
    "no memory": "%%jobgauge # a\\1 'b'\nbytearray(1 << 50)",
    "syntax": "%%jobgauge\nx = = 1",
    "interrupt": "%%jobgauge\nsignal.raise_signal(signal.SIGINT)\nx = 0",
    "line": "def twice(n):\n    found = %jobgauge f'{n * 2}'\n    return found\ntwice(x)",
    "line's place": "%jobgauge y = x;\n%jobgauge climb([]);",
    "line's exception": "%jobgauge divide()",
    "line's await": "%jobgauge await asyncio.sleep(0)",
    "no statement": "%jobgauge --page",
    "called": "get_ipython().run_cell_magic('jobgauge', '', 'z = y\\nz + 3')",
    "name": "name = 'my cell'",
    "output": "%%jobgauge -o {name}.jg\npass",
    "page": "%%jobgauge --page --output='my cell.jg'\nwith jobgauge.phase('<i>'):\n    pass",
    "unknown option": "%%jobgauge --pages\nx = 0",
    "no file": "%%jobgauge -o\nx = 0",
    "code as option": "%%jobgauge x = 0\nx = 0",
    "no recording": "%%jobgauge -o mine.py\nx = 0",
    "cannot store": "%%jobgauge -o /proc/nowhere/cell.jg\nx",
    "reload": "%reload_ext jobgauge",
    "reloaded": "%%jobgauge\nx",
    "print": "print(jobgauge.load('my cell.jg'))",
    "unload": "%unload_ext jobgauge",
    "unloaded": "%%jobgauge\nx",
}


def isolate(monkeypatch, folder):
    for name in ("IPYTHONDIR", "XDG_CACHE_HOME", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def notebook(*sources):
    return nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def values(cell):
    return [
        each.data["text/plain"] for each in cell.outputs if each.output_type == "execute_result"
    ]


def traceback(cell):
    (error,) = (output for output in cell.outputs if output.output_type == "error")
    return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))


def mib(cell, word):
    return float(re.search(rf"([\d.]+) MiB {word}", printed(cell))[1])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("notebook")


@pytest.fixture(scope="module")
def cells(home):
    with pytest.MonkeyPatch.context() as monkeypatch:
        clear_environment(monkeypatch)
        isolate(monkeypatch, home)
        monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"))
        (home / "work").mkdir()
        (home / "work/mine.py").write_text("mine")
        monkeypatch.chdir(home / "work")
        done = nbclient.execute(notebook(*SCENES.values()), allow_errors=True)
    return dict(zip(SCENES, done.cells, strict=True))


def test_the_peak_line_is_in_the_notebooks_terms(cells):
    text = printed(cells["earlier function"])
    assert f"  Peak at  {CLIMBING}, called from In[3] line 4, grew by " in text
    assert '  kept.append(b"x" * (4 << 20))  # <b>\\x1b[2J\n' in text
    assert "Peak at  In[5] line 5, grew by" in printed(cells["own line"])
    assert "  kept.append(b'x' * (4 << 20))\n" in printed(cells["own line"])
    assert CLIMBING in printed(cells["cell magic"])
    caller = "In[{}] line 2".format(cells["line's place"].execution_count)
    assert f"{CLIMBING}, called from {caller}" in printed(cells["line's place"])
    assert not any("ipykernel_" in printed(cells[name]) for name in SCENES if name != "print")


def test_what_a_cell_added_kept_and_freed(cells):
    assert mib(cells["earlier function"], "added") >= mib(cells["earlier function"], "kept") > 60
    assert mib(cells["free"], "freed") > 30
    assert mib(cells["spike"], "added") == pytest.approx(200, rel=0.15)
    assert "none kept" in printed(cells["spike"])
    highest = re.findall(r"(?:peak|reached) ([\d.]+) MiB", printed(cells["unseen spike"]))[-1]
    assert float(highest) > 200
    assert "nothing added" in printed(cells["quiet"])


@pytest.mark.parametrize(
    ("faults", "huge", "written", "is_told"),
    [
        (18, 0, 0, False),  # a sleep
        (1460, 0, 3, False),  # `!echo hi`
        (4, 5000, 0, False),  # beside another program
        (25000, 0, 0, True),
        (600, 50, 0, True),
        (600, None, 0, True),
        (18, 0, 96 << 20, True),
    ],
)
def test_a_missed_spike_is_told_only_where_there_is_room(
    cells, home, faults, huge, written, is_told
):
    summary = report(home / "work/my cell.jg")
    summary["memory"] |= {"minor_faults": faults, "major_faults": 0}
    summary["memory"] |= {"peak_bytes": 42 << 20, "possible_peak_bytes": 139 << 20}
    summary["io"]["all_write_bytes"] = written
    room = _faults.most_bytes(summary, 0, huge)
    (line,) = _brief.figures(summary, None, 0, 42 << 20, 42 << 20, room)
    assert line.endswith("may have reached 139 MiB") == is_told


def test_child_processes_count(cells):
    assert mib(cells["child"], "added") > 140
    assert float(re.search(r"CPU +([\d.]+) s", printed(cells["child"]))[1]) >= 0.39


def test_a_cell_behaves_as_without_the_magic(cells):
    shown = {"value": ["21"], "quiet": [], "await": ["'slept'"], "cell magic": []}
    for name, value in (shown | {"reloaded": ["20"], "cannot store": ["20"]}).items():
        assert values(cells[name]) == value
        assert printed(cells[name]).count("The cell finished in ") == 1
    assert values(cells["no recorder"]) == ["20"]
    assert "the cell has no figures" in printed(cells["no recorder"])
    assert "hidden" not in printed(cells["cell magic"])
    assert "Recorded in" not in printed(cells["cannot store"])
    assert "`%%jobgauge` not found" in printed(cells["unloaded"])


def test_failures_keep_their_tracebacks(cells):
    text = traceback(cells["exception"])
    assert re.findall(r"-> (\d)", text) == ["4", "3"]
    assert "_notebook" not in text
    assert " 1 %%jobgauge\n" in text
    assert " 1 %%jobgauge # a\\1 'b'\n" in traceback(cells["no memory"])
    assert "The cell raised ZeroDivisionError after" in printed(cells["exception"])
    assert "The cell ran out of memory after" in printed(cells["no memory"])
    assert "line 2" in traceback(cells["syntax"])
    assert "KeyboardInterrupt" in traceback(cells["interrupt"])
    assert "The cell was interrupted after" in printed(cells["interrupt"])


def test_a_statement(cells):
    assert (values(cells["line"]), values(cells["called"])) == (["'40'"], ["23"])
    assert "The statement finished in" in printed(cells["line"])
    assert not values(cells["line's place"])
    assert "ZeroDivisionError" in traceback(cells["line's exception"])
    assert "The statement raised ZeroDivisionError" in printed(cells["line's exception"])


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        ("unknown option", "unknown option --pages"),
        ("no file", "-o needs a file's name"),
        ("code as option", "'x = 0' is no option"),
        ("no recording", "'mine.py' exists and is no recording"),
        ("no statement", "needs a statement"),
        ("line's await", "Use %%jobgauge"),
    ],
)
def test_wrong_arguments(cells, scene, words):
    assert re.fullmatch(f"UsageError: jobgauge: .*{re.escape(words)}.*\n", printed(cells[scene]))


def test_only_what_was_asked_for_is_kept(cells, home):
    assert sorted(os.listdir(home / "work")) == ["mine.py", "my cell.jg"]
    assert (home / "work/mine.py").read_text() == "mine"
    assert not os.listdir(home / "ipython/jobgauge")
    assert [phase["name"] for phase in report(home / "work/my cell.jg")["phases"]] == [
        "cell",
        "<i>",
    ]
    (page,) = (each.data["text/html"] for each in cells["page"].outputs if "data" in each)
    assert page.startswith("<iframe")
    assert "<i>" not in page
    assert printed(cells["print"]).endswith("\n  Recorded in my cell.jg\n")


def test_the_next_kernel_says_where_one_was_killed_and_an_exception_stops_it(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)
    killing = "%%jobgauge\nclimb(kept := [])\nos.kill(os.getpid(), signal.SIGKILL)"
    with pytest.raises(nbclient.exceptions.DeadKernelError):
        nbclient.execute(notebook(SCENES["load"], DEFINITIONS.replace("400 <<", "1 <<"), killing))
    (recording,) = Path("ipython/jobgauge").glob("*.jg")
    wait_until(lambda: report(recording)["outcome"]["kind"] != "running")

    for name, value in (install([h200(util=90)]) | {"CUDA_VISIBLE_DEVICES": "0"}).items():
        monkeypatch.setenv(name, value)
    again = notebook(SCENES["load"], SCENES["reload"], "%%jobgauge\n1 / 0", "print('went on')")
    with pytest.raises(nbclient.exceptions.CellExecutionError, match="ZeroDivisionError"):
        nbclient.execute(again)
    told, reloaded, failed, last = map(printed, again.cells)
    assert re.match(r"An earlier kernel .* in its cell In\[3\], after", told)
    assert f"Peak at  {CLIMBING}, called from In[3] line 2" in told
    assert report(told.split()[-1])["name"] == "In[3]"
    assert re.search(r"^  GPU 0 .* of 140 GiB", failed, re.MULTILINE)
    assert reloaded == last == ""


def test_in_a_terminal(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)
    Path("start.ipy").write_text(DEFINITIONS.replace("400 <<", "1 <<"))
    words = ["-m", "IPython", "--ext=jobgauge", "--simple-prompt", "--colors=nocolor"]
    with pexpect.spawn(sys.executable, [*words, "-i", "start.ipy"], timeout=200) as terminal:
        for typed, shown in (
            ("%%jobgauge\nx = 6\nawait asyncio.sleep(0, x * 7)\n\n\n", "Out[1]: 42"),
            ("", "The cell finished in"),
            ("%%jobgauge\nkept = []\nclimb(kept)\n\n\n", "called from In[2] line 3"),
            ("%%jobgauge\nprint('x', x * 8); await asyncio.sleep(999)\n\n\n", "x 48"),
            ("\x03", "The cell was interrupted"),
        ):
            terminal.send(typed)
            terminal.expect_exact(shown)
