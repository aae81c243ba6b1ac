"""The page of many runs, as a file and in the dashboard."""

from pathlib import Path

from looking import column
from playwright.sync_api import expect

from collecting import collector
from listing import groups, listed, task
from scenes import HOSTILE


def make_sweep():
    sizes = [100, 110, 900, 120]
    paths = [task(i, mib, name="fit", labels={"lr": f"1e-{i}"}) for i, mib in enumerate(sizes)]
    odd = {"name": HOSTILE, "labels": {"<i>": HOSTILE}, "words": [HOSTILE], "user": HOSTILE}
    return [*paths, task(4, 50, ending={"exit_code": 1}, **odd)]


def cells(page, title):
    titles = page.locator('[data-table="Runs"] th').all_text_contents()
    return column(page, "Runs", titles.index(title))


def test_the_file_sorts_groups_and_leads_into_each_job(page):
    make_sweep()
    listed(".", "--html", "runs.html")
    page.goto(Path("runs.html").resolve().as_uri())
    expect(page.locator("h1")).to_have_text("5 runs, 1 failed")
    expect(column(page, "Groups")).to_have_text(["fit", HOSTILE])
    expect(page.locator(".request").first).to_have_text(groups("name")["fit"]["advice"]["line"])
    expect(page.locator(".requests")).to_contain_text("(job 102, lr=1e-2) used 900 MiB")
    assert cells(page, "<i>").last.text_content() == HOSTILE
    memory = page.locator('[data-histogram="peak_memory_bytes"] .bins')
    assert memory.get_attribute("aria-label").startswith(
        "50.0 MiB to 100 MiB: 1 run, 1 failed; 100 MiB to 150 MiB: 3 runs; 900 MiB"
    )

    page.get_by_role("button", name="fit", exact=True).click()
    page.get_by_role("button", name="Memory", exact=True).click()
    expect(cells(page, "lr")).to_have_text(["1e-2", "1e-3", "1e-1", "1e-0"])
    assert "failed" not in memory.get_attribute("aria-label")
    page.get_by_role("link", name="./step900").click()
    expect(page.locator("h1")).to_contain_text("./step900 finished")
    expect(page.locator('[data-chart="memory"] canvas').first).to_be_visible()
    page.get_by_role("link", name="All runs").click()
    page.get_by_role("searchbox").fill("110 mib")
    expect(cells(page, "lr")).to_have_text(["1e-1"])
    page.get_by_role("button", name="By User").click()
    expect(column(page, "Groups")).to_have_text(["(none)", HOSTILE])


def test_a_job_whose_page_does_not_fit_gets_the_command_for_it(page):
    path = Path(task(0)).rename("it's long.jg")
    with path.open("ab") as file:
        file.truncate(257 << 20)
    listed(".", "--html", "runs.html")
    page.goto(Path("runs.html").resolve().as_uri() + "#run/0")
    expect(page.locator(".request")).to_have_text(
        "jobgauge report --html job.html -- './it'\\''s long.jg'"
    )


def test_the_dashboard_has_the_same_and_follows_new_runs(page):
    *first, last = make_sweep()
    with collector() as server:
        page.origin = server.url
        for path in first:
            server.put(Path(path).stem, Path(path).read_bytes())
        page.goto(server.url)
        page.get_by_role("link", name="Use and requests").click()
        expect(page.locator(".request")).to_have_text([groups("name")["fit"]["advice"]["line"]])
        server.put(Path(last).stem, Path(last).read_bytes())
        expect(cells(page, "Name")).to_have_text([HOSTILE, *["fit"] * 4])
        page.get_by_role("link", name="./step900").click()
        expect(page.locator("h1")).to_contain_text("./step900 finished")
        page.goto("about:blank")
