"""`MemrayWrapper` with the real memray."""

import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import memray
import pytest

from jobgauge.profiling import MemrayWrapper
from jobs import in_new_interpreter


def call(function, loop_testing=False):
    runner, keywords = MemrayWrapper(function, loop_testing, "out").func_args_plus()
    return runner(**keywords)


def captures():
    return sorted(Path("out/profiling/memray").iterdir())


def test_the_capture_blames_the_function_that_keeps_and_not_the_one_that_grew_the_arenas():
    kept = [None] * 10_000

    def innocent():
        return [str(number) for number in range(200_000)][::500]

    def guilty():
        for place in range(len(kept)):
            kept[place] = bytes(200)

    def task():
        held = innocent()
        guilty()
        return len(held)

    assert call(task) == 400
    (path,) = captures()
    leaked = Counter()
    for record in memray.FileReader(path).get_leaked_allocation_records():
        leaked[next(iter(record.stack_trace()), [None])[0]] += record.size
    assert leaked.most_common(1) == [("guilty", pytest.approx(233 * len(kept), rel=0.05))]
    command = [sys.executable, "-m", "memray", "flamegraph", "--leaks", "-o", "graph.html", path]
    subprocess.run(command, check=True, capture_output=True)
    assert path.name.startswith("task-")
    assert "guilty" in Path("graph.html").read_text()


@in_new_interpreter
def test_the_loop_gives_its_verdict_under_memray(capsys):
    kept = []
    call(lambda: kept.append(bytes(100_000)), loop_testing=True)
    call(lambda: len(bytes(100_000)), loop_testing=True)
    printed = capsys.readouterr().out
    assert "<lambda> leaks Python memory, 97.7 KiB a call" in printed
    assert "<lambda> does not leak" in printed


def test_memray_is_off_after_an_exception_and_threads_take_turns(capsys):
    with pytest.raises(ZeroDivisionError):
        call(lambda: 1 / 0)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(call, [lambda: time.sleep(0.02)] * 3))
    assert len([memray.FileReader(path).metadata for path in captures()]) == 4
    assert "Not profiled" not in capsys.readouterr().out
    assert call(lambda: call(lambda: 5)) == 5
    assert "Not profiled" in capsys.readouterr().out
