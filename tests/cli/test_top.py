"""`jobgauge top`, driven in tmux."""

import os
import re
import shlex
import signal
import time
from pathlib import Path

import pytest

import scenes
import spec
from collecting import ALERT, PEAK, ending, head, record, samples, whole
from harness import (
    JOBGAUGE,
    MIB,
    SANITIZED,
    Terminal,
    children_of,
    jobgauge,
    report,
    samples_so_far,
    started,
    state_of,
    wait_until,
)
from scenarios import h200, install, say

MARK = f"{JOBGAUGE} mark"
HOSTILE = "\x1b]0;owned\x07\x1b[2J</script><img onerror=x>"


def now_us():
    return int(time.time() * 1e6)


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def write_rank(rank, ranks, tail):
    allocation = {"rank": rank, "ranks": ranks, "scheduler": "slurm", "job_id": "77"}
    start = {"command": "solve\0", "host": f"node{rank // 2}", "unix_us": now_us()}
    data = head(f"r{rank}", allocation, interval_us=60_000_000, **start)
    Path(f"runs/{rank}.jg").write_bytes(data + tail)


def test_a_live_job_is_followed_to_its_end(tmux):
    os.mkfifo("gate")
    script = (
        f"{MARK} begin train; {MARK} begin 'epoch 1'; {MARK} gauge loss 2.5; "
        + say("0.compute=$$:7168")
        + "; (sh -c 'read x <gate; : leaf' & wait) & wait; exit 3"
    )
    command = [JOBGAUGE, "run", "--memory-limit", "2G", "--time-limit", "1h", "--", "sh", "-c"]
    with started([*command, script], env=install([h200(util=73, used=7168)])):
        wait_until(samples_so_far)
        tmux.top("-i", "0.1")
        tmux.shows(
            "is running",
            r"Memory .* of 2\.00 GiB",
            r"GPU 0 +■+·+ busy 73% .* 7\.00 GiB of 140 GiB",
            r"Time .* of 1h 00m",
            "Phase +train > epoch 1, for",
            "q quit",
        )
        tmux.press("Right")
        tmux.shows("CPU cores", "GPU memory", r"loss +last 2\.5", "█")
        tmux.press("3")
        tmux.shows(r"\d s  sh -c /", "s  └─ sh -c /", "s     └─ sh -c read x <gate")
        tmux.press("4")
        tmux.shows(r"0 +NVIDIA H200 +73% .*7\.00 GiB", "GPU 0 busy")
        tmux.press("6")
        tmux.shows("^ train +1 .* open", "^    epoch 1 +1 .* open")
        tmux.press("1", "p")
        tmux.shows("paused")
        Path("gate").write_text("\n")
        wait_until(lambda: "exit code 3" in jobgauge("report").stdout)
        tmux.press("?")
        tmux.shows("Pause the screen", "is running")
        tmux.press("?", "p")
        tmux.shows(
            "failed with exit code 3", r"Memory .* peak .* of 2\.00 GiB", "Process .*Times run"
        )
        tmux.press("8")
        tmux.shows("Verdict", "#SBATCH --mem=")
        tmux.quit()


def test_charts_keep_a_spike_and_zoom_to_the_end(tmux):
    values = [700 * MIB if second == 2500 else 100 * MIB for second in range(10_000)]
    Path("a.jg").write_bytes(head("a", {"memory_bytes": 800 * MIB}) + samples(values))
    tmux.top("a.jg")
    tmux.press("2")
    screen = tmux.shows("800 MiB│╌{69}", "zoom: whole job", "↑↓ move")
    # Ten columns of margin, and then a quarter of the chart.
    assert re.search(r"^.{9}│ {17}█ *$", screen, re.MULTILINE), screen
    tmux.press("z")
    tmux.shows("zoom: last hour", "100 MiB│█{69}", "1h 46m ─+ 2h 46m")
    tmux.quit()


def test_charts_have_a_spike_between_samples_and_no_false_one_at_the_exit(tmux):
    rows = [(100, 100)] * 250 + [(100, 700)] * 749 + [(0, 701)]
    data = (scenes.sample(time, now * MIB, peak * MIB) for time, (now, peak) in enumerate(rows))
    start = scenes.head("a", ["tree memory", "tree memory_peak"], memory_bytes=800 * MIB)
    Path("a.jg").write_bytes(start + b"".join(data) + scenes.end(999))
    tmux.top("a.jg")
    tmux.press("2")
    screen = tmux.shows("800 MiB│╌{69}", "zoom: whole job", "↑↓ move")
    assert re.search(r"^.{9}│ {17}█ *$", screen, re.MULTILINE), screen
    tmux.quit()


