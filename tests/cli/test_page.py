"""`report --html`, as far as it needs no browser."""

import json
import os
import resource
from pathlib import Path

import pytest

import scenes
import spec
from collecting import collector
from harness import MIB, SANITIZED, jobgauge, report
from scenes import GIB, SECOND, data_in, page_of


def charts_in(page):
    charts = data_in(page)["recordings"][0]["charts"]
    return charts | {series["name"]: series for series in charts["series"]}


def test_it_holds_the_report_and_a_copy_for_viewers_without_scripts():
    page = page_of(scenes.killed())
    assert data_in(page)["summary"] == report("job.jg")
    assert "killed by the kernel: out of memory" in page.partition('<pre class="plain">')[2][:200]
    assert "Permission is hereby granted" in page
    assert jobgauge("report", "--html", "-", "job.jg").stdout == page
    both = jobgauge("report", "--json", "--html", "new/folder/page.html", "job.jg")
    assert json.loads(both.stdout) == report("job.jg")
    assert Path("new/folder/page.html").read_text() == page


def test_a_jobs_text_cannot_end_an_element():
    page = page_of(scenes.hostile())
    assert "<img" not in page
    assert "<!--" not in page
    assert data_in(page)["summary"]["command"] == ["sh", scenes.HOSTILE]


def test_thinning_keeps_peaks_dips_and_the_last_moments():
    def sample(time):
        memory = {5_003: 3 * GIB, 9_001: MIB}.get(time, GIB)
        peak = 5 * GIB if time >= 20_011 else 3 * GIB if time >= 5_003 else GIB
        return scenes.sample(time, memory, peak, 10 * MIB * time)

    head = scenes.head("long", ["tree memory", "tree memory_peak", "tree disk_read"])
    charts = charts_in(page_of(head + b"".join(map(sample, range(30_000))) + scenes.end(29_999)))
    times, memory = charts["times"], charts["memory"]
    assert len(times) <= 6000
    assert times[-30:] == list(range(29_970, 30_000))
    odd = [(t, v) for key in ("high", "low") for t, v in zip(times, memory[key], strict=True)]
    odd = [(time, value) for time, value in odd if value != pytest.approx(GIB, rel=1e-4)]
    assert [time for time, _ in odd] == pytest.approx([5_003, 20_011, 9_001], abs=10)
    assert [value for _, value in odd] == pytest.approx([3 * GIB, 5 * GIB, MIB], rel=1e-4)
    assert charts["disk_read"]["mean"] == pytest.approx([10 * MIB], rel=0.01)


@pytest.mark.parametrize(
    ("last_peak", "highs"), [(101, [10, 101, 10, 0]), (300, [10, 100, 10, 300])]
)
def test_the_exact_peak_that_comes_with_the_exit_makes_no_false_spike(last_peak, highs):
    rows = [(10, 10), (100, 100), (10, 100), (0, last_peak)]
    data = b"".join(scenes.sample(time, *row) for time, row in enumerate(rows))
    head = scenes.head("late", ["tree memory", "tree memory_peak"])
    assert charts_in(page_of(head + data + scenes.end(3)))["memory"]["high"] == highs


def test_the_flight_recorders_ticks_fill_in_coarse_samples():
    steps = [(597 * SECOND, 700), (SECOND, 100), (SECOND, 100)]
    ticks = (spec.string(spec.signed(time) + b"\0" + spec.signed(step)) for time, step in steps)
    coarse = scenes.head("flight", ["tree memory"]) + scenes.sample(0, 5) + scenes.sample(600, 950)
    charts = charts_in(page_of(coarse + spec.record(scenes.DETAIL, b"".join(ticks))))
    assert charts["times"] == [0, 597, 598, 599, 600]
    assert charts["memory"]["mean"] == [5, 700, 800, 900, 950]


@pytest.mark.parametrize("names", [2, 20_000])
def test_many_calls_are_joined_or_counted(names):
    calls = [scenes.call(f"step {i % names}", i / 200, (i + 1) / 200, 1) for i in range(20_000)]
    spans = (spec.record(scenes.SPANS, b"".join(calls[i : i + 500])) for i in range(0, 20_000, 500))
    charts = charts_in(page_of(scenes.training() + b"".join(spans)))
    assert len(charts["bands"]) <= 2000
    assert {"load", "train"} < {band["name"] for band in charts["bands"]}
    assert sum(band["calls"] for band in charts["bands"]) + charts["calls_left_out"] == 20_002
    assert (charts["calls_left_out"] == 0) == (names == 2)


