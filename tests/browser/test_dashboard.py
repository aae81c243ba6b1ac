"""The collector's page."""

import os
import re
import subprocess
from pathlib import Path

from looking import column, drag, ticks
from playwright.sync_api import expect

import scenes
from collecting import collector, head
from harness import JOBGAUGE, started
from scenes import HOSTILE

# Each line that it reads begins a phase.
JOB = f'while read -r name; do {JOBGAUGE} mark begin "$name"; done'


def test_it_follows_a_running_job_and_keeps_the_zoom(page):
    with collector() as server:
        page.origin = server.url
        page.goto(server.url)
        expect(page.locator("main")).to_contain_text("No jobs yet")
        command = [JOBGAUGE, "run", "--push", server.url, "--", "sh", "-c", JOB]
        with started(command, stdin=subprocess.PIPE) as job:
            expect(column(page, "Jobs")).to_have_text(["Running"])
            page.get_by_role("link", name="sh -c").click()
            expect(page.locator("h1")).to_contain_text("running")
            expect(page.locator("#status")).to_have_text("Live")
            print("first", file=job.stdin, flush=True)
            expect(column(page, "Phases")).to_have_text(["first"])
            drag(page, "memory", 0.3, 0.6)
            expect(page.locator(".range")).to_contain_text(" to ")
            zoom, labels = page.inner_text(".range"), ticks(page, "memory").all_text_contents()

            print(HOSTILE, file=job.stdin, flush=True)
            expect(column(page, "Phases")).to_have_text(["first", HOSTILE])
            job.stdin.close()
            expect(page.locator("h1")).to_contain_text("finished")
            expect(page.locator("#status")).to_have_text("")
            assert page.inner_text(".range") == zoom
            assert ticks(page, "memory").all_text_contents() == labels
            job.wait(60)
        page.get_by_role("link", name="All jobs").click()
        expect(column(page, "Jobs")).to_have_text(["Ended"])
        page.goto("about:blank")


def test_the_list_filters_and_says_when_the_collector_is_gone(page):
    with collector() as server:
        page.origin = server.url
        server.put("hostile", scenes.hostile())
        server.put("training", scenes.training() + scenes.end(100))
        server.put("named", head("named", {"name": "sweep-3", "job_id": "9"}) + scenes.end(1))
        page.goto(server.url)
        expect(column(page, "Jobs")).to_have_text(["Failed", "Ended", "Ended"])
        expect(column(page, "Jobs", 2)).to_have_text([HOSTILE, "sweep-3", "\N{EN DASH}"])
        assert [server.get(f"jobs?job_id={each}")["count"] for each in ("sweep-3", "9")] == [1, 1]
        page.get_by_role("searchbox").fill("onerror FAILED")
        expect(column(page, "Jobs", 2)).to_have_text([HOSTILE])
        assert page.errors == []
        server.kill()
        expect(page.locator("#status")).to_contain_text("does not answer")
        expect(column(page, "Jobs")).to_have_count(1)
        page.goto("about:blank")
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


def test_each_rank_has_a_page_of_its_own(page):
    with collector(folder=scenes.ranks("runs", 20, seconds=10)) as server:
        page.origin = server.url
        page.goto(f"{server.url}/#job/r0")
        expect(page.locator("#where")).to_contain_text("20 ranks on 3 hosts")
        page.get_by_role("link", name="9", exact=True).click()
        expect(page.locator("#where")).to_contain_text("node1")
        expect(page.locator("footer")).to_contain_text("runs/9.jg")
        page.goto("about:blank")


def test_a_token_is_asked_for_and_goes_only_into_a_header(page):
    Path("collected").mkdir()
    Path("collected/job.jg").write_bytes(scenes.killed())
    with collector(env=os.environ | {"JOBGAUGE_TOKEN": "sesame"}) as server:
        page.origin = server.url
        page.goto(f"{server.url}/#job/training")
        page.get_by_label("Token").fill("guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That token is wrong.")
        page.get_by_label("Token").fill(" sesame ")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text("out of memory")
        page.reload()
        expect(page.locator("h1")).to_contain_text("out of memory")
        assert "sesame" not in "".join([page.url, page.content(), *page.asked])
        assert (page.context.cookies(), page.evaluate("localStorage.length")) == ([], 0)

        # Were a job's text ever taken for markup, the policy would still not run it.
        with page.expect_console_message(lambda message: "inline event handler" in message.text):
            page.evaluate("text => document.body.insertAdjacentHTML('beforeend', text)", HOSTILE)
        page.evaluate("document.images[0].dispatchEvent(new Event('error'))")
        assert page.evaluate("window.hit") is None
        page.goto("about:blank")
    page.errors[:] = [each for each in page.errors if not re.search("401|Security Policy", each)]
