"""What it takes to summarise a week of eight GPUs, and to make and draw its page."""

import json
import os
import shutil
import statistics
import subprocess
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import sync_playwright

import table
from trackers import BUILD, JOBGAUGE, Tracker

WEEK = 604_800
ROUNDS = 3


def checksum_seconds(path: str) -> float:
    """The least that any reader must do."""
    began, checksum = time.perf_counter(), 0
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(1 << 16):
            checksum = zlib.crc32(chunk, checksum)
    return time.perf_counter() - began


def cost_of(*arguments: str) -> tuple[float, float]:
    """Seconds and peak MiB. What it printed is left in the file "printed"."""
    rounds = []
    for _ in range(ROUNDS):
        with open("printed", "w") as printed:
            timed = ["/usr/bin/time", "-f", "%e %M", "-o", "cost", JOBGAUGE.program, *arguments]
            subprocess.run(timed, stdout=printed, stderr=subprocess.DEVNULL, check=True)
        rounds.append([float(word) for word in Path("cost").read_text().split()])
    return statistics.median(r[0] for r in rounds), max(r[1] for r in rounds) / 1024


def drawing_seconds(page: Path) -> float:
    rounds = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(ROUNDS):
            tab = browser.new_page(viewport={"width": 1280, "height": 800})
            began = time.perf_counter()
            tab.goto(page.resolve().as_uri())
            tab.wait_for_selector("html[data-drawn=true]")
            tab.evaluate("new Promise(requestAnimationFrame)")
            rounds.append(time.perf_counter() - began)
            assert tab.locator("canvas").count() > 8
            tab.close()
    return statistics.median(rounds)


def measure(_peers: Sequence[Tracker]) -> None:
    summary = ("Summary, s", "Times a checksum", "Summary, MiB")
    page = ("Page made, s", "Page made, MiB", "Page, MB", "Page drawn, s")
    table.begin("Reading a long job on 8 GPUs", "Samples", "File, MiB", *summary, *page)
    costs = []
    for samples in (WEEK // 10, WEEK):
        subprocess.run([BUILD / "bench/week", "week.jg", str(samples)], check=True)
        os.sync()
        floor = statistics.median(checksum_seconds("week.jg") for _ in range(ROUNDS))
        seconds, mib = cost_of("report", "--json", "week.jg")
        assert json.loads(Path("printed").read_text())["recorder"]["samples"] == samples
        page_seconds, page_mib = cost_of("report", "--html", "week.html", "week.jg")
        megabytes, drawn = os.path.getsize("week.html") / 1e6, drawing_seconds(Path("week.html"))
        table.row(
            f"{samples:,}",
            f"{os.path.getsize('week.jg') / (1 << 20):.0f}",
            table.judge("summary's time", f"{seconds:.2f}", seconds < 3),
            f"{seconds / floor:.1f}",
            table.judge("summary's memory", f"{mib:.1f}", mib < 64),
            f"{page_seconds:.2f}",
            table.judge("page's memory", f"{page_mib:.1f}", page_mib < 64),
            table.judge("page's size", f"{megabytes:.2f}", megabytes < 3),
            table.judge("drawing", f"{drawn:.2f}", drawn < 2),
        )
        costs.append((seconds, page_seconds))
    os.remove("week.jg")
    growth = [whole / tenth for tenth, whole in zip(*costs, strict=True)]
    judged = [table.judge("reading's growth", f"{ratio:.1f}", ratio < 12) for ratio in growth]
    table.row("Growth", "", judged[0], "", "", judged[1], "", "", "")