def test_it_shows_the_findings_of_the_report(tmux):
    leak = samples((100 + second) * MIB for second in range(1800))
    Path("a.jg").write_bytes(head("a", {"memory_bytes": 4096 * MIB, "memory_kind": 1}) + leak)
    finding, *_ = report("a.jg")["findings"]
    tmux.top("a.jg")
    tmux.shows("Finding " + re.escape(finding["message"][:30]))
    tmux.press("8")
    sentences = (finding["message"], *finding["evidence"], finding["suggestion"])
    tmux.shows(
        finding["name"] + " From ", *(r"\s+".join(map(re.escape, x.split())) for x in sentences)
    )
    tmux.quit()


def test_a_growing_recording_is_read_once(tmux):
    start = {"unix_us": now_us(), "interval_us": 60_000_000}
    Path("a.jg").write_bytes(head("a", **start) + spec.key_sample(0, MIB) * 200_000)
    tmux.top("-i", "0.1", "a.jg")
    tmux.shows(r"Memory +1\.00 MiB")

    def bytes_read():
        return int(Path(f"/proc/{tmux.pid}/io").read_text().split()[1])

    before = bytes_read()
    for size in (2, 3, 4):
        sample = spec.key_sample(size * 1_000_000, size * MIB)
        append("a.jg", sample[:5])
        append("a.jg", sample[5:])
        tmux.shows(rf"Memory +{size}\.00 MiB")
    assert bytes_read() - before < Path("a.jg").stat().st_size / 2
    alert = {"name": "memory-critical", "level": "critical", "message": "Nearly full."}
    append("a.jg", record(ALERT, time_us=4_000_000, **alert))
    tmux.shows(r"Alert +memory-critical at 4\.00 s: Nearly full\.", "─! ")
    Path("b.jg").write_bytes(whole("b", command="another\0"))
    os.replace("b.jg", "a.jg")
    tmux.shows("another finished")
    tmux.quit()


def test_a_folder_is_followed_as_its_ranks_appear(tmux):
    os.mkdir("runs")
    tmux.top("-i", "0.1", "runs")
    tmux.shows("no recordings in runs yet")
    write_rank(0, 4, samples([100 * MIB] * 2))
    tmux.shows("solve is probably running", "Memory +100 MiB")
    Path("runs/later.jg").write_bytes(whole("other", command="other\0", unix_us=now_us()))
    write_rank(1, 4, samples([200 * MIB] * 2))
    write_rank(2, 4, samples([250 * MIB] * 2))
    tmux.shows(
        "Slurm 77, 3 ranks on 2 hosts",
        "Memory +550 MiB",
        "Fullest 300 MiB +on host node0",
        "2 +node1 +running",
    )
    append("runs/1.jg", ending(9))
    tmux.shows("failed with exit code 9.* first in rank 1", "1 +node0 +exit 9")
    tmux.press("5", *"sssss")
    tmux.shows(r"Memory▼.*\n +2 .*\n +0 .*\n +1 ")
    tmux.press("Enter")
    tmux.shows("Rank 2 on node1 solve is probably running", "Memory +250 MiB")
    tmux.press("Escape")
    tmux.shows("first in rank 1", "Enter open")
    tmux.quit()


def test_a_window_that_ranks_share_counts_once(tmux):
    os.mkdir("runs")
    for rank in range(2):
        who = {"scheduler": "slurm", "job_id": "7", "rank": rank, "ranks": 2}
        series = head(f"r{rank}", who, unix_us=now_us() - 4_000_000)
        series += spec.series(1, b"memory_shared", b"tree")
        levels = b"".join(scenes.sample(time, 310 * MIB, 300 * MIB) for time in range(5))
        window = record(PEAK, shared_kib=300 << 10, objects=f"1 9 {300 << 10} {300 << 10}\n")
        Path(f"runs/{rank}.jg").write_bytes(series + levels + window)
    tmux.top("runs")
    tmux.shows(
        "Memory +320 MiB +peak 320 MiB", "includes 300 MiB in shared memory", "Memory\n +400 MiB│"
    )
    tmux.quit()


