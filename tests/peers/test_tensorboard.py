"""`log_to="tensorboard:DIR"`, read back by TensorBoard's reader and on its page in Chromium."""

import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

import jobgauge
from harness import JOBGAUGE, MIB, children_of, report, require, started, wait_until
from harness import jobgauge as command
from tracker_jobs import KEPT, fork_workers, private, warnings_of  # noqa: F401

MEMORY = "jobgauge/memory_mib"
MARKUP = "<img src=x onerror=hit=1> *starred*"


def loaded(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return EventAccumulator(str(folder)).Reload()


def points(folder, tag=MEMORY):
    events = loaded(folder) if Path(folder).is_dir() else None
    return events.Scalars(tag) if events and tag in events.Tags()["scalars"] else []


def text(folder, name):
    return loaded(folder).Tensors(f"jobgauge/{name}")[-1].tensor_proto.string_val[0].decode()


def test_a_block_writes_beside_the_users_events(caplog):
    from tensorboard.summary import Writer

    own = Writer("my runs")
    own.add_scalar("loss", 1, 5000)
    own.flush()
    watching = loaded("my runs")
    with jobgauge.track(log_to="tensorboard:my runs", memory_limit="4G") as run:
        fork_workers(run)
        wait_until(lambda: points("my runs"))
        watching.Reload()
    own.add_scalar("loss", 2, 5001)
    own.close()
    # A reader that follows one file at a time stays with the user's.
    for reader in (watching.Reload(), loaded("my runs")):
        assert [each.step for each in reader.Tensors("loss")] == [5000, 5001]
    summary, memory = run.summary(), points("my runs")
    peak = summary["memory"]["peak_bytes"] / MIB
    assert max(each.value for each in memory) == pytest.approx(peak, rel=0.01)
    assert [each.step for each in memory] == sorted(each.step for each in memory)
    assert memory[-1].wall_time - memory[0].wall_time == pytest.approx(
        summary["wall_seconds"], abs=0.5
    )
    assert points("my runs", "jobgauge/memory_limit_mib")[0].value == 4096
    assert text("my runs", "advice").strip() == summary["advice"]["line"]
    assert Path(f"my runs/jobgauge-{summary['recording']['id']}.html").read_text()[:2] == "<!"
    assert warnings_of("\n".join(caplog.messages)) == []


def test_run_logs_any_program_live_and_outlives_a_schedulers_signals():
    script = "trap 'exit 7' TERM; echo; while :; do sleep 0.1; done"
    words = [JOBGAUGE, "run", "-q", "--log-to", "tensorboard:tb", "--", "sh", "-c", script]
    with started(words) as watcher:
        watcher.stdout.readline()
        wait_until(lambda: points("tb"))
        for pid in children_of(watcher.pid):
            os.kill(pid, signal.SIGTERM)
        assert (watcher.communicate()[1], watcher.returncode) == ("", 7)
    summary = report()
    assert text("tb", "outcome").strip() == summary["outcome"]["kind"]
    # The logger is no part of the job, but the request has room for it.
    assert summary["memory"]["peak_bytes"] < 10 * MIB < summary["advice"]["memory_bytes"] - 10 * MIB
    assert {each["name"] for each in summary["process_names"]} <= {"sh", "sleep"}

    first = points("tb")
    assert command("log", "--to", "tensorboard:tb").stdout == f"Sent to {Path.cwd()}/tb\n"
    assert points("tb") == first
    # A second attempt goes on where the first ended.
    command("run", "--log-to", "tensorboard:tb", "--", "true")
    assert points("tb")[: len(first)] == first
    assert points("tb")[len(first)].step >= first[-1].step


def test_a_folder_that_cannot_be_made_gives_one_warning(caplog):
    Path("taken").touch()
    with jobgauge.track(log_to=["tensorboard:taken/tb", "tensorboard:free"]) as run:
        pass
    (warning,) = caplog.messages
    assert "cannot log to tensorboard: [Errno 20] Not a directory" in warning
    assert text("free", "outcome").strip() == run.summary()["outcome"]["kind"] == "success"
    done = command("run", "-q", "--log-to", "tensorboard:taken/tb", "--", "true")
    assert (done.returncode, len(warnings_of(done.stderr))) == (0, 1)


def test_its_page_shows_the_charts_and_the_cause():
    from playwright.sync_api import expect, sync_playwright

    require(shutil.which("chromium"), "chromium")
    jobgauge.load(KEPT / "oom").log_to("tensorboard:runs/killed")
    command("run", "--", "true", MARKUP)
    jobgauge.load().log_to("tensorboard:runs/named")
    server = [sys.executable, "-m", "tensorboard.main", "--logdir=runs", "--host=127.0.0.1"]
    with started([*server, "--port=0"]) as board, sync_playwright() as playwright:
        url = next(filter(None, (re.search(r"http://127\S+", line) for line in board.stderr)))[0]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.route(lambda asked: not asked.startswith(url), lambda route: route.abort())
        tags = f"{url}data/plugin/text/tags"
        wait_until(lambda: {"killed", "named"} <= set(page.request.get(tags).json()))
        page.goto(f"{url}?tagFilter=memory_percent#timeseries")
        card = page.locator("scalar-card", has_text="memory_percent")
        peak = points("runs/killed", "jobgauge/memory_percent")[-1].value
        expect(card).to_contain_text("killed", timeout=120_000)
        assert re.search(rf"{int(peak)}\.\d", card.inner_text())
        page.goto(f"{url}#text")
        expect(page.locator("pre", has_text="The limit was 100 MiB").first).to_be_visible(
            timeout=120_000
        )
        expect(page.locator("pre", has_text=MARKUP).first).to_be_attached(timeout=120_000)
        browser.close()
