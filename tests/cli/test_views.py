"""Summaries, lists and exports."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import spec
from harness import JOBGAUGE, RUN, SANITIZED, SHAPE, Terminal, exported, jobgauge, report, track
from lockstep import AWAITS_SAMPLES, for_samples

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e]")
GROWING = [SHAPE, "spike_in_child", "200"]


def test_the_summary_leads_with_the_answer_and_report_repeats_it():
    done = jobgauge("run", "--", "sh", "-c", f"{SHAPE} steady 200 >/dev/null; exit 3")
    assert done.stdout == ""
    assert re.match(r"\nsh -c .* failed with exit code 3, after [\d.]+ s\n", done.stderr)
    assert re.search(r"Memory   peak 20\d MiB", done.stderr)
    assert jobgauge("report").stdout == done.stderr.lstrip("\n")


def test_quiet():
    assert jobgauge("run", "-q", "--", "true").stderr == ""
    assert report()["command"] == ["true"]


@pytest.mark.usefixtures("in_step")
def test_a_terminal_gets_colour_and_sparklines_that_fit():
    job = f"{for_samples(4)}; {SHAPE} steady 200; {for_samples(4)}"
    shown = Terminal([*RUN, "sh", "-c", job], columns=72).finish()
    assert "\033[0;32mfinished" in shown
    memory = next(line for line in shown.splitlines() if "Memory" in line)
    assert re.search("▁+[^▁]*█[^▁]*▁+", memory)
    assert len(re.sub(r"\033\[[\d;]*m", "", memory)) <= 72


@pytest.mark.parametrize("environment", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_plain_on_request(environment):
    shown = Terminal([*RUN, *GROWING], **environment).finish()
    assert "Memory" in shown
    assert shown.isascii()
    assert "\033" not in shown


@pytest.mark.usefixtures("in_step")
def test_sparklines_without_unicode():
    track("sh", "-c", f"{for_samples(4)}; {SHAPE} steady 200")
    shown = Terminal([JOBGAUGE, "report"], LC_ALL="C").finish()
    assert shown.isascii()
    assert re.search("_+[^_]*#", shown)


def test_json_has_the_fixed_keys():
    found, _ = track("true")
    keys = {
        "outcome": "kind exit_code signal confidence evidence phase rank",
        "cpu": "seconds user_seconds system_seconds mean_cores peak_cores",
        "memory": "peak_bytes sampled_peak_bytes largest_process_bytes "
        "mapped_file_peak_bytes source",
        "io": "read_bytes write_bytes",
        "allocation": "memory_bytes cpus seconds source",
        "advice": "memory_bytes cpus seconds",
        "recorder": "samples cpu_seconds",
    }
    for name, members in keys.items():
        assert set(members.split()) <= set(found[name])
    assert {"schema", "job_id", "wall_seconds", "gpus", "phases", "alerts", "findings"} <= set(
        found
    )
    assert set(found["ranks"][0]) >= {"rank", "host", "outcome", "cpu", "memory"}


def test_unknown_is_null():
    Path("bare.jg").write_bytes(spec.HEADER)
    found = report("bare.jg")
    assert {*found["cpu"].values(), *found["memory"].values(), *found["io"].values()} == {None}
    assert "peak unknown" in jobgauge("report", "bare.jg").stdout


def test_list_is_in_order_of_start_and_report_takes_the_latest():
    for code in (0, 5, 6):
        jobgauge("run", "-o", f"runs/{9 - code}.jg", "--", "sh", "-c", f"exit {code}")
    os.utime("runs/3.jg", (0, 0))
    lines = jobgauge("list", "runs").stdout.splitlines()
    assert [re.split(" {3,}", line)[1] for line in lines[1:]] == ["success", "exit 5", "exit 6"]
    listed = json.loads(jobgauge("list", "--json", "runs").stdout)
    assert listed[-1] == report("runs")


def test_one_bad_file_does_not_hide_the_others():
    track("true")
    Path("jobgauge-runs/bad.jg").write_text("not a recording")
    done = jobgauge("list")
    assert (done.returncode, len(done.stdout.splitlines())) == (1, 2)
    assert "bad.jg" in done.stderr


def test_no_recordings_yet():
    assert (jobgauge("list").returncode, jobgauge("list", "--json").stdout) == (0, "[]\n")
    done = jobgauge("report")
    assert done.returncode == 1
    assert "jobgauge run" in done.stderr


def test_csv_and_jsonl_hold_the_same_lines():
    found, _ = track(*GROWING)
    lines = exported()
    rows = list(csv.DictReader(io.StringIO(jobgauge("export", "--format", "csv").stdout)))
    assert list(lines[0]) == ["timestamp", "device", "name", "statistic", "value", "unit"]
    assert [r | {key: float(r[key]) for key in ("timestamp", "value")} for r in rows] == lines
    memory = [x["value"] for x in lines if (x["device"], x["name"]) == ("tree", "memory")]
    assert max(memory) == found["memory"]["sampled_peak_bytes"]
    assert lines[0]["timestamp"] == found["started_at"]


def test_several_recordings_are_told_apart_in_an_export():
    for name in ("a.jg", "b.jg"):
        jobgauge("run", "-o", name, "--", "true")
    rows = csv.DictReader(io.StringIO(jobgauge("export", "-f", "csv", "a.jg", "b.jg").stdout))
    assert {row["recording"] for row in rows} == {"a.jg", "b.jg"}


@pytest.mark.parametrize("command", ["report", "export", "list"])
def test_output_that_cannot_be_written_is_an_error(command):
    track("true")
    with open("/dev/full", "w") as full:
        done = jobgauge(command, stdout=full, stderr=subprocess.PIPE, capture_output=False)
    assert done.returncode == 1
    assert "No space left" in done.stderr


def check_views_are_harmless():
    for command in (["report", "-p"], ["report", "--json"], ["list"], ["export"]):
        assert not CONTROL.search(jobgauge(*command, "odd.jg", program=SANITIZED).stdout)
    assert exported("odd.jg")
    text = jobgauge("export", "-f", "csv", "odd.jg", program=SANITIZED).stdout
    assert not CONTROL.search(text)
    for row in csv.reader(io.StringIO(text)):
        assert len(row) == 6
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)


ODD_TEXT = st.binary(min_size=1, max_size=30).filter(lambda text: 0 not in text)


@given(ODD_TEXT)
@example(b"=cmd|' /C calc'!A0")
@example(b' "\n,=1+1')
@example("\033]0;x\a\x9b\u202e".encode())
def test_any_bytes_in_a_recording_stay_text(text):
    row = b"".join(spec.string(text) + spec.signed(pid) + b"\4" * 5 for pid in (0, 1))
    Path("odd.jg").write_bytes(
        spec.HEADER
        + spec.record(spec.START, spec.fields(command=text + b"\0", host=text))
        + spec.series(0, text, text, text)
        + spec.key_sample(0, 1)
        + spec.record(spec.PROCESSES, row)
        + spec.record(spec.NOTE, spec.fields(text=text))
    )
    check_views_are_harmless()


def test_a_real_process_with_an_odd_name():
    name = b'=\033[2J) \xff"\n,'
    script = f"{AWAITS_SAMPLES}; open('/proc/self/comm', 'wb').write({name!r}); await_samples(1)"
    done = jobgauge("run", "--", sys.executable, "-c", script, name, "héllo")
    os.rename(report()["recording"]["path"], "odd.jg")
    assert not CONTROL.search(done.stderr)
    found = report("odd.jg")
    assert found["command"][-2:] == [name.decode(errors="replace"), "héllo"]
    assert found["processes"][0]["name"] == name.decode(errors="replace")
    check_views_are_harmless()
