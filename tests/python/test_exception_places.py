"""An exception names the user's last frame, from its frames or from an older recording's text."""

import textwrap
from pathlib import Path

import pytest

from harness import jobgauge, report
from jobs import recorded, script
from places import line_of, raised_at
from pythons import each_version, python_of

# Release 1.0 sent only the traceback's text.
WITHOUT_FRAMES = "import jobgauge._frames; jobgauge._frames.describe = lambda *errors: ''\n"
POOL = """
    import concurrent.futures, json, multiprocessing
    def parse(text):
        return json.loads(text)  # here
    context = multiprocessing.get_context("fork")
"""
JOBS = {
    "in a library": """
        import json
        def parse():
            json.loads("{")  # here
        parse()
    """,
    "the last of a chain": """
        def fail():
            raise KeyError("same")
        def parse():
            try:
                fail()
            except KeyError:
                raise KeyError("same")  # here
        parse()
    """,
    "the cause that ran out of memory": """
        def parse():
            bytearray(1 << 50)  # here
        try:
            parse()
        except MemoryError as error:
            raise RuntimeError("loading failed") from error
    """,
    "a member of a group": """
        def parse():
            bytearray(1 << 50)  # here
        errors = []
        for call in (lambda: 1 / 0, parse, lambda: bytearray(1 << 50)):
            try:
                call()
            except Exception as error:
                errors.append(error)
        raise ExceptionGroup("three", errors)
    """,
    "a group": """
        def parse():
            try:
                1 / 0
            except Exception as error:
                caught = error
            raise ExceptionGroup("one", [caught])  # here
        parse()
    """,
    "a message that quotes a traceback": r"""
        QUOTE = 'bad\nTraceback (most recent call last):\n  File "x.py", line 9, in y\n'
        def parse():
            raise ValueError(QUOTE + "ValueError: bad")  # here
        parse()
    """,
    "a source line like a frame": """
        def parse(File=0):
            int('''  # here
        File "x.py", line 9, in y
            ''')
        parse()
    """,
    "a long message": r"""
        def parse():
            raise ValueError('\n  File "x.py", line 9, in y\nValueError' * 5000)  # here
        parse()
    """,
    "deep recursion": """
        def ping(depth):
            return pong(depth - 1) if depth else parse()
        def pong(depth):
            return ping(depth)
        def parse():
            raise ValueError  # here
        ping(400)
    """,
    "a name like a secret's": """
        import json
        def password():
            parse()
        def parse():
            json.loads("{")  # here
        password()
    """,
    "text that is no Python": """
        import ast
        def parse():
            ast.parse("1 +")  # here
        parse()
    """,
    "an executor's worker": POOL
    + """
    with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
        pool.submit(parse, "{").result()
    """,
    "a pool's worker": POOL
    + """
    with context.Pool(1) as pool:
        pool.map(parse, ["{"])
    """,
    "a worker without code of the user's": """
        import json, multiprocessing
        def parse():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                pool.map(json.loads, ["{"])  # here
        parse()
    """,
}
DEEP_IN_A_LIBRARY = """
    import copy
    def parse(nested):
        copy.deepcopy(nested)  # here
    def ping(depth):
        return pong(depth - 1) if depth else parse(nested)
    def pong(depth):
        return ping(depth)
    nested = []
    for _ in range(2000):
        nested = [nested]
    ping(100)
"""


def place_of(code, has_frames=True):
    code = ("" if has_frames else WITHOUT_FRAMES) + textwrap.dedent(code)
    return raised_at(recorded(code, "--python")[0]["outcome"])


@pytest.mark.parametrize("has_frames", [True, False], ids=["frames", "text"])
@pytest.mark.parametrize("name", JOBS)
def test_the_users_last_frame_is_named(name, has_frames):
    assert place_of(JOBS[name], has_frames) == f"job.py:{line_of('here')} in parse"


@pytest.mark.parametrize("has_frames", [True, False], ids=["frames", "text"])
def test_a_syntax_error_is_where_the_file_has_it(has_frames):
    Path("broken.py").write_text("one = 1\ntwo = = 2\n")
    assert place_of("import broken", has_frames) == "broken.py:2"


def test_a_childs_exception_that_the_job_outlived_is_not_its_cause():
    code = """
        import subprocess, sys, time
        subprocess.run([sys.executable, "-c", "import not_installed"])
        time.sleep(2.5)
        sys.exit(3)
    """
    outcome = recorded(code, "--python")[0]["outcome"]
    assert (outcome["exit_code"], outcome["exception"], outcome["where"]) == (3, None, None)


def test_the_users_last_frame_is_kept_from_the_middle_of_a_deep_stack():
    assert place_of(DEEP_IN_A_LIBRARY) == f"job.py:{line_of('here')} in parse"


def test_no_outer_frame_stands_in_for_one_that_an_older_recording_lost():
    assert place_of(DEEP_IN_A_LIBRARY, has_frames=False).startswith("copy.py:")


def test_a_cause_that_a_library_caught_has_the_users_frames_around_it():
    Path("site-packages").mkdir()
    Path("site-packages/loader.py").write_text(
        "def load():\n try: bytearray(1 << 50)\n except MemoryError: raise OSError('no luck')"
    )
    code = """
        sys.path.append(os.path.abspath("site-packages"))
        import loader
        loader.load()  # here
    """
    assert place_of(code) == f"job.py:{line_of('here')}"


@each_version
def test_every_interpreter_reports_its_exception(build, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    script(JOBS["the cause that ran out of memory"])
    jobgauge("run", "--python", "--", python_of(build), "job.py")
    outcome = report()["outcome"]
    assert outcome["kind"] == "memory_error"
    assert raised_at(outcome) == f"job.py:{line_of('here')} in parse"
