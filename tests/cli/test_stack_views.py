"""Python stacks in `stacks`, `top`, `export`, `info` and the collector: mostly of a real job."""

import contextlib
import csv
import json
import os
import re
import sys
from pathlib import Path

import pytest

import spec
from collecting import collector
from crafted_stacks import IDLE, SECOND, TORCH, as_json, output, process, stack, write, write_rank
from harness import JOBGAUGE, MIB, SANITIZED, Terminal, jobgauge, report, started, wait_until
from spec import MAIN, WAITING, Growth, Time

# Its names have escape sequences, a bidi override, a byte that is not UTF-8, and what parts
# frames, lines and weights in folded stacks.
JOB = """\
import os, queue, sys, threading
def hold():
    while os.read(0, 1) == b".": pass
hold.__code__ = hold.__code__.replace(
    co_name="# a;b\\n\\x1b[2J 7", co_filename="/x/\\x1b]0;t\\x07\\u202e\\udcff; 9.py"
)
def serve():
    os.read(os.pipe()[0], 1)
for target in (serve, serve, queue.Queue().get):
    threading.Thread(target=target, daemon=True).start()
hold()
"""
HOSTILE = r"\x1b]0;t\x07\xe2\x80\xae"


def places(job):
    """A process is read when it has run, so this wakes its main thread."""
    os.write(job.stdin.fileno(), b".")
    done = jobgauge("stacks", "--json", "job.jg")
    found = json.loads(done.stdout)["stacks"] if done.returncode == 0 else []
    mains = [each["line"] for each in found if each["main_threads"]]
    return mains, [
        (each["stack"][0]["function"], each["threads"], each["running_threads"], each["idle"])
        for each in found
        if not each["main_threads"] and each["stack"][1]["function"] in ("run", "get")
    ]


@contextlib.contextmanager
def standing_job(*command):
    Path("job.py").write_text(JOB)
    with started([*command, sys.executable, "-S", "job.py"], stdin=-1) as job:
        yield job
        job.communicate("x")


def assert_harmless(text):
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e]", text)


def test_a_job_that_stands_still(tmux):
    with standing_job(JOBGAUGE, "run", "-o", "job.jg", "--") as job:
        wait_until(lambda: places(job) == ([3], [("serve", 2, 0, False), ("wait", 1, 0, True)]))
        text = output("stacks", "job.jg")
        assert_harmless(text)
        assert re.search(
            r"is running.*\n\n.*\(pid \d+\)\n  Main thread, \w+; seen (.* ago|just now)", text
        )
        assert f"    > /x/{HOSTILE}" in text
        assert r"9.py:3 in # a;b\n\x1b[2J 7" in text
        assert "2 threads, waiting" in text
        assert "queue.py" not in text
        assert "queue.py" in output("stacks", "--all", "job.jg")
        shown = Terminal([SANITIZED, "stacks", "job.jg"]).finish()
        assert_harmless(re.sub(r"\x1b\[[0-9;]+m|\r", "", shown))
        tmux.resize(160, 24)
        tmux.top("-i", "0.1", "job.jg")
        tmux.shows("Command +Line", rf"job\.py +{re.escape(HOSTILE)}.*9\.py:3 in # a;b")
        tmux.press("8")
        tmux.shows(rf"^ +\d+% +[\d.]+ m?s +{re.escape(HOSTILE)}.*Waiting \d+%")
        tmux.quit()

    folded = output("export", "--format", "folded", "job.jg")
    assert_harmless(folded)
    lines = [re.fullmatch(r"(\S.*) (\d+)", line).groups() for line in folded.splitlines()]
    assert all(re.fullmatch(r".+ \(.+\)", frame) for each, _ in lines for frame in each.split(";"))
    (held,) = (each.split(";") for each, _ in lines if "9.py:3" in each)
    assert re.fullmatch(r"<module> \(.*job\.py:11\)", held[0])
    assert held[1] == r"\x23 a\x3bb\n\x1b[2J 7 (/x/\x1b]0\x3bt\x07\xe2\x80\xae\xff\x3b 9.py:3)"
    the_specification_agrees()
    every_other_reader_copes()


def the_specification_agrees():
    code = spec.read(Path("job.jg").read_bytes()).code
    rows = [row for _, _, window in code.windows for row in window]
    seconds = sum(row.wall_us for row in rows if row.stack[-1][1:] == (8, b"serve")) / SECOND
    summary = report("job.jg")["code"]
    (place,) = (
        each for each in summary["time"] if each["function"] == "serve" and each["line"] == 8
    )
    assert place["seconds"] == pytest.approx(seconds, abs=1e-5)
    threads = [row for _, processes in code.latest for each in processes for row in each.threads]
    assert (8, b"serve", WAITING, 2) in [(*row.stack[-1][1:], *row[1:]) for row in threads]
    builders = code.peak[3] if code.peak else []
    assert [row.kib << 10 for row in builders] == [x["added_bytes"] for x in summary["peak_lines"]]