def test_a_thousand_ranks(tmux):
    os.mkdir("runs")
    for rank in range(1024):
        write_rank(rank, 1024, samples([MIB] * 3) + ending())
    tmux.top("runs")
    tmux.shows("1024 ranks on 512 hosts")
    tmux.press("5", "End")
    tmux.shows("1023 +node511 +finished", "1024 of 1024")
    tmux.quit()


def test_keys_are_answered_while_a_huge_file_loads(tmux):
    Path("a.jg").write_bytes(head("a"))
    os.truncate("a.jg", 1 << 40)
    tmux.top("a.jg")
    tmux.shows("Reading a.jg", r"· +0%")
    tmux.press("?")
    tmux.shows("Choose a view")
    tmux.quit()


def test_pid_finds_the_recording_that_is_being_made(tmux):
    script = f"{MARK} begin hello; echo $$; exec sleep 600"
    with started([JOBGAUGE, "run", "-o", "else/where", "--", "sh", "-c", script]) as job:
        for pid in (job.stdout.readline().strip(), str(job.pid)):
            tmux.top("--pid", pid)
            tmux.shows("Phase +hello")
            assert children_of(tmux.pid) == []
            tmux.quit()


@pytest.mark.parametrize(
    "name", ["q", "C-c", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGSEGV", "SIGKILL", "hang-up"]
)
def test_however_it_ends_nothing_is_left_behind(tmux, name):
    os.mkdir("temporary")
    with started(["sleep", "600"]) as job:
        tmux.top("--pid", str(job.pid), TMPDIR="temporary")
        tmux.shows("sleep 600 is running", rf"{job.pid} +sleep .* sleep 600")
        (attacher,) = children_of(tmux.pid)
        ours = [tmux.pid, attacher, *children_of(attacher)]
        if name == "hang-up":
            tmux("respawn-pane", "-k", "cat")
        elif name.startswith("SIG"):
            os.kill(tmux.pid, signal.Signals[name])
            assert name == "SIGKILL" or tmux.ends() == 128 + signal.Signals[name]
        else:
            tmux.press(name)
            assert tmux.ends() == 0
        wait_until(lambda: all(state_of(pid) in (None, "Z") for pid in ours))
        assert job.poll() is None
    assert os.listdir("temporary") == []
    assert not list(Path().rglob("*.jg"))


def test_suspending_gives_the_terminal_back(tmux):
    Path("a.jg").write_bytes(whole("a"))
    tmux.top("a.jg")
    tmux.shows("A job finished")
    tmux.press("C-z")
    assert tmux.ends() == 128 + signal.SIGTSTP
    tmux.type("rm status; fg; code=$?; stty -g >after; echo $code >status")
    tmux.shows("A job finished", "q quit")
    tmux.press("Right")
    tmux.shows("↑↓ move")
    tmux.press("C-z")
    assert tmux.ends() == 128 + signal.SIGTSTP
    tmux.type("kill %1; bg")
    wait_until(lambda: state_of(tmux.pid) in (None, "Z"))
    tmux.ends()


def test_every_view_at_every_size(tmux):
    script = f"{MARK} begin 読み込み; " + say("0.compute=$$:100") + "; sleep 0.3"
    cards = install([h200(), h200(minor=1)])
    jobgauge("run", "--gpus", "all", "--", "sh", "-c", script, env=cards)
    tmux.top(LINES=10, COLUMNS=30)
    tmux.shows("finished", "GPU 1", "8 Findings")
    for size in [(1, 1), (2, 30), (9, 3), (20, 6), (200, 2), (39, 11), (300, 90)]:
        tmux.resize(*size)
        for key in "12345678??":
            tmux.press(key, "End", "s")
    tmux.resize(40, 12)
    tmux.press("1")
    tmux.shows(r"^ 1 Overview 2 3 4", r"^ Memory +peak", r"\A(.*\n){11} q quit")
    tmux.resize(140, 50)
    tmux.shows("CPU cores", "GPU memory, all 2", r"\A(.*\n){49} q quit")
    tmux.quit()


def test_names_stay_text_and_wide_ones_keep_the_columns(tmux):
    script = "".join(
        f"{MARK} begin {shlex.quote(name)}; {MARK} end; "
        for name in ("読み込み", "cafe\u0301", "\x1b[2J<img onerror=x>")
    )
    jobgauge("run", "-o", "a.jg", "--", "sh", "-c", script)
    tmux.resize(120, 24)
    tmux.top("a.jg")
    tmux.shows("finished")
    tmux.press("6")
    tmux.shows("^ 読み込み {20}1 ", "^ cafe\u0301 {24}1 ", r"^ \\x1b\[2J<img onerror=x> {6}1 ")
    tmux.quit()

    alert = record(ALERT, time_us=1, name="\x1b[2J", level="warning", message=HOSTILE)
    command = HOSTILE.encode() + b"\xff\0"
    Path("b.jg").write_bytes(head("b", command=command, host="\x1bc") + samples([1, 2]) + alert)
    tmux.resize(200, 24)
    tmux.top("b.jg")
    spelled = re.escape(r"\x1b]0;owned\x07\x1b[2J</script><img onerror=x>")
    tmux.shows(rf"^ '{spelled}\\xff'.*\\x1bc", rf"Alert .*{spelled}")
    assert "owned" not in tmux("display-message", "-p", "#{pane_title}")
    tmux.quit()


@pytest.mark.parametrize(
    ("variables", "is_ascii", "has_colour"),
    [
        ({}, False, True),
        ({"LC_ALL": "C"}, True, True),
        ({"NO_COLOR": "1"}, False, False),
        ({"LC_ALL": "C", "TERM": "vt100"}, True, False),
        ({"LC_ALL": "xx_XX.UTF-8"}, False, True),
    ],
)
def test_it_uses_what_the_terminal_has(tmux, variables, is_ascii, has_colour):
    data = head("a", {"memory_bytes": 10}, command="日本\0") + samples(range(10)) + ending()
    Path("a.jg").write_bytes(data)
    tmux.top("a.jg", **variables)
    assert tmux.shows("finished", "###" if is_ascii else "███", "q quit").isascii() == is_ascii
    assert bool(re.search(r"\[(\d+;)*[34][0-7]m", tmux("capture-pane", "-p", "-e"))) == has_colour
    tmux.quit()


def test_odd_recordings_give_a_sensible_screen(tmux):
    sound = head("a") + samples([MIB] * 3)
    # It claims to be longer than the rest of the file, which a live one would wait for.
    broken = b"\xf5\x03" + spec.unsigned(5000)
    for data, *expected in [
        (b"", "it is empty", "Waiting"),
        (spec.HEADER, "unknown outcome, and no sample", "Memory +peak unknown"),
        (head("a") + samples([MIB]) + ending(), "finished", r"peak 1\.00 MiB"),
        (sound, "its recording stops after 2", "Why +The recording has no end"),
        (sound + broken + samples([5 * MIB], 3) + ending(), "Note .* is damaged", "peak 5"),
    ]:
        Path("a.jg").write_bytes(data)
        tmux.top("a.jg")
        tmux.shows(*expected)
        for key in "2356784":
            tmux.press(key)
        tmux.shows("No GPU was recorded" if data else "Waiting")
        tmux.quit()


def test_an_error_while_it_is_open_is_told_on_a_restored_terminal(tmux):
    Path("a.jg").touch()
    tmux.top("-i", "0.1", "a.jg")
    tmux.shows("Waiting")
    append("a.jg", b"these are no records")
    assert tmux.ends() == 1
    tmux.shows("jobgauge: cannot read a.jg: it is not a jobgauge recording")


@pytest.mark.parametrize(
    ("arguments", "terminal", "status", "message"),
    [
        ([], "xterm", 1, "there are no recordings"),
        (["gone.jg"], "xterm", 1, "cannot read gone.jg: No such file"),
        (["/dev/null"], "xterm", 1, "it is not a regular file"),
        (["--pid", "2147483647"], "xterm", 1, "jobgauge: there is no process 2147483647"),
        (["--pid", "python"], "xterm", 2, "'python' is not a process id"),
        (["--pid", "1", "a.jg"], "xterm", 2, "give one file, one folder or --pid"),
        (["-i", "0"], "xterm", 2, "--interval must be 0.1 s or more"),
        ([], "dumb", 1, "TERM=dumb cannot move its cursor. `jobgauge report`"),
        ([], "nonesuch", 1, "no description of TERM=nonesuch: try TERM=xterm. `jobgauge report`"),
        ([], "", 1, "TERM is not set: try TERM=xterm. `jobgauge report`"),
    ],
)
def test_refusals(arguments, terminal, status, message):
    shown = Terminal([SANITIZED, "top", *arguments], TERM=terminal)
    assert message in shown.finish()
    assert shown.process.returncode == status


def test_without_a_terminal_it_names_report():
    done = jobgauge("top")
    assert (done.returncode, done.stdout) == (1, "")
    assert re.search("needs a terminal.*`jobgauge report`", done.stderr)
