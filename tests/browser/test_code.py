"""Python stacks in the page."""

import re
import sys
from pathlib import Path

from looking import column, drag, pixels, point, show
from playwright.sync_api import expect

import code_scenes
import scenes
from code_scenes import DAY, MAIN, MODULE, RUNNING, WRAPPERS
from collecting import KILL, collector, record
from harness import jobgauge
from scenes import HOSTILE, SECOND

FINISHED = code_scenes.training() + scenes.end(100)


def boxes(page):
    return page.locator(".boxes button")


def box(page, label):
    return page.locator(f'.boxes button[aria-label^="{label},"]')


def shares(page):
    """The drawn width of each box, in percent."""
    return page.evaluate(
        """() => Object.fromEntries([...document.querySelectorAll(".boxes button")].map((box) =>
             [box.textContent, Math.round(100 * box.offsetWidth / box.parentNode.clientWidth)]))"""
    )


def choose(page, name):
    page.locator(".controls").get_by_role("button", name=name, exact=True).click()


def test_the_graph_and_the_lines_follow_the_zoom_and_the_kind_of_time(page):
    show(page, FINISHED)
    assert shares(page) == {
        "All": 100,
        "train.py:50": 100,
        "train.py:20 in step": 60,
        "torch": 60,
        "model.py:7 in forward": 60,
        "train.py:10 in load": 20,
        "train.py:19 in step": 20,
        "torch __next__": 20,
    }
    text = jobgauge("report", "job.jg").stdout
    expect(column(page, "Lines")).to_have_count(3)
    for row in page.locator("[data-table=Lines] tbody tr").all():
        assert re.search(" +".join(row.locator("td").all_text_contents()[:4]), text)
    kinds = [box(page, label) for label in ("train.py:10 in load", "train.py:19 in step", "torch")]
    assert len({each.evaluate("e => getComputedStyle(e).backgroundImage") for each in kinds}) == 3
    box(page, "model.py:7 in forward").hover()
    expect(page.locator(".frame-tip")).to_contain_text("forward/job/model.py:71m 00s, 60%")

    for kind, line in (
        ("Waiting", "train.py:19 in step"),
        ("Background waits", "log.py:3 in listen"),
    ):
        choose(page, kind)
        expect(column(page, "Lines")).to_have_text([line])
        assert shares(page)[line] == 100
    choose(page, "GPU idle")
    expect(column(page, "Lines", 1)).to_have_text(["20.0 s"])
    choose(page, "All")
    drag(page, "lines", 0.1, 0.3)
    expect(column(page, "Lines", 2)).to_have_text(
        ["50%", re.compile("3[78]%"), re.compile("1[23]%")]
    )
    assert shares(page)["train.py:10 in load"] == 50


def test_frames_open_by_mouse_and_keyboard_also_on_a_dark_narrow_screen(page):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 380, "height": 700})
    show(page, FINISHED)
    assert pixels(page, "lines", "own-running") > 2000
    box(page, "torch").click()
    assert shares(page)["module.py:100 in _call_0"] == 100
    expect(boxes(page)).to_have_count(18)
    page.keyboard.press("Escape")
    expect(boxes(page)).to_have_count(8)

    page.get_by_role("button", name="Running", exact=True).press("Enter")
    page.get_by_role("button", name="Fold libraries").focus()
    for key in "Tab", "Home", "ArrowDown", "ArrowDown", "ArrowRight":
        page.keyboard.press(key)
    expect(page.locator(".frame-tip")).to_contain_text("/job/train.py:10")
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    page.keyboard.press("Enter")
    assert shares(page) == {"All": 100, "train.py:50": 100, "train.py:10 in load": 100}
    page.keyboard.press("ArrowUp")
    expect(box(page, "train.py:50")).to_be_focused()


def test_a_death_the_peak_and_an_alert_name_their_lines(page):
    full = dict.fromkeys(("used_kib", "limit_kib", "held_kib"), 1124 << 10)
    victim = {"pid": 7, "name": "python", "had_sigkill": 1, "counted_by": "cgroup"}
    kill = record(KILL, time_us=100 * SECOND, count=1, **full, **victim)
    show(page, code_scenes.training() + kill + scenes.end(100, signal=9))
    expect(page.locator(".death > p")).to_have_text("python (pid 7) was at model.py:7 in forward.")
    assert page.inner_text(".death .stack").splitlines() == [
        "forward /job/model.py:7",
        "40 frames in torch",
        "step /job/train.py:20",
        "<module> /job/train.py:50",
    ]
    expect(page.locator(".builders > li")).to_have_text(
        ["512 MiBmodel.py:7 in forward", "256 MiBtrain.py:10 in load"]
    )
    page.locator("[data-table=Alerts] summary").click()
    expect(page.locator("[data-table=Alerts] .place")).to_have_text("load /job/train.py:10")
    expect(page.locator(".peak-label")).to_have_text("model.py:7 in forward")
    point(page, "memory", 0.999)
    expect(page.locator(".tip")).to_contain_text("Memory peaked at model.py:7 in forward")
    point(page, "cpu", 0.1)
    expect(page.locator(".tip")).to_contain_text("train.py:10 in load 100%, running")