def every_other_reader_copes():
    rows = list(csv.reader(output("export", "--format", "csv", "job.jg").splitlines()))
    assert len(rows) - 1 == len(output("export", "job.jg").splitlines())
    assert json.loads(output("export", "--format", "perfetto", "job.jg"))["traceEvents"]
    with collector() as server:
        assert jobgauge("push", "job.jg", "--to", server.url).returncode == 0
        assert server.files() == [Path("job.jg").read_bytes()]
    assert as_json("stacks", "collected")["stacks"] == as_json("stacks", "job.jg")["stacks"]


def test_top_shows_the_line_of_any_process(tmux):
    Path("job.py").write_text("import os\ndef hold():\n    os.read(0, 1)\nhold()\n")
    # Under Yama a process may name who else can read it. This one lets anyone.
    admit = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)"
    command = [sys.executable, "-S", "-c", f"{admit}; import job"]
    with started(command, stdin=-1) as job:
        tmux.top("-i", "0.1", "--pid", str(job.pid))
        tmux.shows(rf"^ *{job.pid} .* job\.py:3 in hold")
        tmux.quit()


STEP = stack("/job/train.py:90 <module>", "/job/train.py:52 step", f"{TORCH}/nn.py:7 forward")
LOAD = stack("/job/train.py:90 <module>", "/job/io/data.py:40 load")


def test_top_shows_the_lines_of_ranks_on_other_hosts(tmux):
    for rank in range(3):
        write_rank(rank, 3, [process(LOAD if rank == 1 else STEP)])
    tmux.top("runs")
    tmux.shows(r"^ +0 .* train\.py:52 in step", r"^ +1 .* data\.py:40 in load")
    tmux.quit()


def test_top_says_where_a_job_peaked_and_died(tmux):
    writer, growth = spec.CodeWriter(), Growth(LOAD, 100, 500 << 10, 1)
    code = writer.peak(0, 600 << 10, growth, [growth]) + writer.latest(0, [process(STEP, seen=10)])
    write("a.jg", code, peak=600 * MIB, running=True)
    with open("a.jg", "ab") as file:
        file.write(spec.record(spec.END, spec.fields(time_us=10 * SECOND, signal=15)))
    tmux.top("a.jg")
    tmux.shows(
        r"Where +python3 \(pid 100\) was last seen at train\.py:52 in step",
        r"Peak +Memory peaked at data\.py:40 in load, and grew by 500 MiB",
    )
    tmux.quit()


def test_folded_stacks_add_up_ranks_and_leave_out_idle_threads():
    for rank in range(2):
        rows = [Time(STEP, MAIN, 100, 1_500_400), Time(IDLE, WAITING, 100, 2 * SECOND)]
        rows += [Time(LOAD, MAIN, 100, 499_600)] * rank + [Time(LOAD[:1], MAIN, 100, 100)]
        allocation = {"rank": rank, "ranks": 2, "scheduler": "slurm", "job_id": "77"}
        write(
            f"runs/{rank}.jg", spec.CodeWriter().window(0, 2 * SECOND, rows), allocation=allocation
        )
    assert output("export", "--format", "folded", "runs").splitlines() == [
        "<module> (train.py:90);step (train.py:52);forward (torch/nn.py:7) 3001",
        "<module> (train.py:90);load (io/data.py:40) 500",
    ]
    with open("/dev/full", "w") as full:
        done = jobgauge(
            "export", "-f", "folded", "runs", capture_output=False, stdout=full, stderr=-1
        )
    assert (done.returncode, "No space left" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("scope", "capabilities", "run", "attach", "words"),
    [
        (0, 0, True, True, "by `run`, `attach` and track()"),
        (1, 0, True, False, "Not by `attach`, since kernel.yama.ptrace_scope is 1"),
        (2, 0, False, False, "by `run --python` and track()"),
        (2, 1 << 19, True, True, "CAP_SYS_PTRACE"),
        (3, 1 << 19, False, False, "Not by plain `run` or `attach`"),
    ],
)
def test_info_says_who_can_read_stacks(monkeypatch, scope, capabilities, run, attach, words):
    os.makedirs("root/proc/sys/kernel/yama")
    os.makedirs("root/proc/self")
    Path("root/proc/sys/kernel/yama/ptrace_scope").write_text(f"{scope}\n")
    Path("root/proc/self/status").write_text(f"Name:\tx\nCapEff:\t{capabilities:016x}\n")
    monkeypatch.setenv("JOBGAUGE_SYSROOT", os.path.abspath("root"))
    found = as_json("info")
    assert found["stacks"] == {
        **{"run": run, "run_with_python": True, "track": True, "attach": attach},
        **{"ptrace_scope": scope, "oldest_python": "3.9", "newest_python": "3.14"},
    }
    assert ("Python stacks" in [each["name"] for each in found["unavailable"]]) != run
    assert words in output("info")