def test_of_many_ranks_all_have_heat_and_the_odd_one_has_charts():
    recordings = data_in(page_of(scenes.ranks("runs", 40, odd=33, seconds=10)))["recordings"]
    peaks = [round(max(each["heat"]["memory"]) / GIB) for each in recordings]
    assert peaks == [1] * 33 + [2] + [1] * 6
    assert "charts" in recordings[33]
    assert sum("charts" in each for each in recordings) < 5


def test_unfit_files_are_refused_and_nothing_is_lost():
    recording = scenes.killed()
    for name in "job.jg", "renamed":
        Path(name).write_bytes(recording)
    Path("other.jg").write_bytes(scenes.hostile())
    Path("old.html").write_text("old")
    os.symlink("job.jg", "link.html")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments, status, words in [
        (["job.jg"], 2, "names a recording"),
        (["renamed", "job.jg"], 2, "names a recording"),
        (["link.html", "job.jg"], 2, "names a recording"),
        ([".", "job.jg"], 2, "is a folder"),
        (["", "job.jg"], 2, "needs a"),
        (["--json", "job.jg"], 2, "needs a"),
        (["-", "--json", "job.jg"], 2, "cannot both"),
        (["old.html", "job.jg", "other.jg"], 2, "one job"),
        (["old.html", "absent.jg"], 1, "absent.jg"),
        (["old.html/page.html", "job.jg"], 1, "Not a directory"),
        (["/dev/full", "job.jg"], 1, "No space left"),
    ]:
        done = jobgauge("report", "--html", *arguments, program=SANITIZED)
        assert (done.returncode, words in done.stderr) == (status, True), done.stderr

    piped = {"input": recording, "text": False}
    assert (
        b"no regular file" in jobgauge("report", "--html", "old.html", "/dev/stdin", **piped).stderr
    )

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    options = {"preexec_fn": limit_files, "restore_signals": False}
    done = jobgauge("report", "--html", "old.html", "job.jg", **options)
    assert (done.returncode, "File too large" in done.stderr) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_collector_sends_the_same_data_and_only_when_it_is_new():
    with collector() as server:
        server.put("training", first := scenes.training())
        data = server.get("jobs/training/page")
        held = {"If-None-Match": server.headers["ETag"]}
        assert data == data_in(page_of(str(server.folder)))
        with server.connect() as link:
            tag = held["If-None-Match"].encode()
            link.sendall(
                b"GET /api/v1/jobs/training/page HTTP/1.0\r\nIf-None-Match: %s\r\n\r\n" % tag
            )
            assert link.recv(12).endswith(b" 304")
        server.put("training", scenes.end(100), len(first))
        reply = server.ask("GET", "/api/v1/jobs/training/page", None, held)[1]
        assert reply["headline"]["verdict"].startswith("finished")


def test_the_page_of_a_job_that_falls_silent_is_sent_anew():
    with collector() as server:
        server.put("training", scenes.training())
        server.get("jobs/training/page")
        held = {"If-None-Match": server.headers["ETag"]}
        (path,) = server.folder.glob("*.jg")
        os.utime(path, (0, path.stat().st_mtime - 100))
        assert server.ask("GET", "/api/v1/jobs/training/page", None, held)[0] == 200


def test_a_step_that_begins_late_shows_how_much_of_the_time_limit_is_gone():
    ends = (1_700_000_000 + 1000) * SECOND
    late = scenes.head("late", ["tree memory"], time_us=3600 * SECOND, ends_unix_us=ends)
    Path("job.jg").write_bytes(late + scenes.sample(100, GIB) + scenes.end(100))
    figure = data_in(page_of("job.jg"))["headline"]["meters"][-1]
    assert (figure["text"], figure["share"]) == ("45m 00s of 1h 00m", 0.75)
    assert (
        "of which 43m 20s passed before this command began" in jobgauge("report", "job.jg").stdout
    )


def test_the_dashboard_is_under_the_collectors_rules():
    browser = {"Accept": "text/html,*/*"}
    with collector() as server:
        assert server.ask("GET", "/", None, browser)[0] == 200
        policy = server.headers["Content-Security-Policy"]
        assert "default-src 'none'; script-src 'sha256-" in policy
        assert "frame-ancestors 'none'" in policy
        for headers in {"Host": "site.example"}, {"Sec-Fetch-Site": "cross-site"}:
            assert server.ask("GET", "/", None, browser | headers)[0] == 403
    Path("collected/job.jg").write_bytes(scenes.training())
    with collector(env=os.environ | {"JOBGAUGE_TOKEN": "sesame"}) as server:
        status, page = server.ask("GET", "/", None, browser)
        assert (status, data_in(page.decode())) == (401, {"needs_token": True})
        assert b"sesame" not in page
        assert server.ask("GET", "/api/v1/jobs/training/page", None, browser)[0] == 401
