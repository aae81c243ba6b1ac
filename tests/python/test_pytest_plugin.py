"""Runs pytest with the plugin. The larger suites are in plugin_suites."""

import os
import re
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import JOBGAUGE, MIB, ROOT, jobgauge, report, state_of, wait_until

SUITES = Path(__file__).with_name("plugin_suites")
SIZE = 48 * MIB


def run(*arguments, suite=None, wrapper=()):
    """Returns what it printed, and by each test's name the verdict, its text and the properties."""
    shutil.copytree(SUITES, "suite", dirs_exist_ok=True)
    Path("suite/pytest.ini").touch()
    if suite:
        prelude = "import os, sys, pytest\nfrom scenes import *\n"
        Path("suite/test_it.py").write_text(prelude + textwrap.dedent(suite))
    before = set(os.listdir("suite"))
    program, *words = (*wrapper, sys.executable, "-B", "-m", "pytest", "-q", "--strict-markers")
    words += ["-ppytest_jobgauge", "-pno:cacheprovider", "--basetemp=../temporary"]
    variables = {key: value for key, value in os.environ.items() if "PYTEST" not in key}
    variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "100"}
    done = jobgauge(
        *words,
        "--junitxml=../all.xml",
        *arguments,
        program=program,
        cwd="suite",
        env=variables,
        input="",
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    assert set(os.listdir("suite")) == before
    results = {}
    for case in ElementTree.parse("all.xml").iter("testcase"):
        verdict = next((each for each in case if each.tag != "properties"), None)
        words = ("passed", "") if verdict is None else (verdict.tag, verdict.get("message"))
        figures = {each.get("name"): float(each.get("value")) for each in case.iter("property")}
        results[case.get("name")] = (*words, figures)
    return done.stdout, results


def verdicts(results):
    return {name: result[0] for name, result in results.items()}


def test_every_way_to_add_memory_fails_with_its_size():
    shown, results = run("guilty.py")
    assert len(results) == 18
    for name, (verdict, text, figures) in results.items():
        size = 2 * SIZE if name == "test_the_highest" else SIZE
        assert verdict == "failure", name
        assert re.match(r"Failed: added [\d.]+ MiB, over max_memory of 24.0 MiB by", text), name
        assert size - 2 * MIB < figures["jobgauge_added_bytes"] < 1.8 * size, name
    assert "= jobgauge =" not in shown


def test_no_innocent_test_fails(monkeypatch):
    with tempfile.NamedTemporaryFile(dir=ROOT / "build") as file:  # /tmp may be in memory
        file.truncate(2 * SIZE)
        monkeypatch.setenv("FILE_ON_DISK", file.name)
        shown, results = run("innocent.py", "-ppytester")
    assert list(verdicts(results).values()) == ["passed"] * 12, shown


# Samples may miss any one allocation, so it is repeated until they have named a line.
GROWING = """
    @pytest.mark.max_memory("1M")
    @pytest.mark.parametrize("turn", range(1000))
    def test_growing(turn):
        data = b"x" * (2 * SIZE)  # line 7
        until_read()
"""
UNTIL_NAMED = """
def pytest_runtest_makereport(item, call):
    if call.excinfo and " MiB at " in str(call.excinfo.value):
        item.session.shouldfail = "named"
"""


@pytest.mark.parametrize("yama_scope", [0, 2])
def test_the_failure_and_the_heaviest_name_the_line(yama_scope, monkeypatch):
    setting = Path("root/proc/sys/kernel/yama/ptrace_scope")
    setting.parent.mkdir(parents=True)
    setting.write_text(f"{yama_scope}\n")
    monkeypatch.setenv("JOBGAUGE_SYSROOT", os.path.abspath("root"))
    Path("suite").mkdir()
    Path("suite/conftest.py").write_text(UNTIL_NAMED)
    shown, _ = run("--jobgauge", suite=GROWING)
    failures, heaviest = shown.split("heaviest tests")
    assert re.search(r"\n  [\d.]+ MiB at test_it.py:7 in test_growing\n", failures)
    assert re.match(r".*\n +9\d\.\d MiB  test_it.py::test_growing", heaviest)


def test_markers_as_people_write_them():
    _, results = run(
        suite="""
        mark = pytest.mark.max_memory
        GOOD = [mark(2**20), mark(1048576.0), mark(" 1 mb "), mark("1MiB"), mark(limit="1024k")]
        BAD = [mark, mark("lots"), mark(-1), mark(None), mark(True), mark("1G", "2G"),
               mark(size="1G"), mark(float("nan")), mark(""), mark("1\\0")]
        def each(marks):
            cases = [pytest.param(n, marks=one) for n, one in enumerate(marks)]
            return pytest.mark.parametrize("n", cases)
        kept = []
        def keep():
            kept.append(b"x" * (4 * MIB))

        @each(GOOD)
        def test_good(n): keep()
        @each(BAD)
        def test_bad(n): pass
        def test_unmarked(): keep()

        @mark("1M")
        class TestClass:
            def test_inherited(self): keep()
            @mark("1G")
            def test_overridden(self): keep()
            def test_own_failure(self): keep(); assert "own" == "failure"
            def test_skipping(self): keep(); pytest.skip()
            @pytest.mark.skip
            def test_skipped(self): pass
            @pytest.mark.xfail(strict=True)
            def test_expected(self): keep()
        """
    )
    for n in range(5):
        assert "over max_memory of 1.00 MiB" in results.pop(f"test_good[{n}]")[1]
    assert "'lots' is not a size: write 512M" in results["test_bad[1]"][1]
    for n in range(10):
        assert f"max_memory of test_it.py::test_bad[{n}]: " in results.pop(f"test_bad[{n}]")[1]
    assert "'own' == 'failure'" in results["test_own_failure"][1]
    assert results["test_unmarked"][2] == {}
    assert verdicts(results) == {
        "test_unmarked": "passed",
        "test_inherited": "failure",
        "test_overridden": "passed",
        "test_own_failure": "failure",
        "test_skipping": "skipped",
        "test_skipped": "skipped",
        "test_expected": "skipped",
    }


def test_the_most_specific_marker_wins():
    run(
        suite="""
        mark = pytest.mark.max_memory
        pytestmark = mark("1M")
        kept = []
        class Tests:
            def test_it(self): kept.append(b"x" * (8 * MIB))
            @pytest.mark.parametrize("n", [0, pytest.param(1, marks=mark("6M"))])
            @mark("5M")
            def test_own(self, n): kept.append(b"x" * (8 * MIB))
        @mark("3M")
        class TestBase(Tests): pass
        @mark("2M")
        class TestLower(TestBase): pass
        class TestHigher(TestBase): pytestmark = mark("4M")
        @pytest.mark.filterwarnings("default")
        class TestHeir(TestHigher): pass
        """
    )
    cases = ElementTree.parse("all.xml").iter("failure")
    limits = [int(re.search(r"max_memory of (\d)", each.get("message"))[1]) for each in cases]
    assert limits == [limit for of_class in (1, 3, 2, 4, 4) for limit in (of_class, 5, 6)]


@pytest.mark.parametrize(("action", "status"), [("error", 1), ("always", 0)])
def test_finalizers_of_an_earlier_test_are_reported_but_blame_no_test(action, status):
    Path("test_it.py").write_text(
        textwrap.dedent("""
        import gc, pytest
        def test_sloppy():
            gc.collect()  # so that Python's own next collection is far off
            cycle = [open(__file__)]
            cycle.append(cycle)
        @pytest.mark.max_memory("1G")
        def test_innocent(): pass
        """)
    )
    words = ["-m", "pytest", "-q", "-ppytest_jobgauge", f"-W{action}", "test_it.py"]
    variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    done = jobgauge(*words, program=sys.executable, env=variables)
    assert (done.returncode, "2 passed" in done.stdout) == (status, True), done.stdout
    assert "unclosed file" in done.stdout + done.stderr
    assert "test_innocent" not in done.stdout + done.stderr


def test_a_worker_counts_for_the_test_that_starts_it():
    _, results = run(
        suite="""
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        pytestmark = [pytest.mark.max_memory(LIMIT), pytest.mark.parametrize("turn", [0, 1])]
        FORK = multiprocessing.get_context("fork")
        kept = []
        def keep(): kept.append(b"x" * SIZE)
        def executor():
            with ProcessPoolExecutor(1, FORK) as pool: yield pool
        own, lazy = pytest.fixture(executor, name="own"), pytest.fixture(
            executor, name="lazy", scope="module")
        @pytest.fixture(scope="module")
        def started():
            with FORK.Pool(1) as pool: yield pool
        def test_own(own, turn): own.submit(keep).result()
        def test_lazy(lazy, turn): lazy.submit(keep).result()
        def test_started(started, turn): started.apply(keep)
        """
    )
    failed = [name for name, verdict in verdicts(results).items() if verdict != "passed"]
    assert (len(results), failed) == (6, ["test_own[0]", "test_own[1]", "test_lazy[0]"])


def test_the_table_has_every_test_and_its_children_s_time():
    option = "disable_test_id_escaping_and_forfeit_all_rights_to_community_support=true"
    shown, results = run(
        "--jobgauge",
        f"-o{option}",
        suite="""
        import subprocess
        CODE = "import time\\ninput()\\nwhile time.process_time() < 0.3: pass"
        BURN = [sys.executable, "-Sc", CODE]
        LONG = pytest.param(0, id="long" * 100)
        left = []
        def test_leaving(): left.append(subprocess.Popen(BURN, stdin=subprocess.PIPE))
        def test_beside_it(): left[0].communicate(b"\\n")
        def test_child(): subprocess.run(BURN, input=b"\\n")
        @pytest.mark.parametrize("name", ["\\x1b[2J\\r", LONG, *range(1100)])
        def test_many(name): pass
        """,
    )
    rows = re.findall(r"^ +[\d.]+ \w*B +[\d.]+ MiB( +[\d.]+ [um]?s){2}  test_it.py::", shown, re.M)
    assert len(rows) == len(results) == 1105
    assert "test_many[\\x1b[2J\\r]\n" in shown
    assert f"test_many[{'long' * 100}]\n" in shown
    assert 0.27 < results["test_child"][2]["jobgauge_cpu_seconds"] < 0.4
    assert results["test_beside_it"][2]["jobgauge_cpu_seconds"] < 0.1


def test_workers_of_xdist_are_apart_and_may_crash():
    shown, results = run(
        *("-pxdist", "-n2", "--dist=loadgroup", "--jobgauge"),
        suite="""
        def until(name):
            while not os.path.exists(f"../{name}"):
                time.sleep(0.01)
        pytestmark = pytest.mark.max_memory(LIMIT)

        @pytest.mark.xdist_group("a")
        def test_heavy():
            until("began")
            import subprocess
            subprocess.check_output(["setsid", "--fork", sys.executable, "-S", "scenes.py"])
            Path("../ended").touch()
        @pytest.mark.xdist_group("b")
        def test_neighbour():
            Path("../began").touch()
            until("ended")
        @pytest.mark.xdist_group("c")
        def test_crash():
            until("ended")
            if not os.path.exists("../crashed"):
                Path("../crashed").touch()
                os._exit(1)
        """,
    )
    assert (results["test_heavy"][0], results["test_neighbour"][0]) == ("failure", "passed")
    assert "crashed while running 'test_it.py::test_crash" in shown
    assert re.search(r"\n +[45]\d\.\d MiB .* test_it.py::test_heavy", shown)
    assert re.search(r"\n +\d.*B .* test_it.py::test_neighbour", shown)


def test_a_lost_recorder_fails_a_marked_test_and_is_replaced():
    shown, results = run(
        *("--jobgauge", "-s", "-pno:faulthandler"),
        suite="""
        import select
        marked = pytest.mark.max_memory(LIMIT)
        def kill(pid):
            watched = os.pidfd_open(pid)
            os.kill(pid, 9)
            select.select([watched], [], [])
        @marked
        def test_killing(): kill(recorder_pid())
        def test_unmarked(): kill(recorder_pid())
        @pytest.fixture
        def afterwards():
            yield
            kill(recorder_pid())
        @marked
        def test_killing_later(afterwards): pass
        @marked
        def test_next(): hold()
        @marked
        def test_closing():
            os.closerange(3, 1 << 16)
            Path("../recorder").write_text(str(recorder_pid()))
        @marked
        def test_closing_and_growing():
            os.closerange(3, 1 << 16)
            hold()
        """,
    )
    assert "could not be checked: jobgauge's recorder has died" in results["test_killing"][1]
    assert "2 tests were not measured: jobgauge's recorder has died" in shown
    for name in ("test_unmarked", "test_killing_later", "test_closing"):
        assert results[name][0] == "passed"
    for name in ("test_next", "test_closing_and_growing"):
        assert "over max_memory" in results[name][1]
    pid = Path("recorder").read_text()
    wait_until(lambda: not os.path.exists(f"/proc/{pid}") or state_of(pid) == "Z")


def test_a_recorder_that_cannot_start_fails_a_test_that_a_fixture_marked():
    _, results = run(
        suite="""
        import jobgauge._command
        jobgauge._command.PATH = "/missing"
        @pytest.fixture
        def limited(request): request.applymarker(pytest.mark.max_memory("1G"))
        def test_it(limited): pass
        """
    )
    assert re.search("not be checked: .* did not start .*No such file", results["test_it"][1])


def test_under_run_both_measure():
    suite = "@pytest.mark.max_memory(LIMIT)\ndef test_it(): hold()"
    _, results = run(suite=suite, wrapper=[JOBGAUGE, "run", "-o", "../job.jg", "--"])
    assert "over max_memory" in results["test_it"][1]
    summary = report("job.jg")
    assert SIZE < summary["memory"]["peak_bytes"] < 2 * SIZE
    assert summary["phases"] == []


def test_unused_it_imports_nothing():
    _, results = run(
        suite="""
        def test_it():
            assert [name for name in sys.modules if "jobgauge" in name] == ["pytest_jobgauge"]
            assert not [name for name in os.environ if name.startswith("JOBGAUGE")]
        """
    )
    assert results == {"test_it": ("passed", "", {})}