def test_ranks_merge_on_the_timeline_whatever_their_clocks_say(page):
    show(page, code_scenes.two_hosts("runs", skew_seconds=3600))
    drag(page, "lines", 0.02, 0.12)
    expect(column(page, "Lines")).to_have_text(["train.py:10 in load"])
    expect(column(page, "Lines", 1)).to_have_text([re.compile(r"(19\.9|20\.[01]) s")])
    expect(page.locator(".peak-label")).to_be_hidden()
    page.locator(".peak").get_by_role("button", name="Show 1m 40s").click()
    expect(page.locator(".peak-label")).to_be_visible()


def test_a_librarys_job_is_not_folded_but_recursion_is(page):
    stacks = code_scenes.Stacks()
    stack = [WRAPPERS[0], *[WRAPPERS[1]] * 50, WRAPPERS[2]]
    times = stacks.times(0, 99, (stack, MAIN | RUNNING, 99), ([MODULE], MAIN | RUNNING, 0.01))
    show(page, scenes.training() + times + scenes.end(100))
    assert list(shares(page)) == ["All", *(f"module.py:{100 + i} in _call_{i}" for i in range(3))]


def test_a_month_of_30000_stacks_keeps_its_lines_and_its_odd_hours(page):
    show(page, code_scenes.month())
    assert Path("page.html").stat().st_size < 1_000_000
    assert boxes(page).count() < 1500
    expect(column(page, "Lines")).to_have_text([re.compile(r"common.py:\d+ in helper")] * 8)
    expect(box(page, "All")).to_have_attribute("aria-label", re.compile("29d 23h|30d 00h"))
    point(page, "lines", (20 * DAY + 5400) / (30 * DAY))
    expect(page.locator(".tip code").first).to_have_text("train.py:10 in load")
    page.mouse.down()
    page.mouse.up()
    expect(column(page, "Lines").first).to_have_text("train.py:10 in load")
    expect(box(page, "train.py:10 in load")).to_be_visible()
    expect(page.locator(".flame .remarks")).to_contain_text("may be from just outside")


def test_no_line_stands_for_a_moment_that_many_share(page):
    stacks = code_scenes.Stacks()
    rows = [([("/job/a.py", line, "f")], MAIN | RUNNING, 2.5) for line in range(1, 21)]
    first = stacks.times(0, 51.2, *rows)
    show(page, scenes.training() + first + stacks.times(51.2, 100, rows[0]) + scenes.end(100))
    bands = page.evaluate(
        """() => bandsOfPlaces(readCode(JSON.parse(data.textContent)).places)
                   .map((band) => band.frame.label)"""
    )
    assert bands == ["many lines", "a.py:1 in f"]


def test_a_job_without_python_shows_none_of_it(page):
    show(page, scenes.killed())
    assert "code" not in scenes.data_in(Path("page.html").read_text())
    parts = ".flame, .death, .peak *, .with-stack, .jump, [data-chart=lines], .peak-label:visible"
    expect(page.locator(parts)).to_have_count(0)


def test_names_stay_text_in_every_part(page):
    first = [(f"/job/{HOSTILE[9:]}", 1, HOSTILE)]
    show(page, code_scenes.training(first) + scenes.end(100))
    for summary in page.locator(".with-stack > summary").all():
        summary.click()
    for part in ".peak > p", ".builders .stack >> nth=1", "[data-table=Alerts] .stack":
        expect(page.locator(part)).to_contain_text(HOSTILE)
    expect(page.locator("[data-table=Lines]")).to_contain_text(HOSTILE)
    boxes(page).filter(has_text=HOSTILE).hover()
    expect(page.locator(".frame-tip")).to_contain_text(HOSTILE)
    point(page, "lines", 0.1)
    expect(page.locator(".tip")).to_contain_text(HOSTILE)


# It stays in its function until the recording has that stack.
ODD_NAMES = """
import os, sys, time
def wait():
    while b"</script>" not in open("odd.jg", "rb").read():
        time.sleep(0.05)
    time.sleep(0.3)
file = os.fsdecode(b"/job/'\\xff\\x1b\\n\\xe2\\x80\\xae.py")
names = {"co_name": NAME, "co_filename": file}
names |= {"co_qualname": NAME} if sys.version_info >= (3, 11) else {}
wait.__code__ = wait.__code__.replace(**names)
wait()
"""


def test_a_real_jobs_odd_names_are_spelled_out(page):
    Path("odd.py").write_text(ODD_NAMES.replace("NAME", repr(HOSTILE)))
    jobgauge("run", "-o", "odd.jg", "--", sys.executable, "odd.py")
    show(page, "odd.jg")
    label = re.escape(r"'\xff\x1b\n\xe2\x80\xae.py:") + r"\d in " + re.escape(HOSTILE)
    assert any(re.fullmatch(label, text) for text in column(page, "Lines").all_text_contents())


def test_the_dashboard_keeps_its_frame_as_the_job_goes_on(page):
    zoomed = "train.py:20 in step"
    with collector() as server:
        page.origin = server.url
        server.put("training", first := code_scenes.training())
        page.goto(f"{page.origin}/#job/training")
        box(page, zoomed).click()
        more = code_scenes.Stacks().times(100, 400, (code_scenes.LOAD, MAIN | RUNNING, 300))
        server.put("training", more + scenes.end(400), len(first))
        expect(column(page, "Lines").first).to_have_text("train.py:10 in load")
        expect(box(page, zoomed)).to_be_focused()
        assert shares(page)[zoomed] == 100
        page.goto("about:blank")
