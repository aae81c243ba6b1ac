"""The file of `report --html`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from looking import column, drag, pixels, plot, point, printed_segments, show, ticks
from playwright.sync_api import expect

import scenes
import spec
from collecting import ALERT, record
from harness import MIB, ROOT, jobgauge, report
from scenes import HOSTILE


def test_a_real_job_reads_as_it_does_in_the_terminal(page):
    jobgauge("run", "-o", "real.jg", "--", sys.executable, ROOT / "examples/train.py")
    text = jobgauge("report", "real.jg").stdout
    show(page, "real.jg")
    assert text.splitlines()[0].endswith(page.inner_text("h1 span"))
    assert f"peak {page.inner_text('.figure b >> nth=0')}" in text
    assert page.text_content(".request") == report("real.jg")["advice"]["line"]
    expect(column(page, "Phases")).to_have_text(["load", "epoch", "checkpoint"])
    for row in page.locator("[data-table=Phases] tbody tr").all():
        name, calls, time, _, _, cpu_time, peak, _ = row.locator("td").all_text_contents()
        assert re.search(" +".join([name, calls, time, cpu_time, peak]), text)
    expect(column(page, "Processes").first).to_contain_text("python")
    assert pixels(page, "memory", "memory") > 500
    assert pixels(page, "cpu", "cpu") > 500


@pytest.mark.parametrize(
    ("mib", "text"), [(406.5, "406 MiB"), (407.5, "408 MiB"), (12.25, "12.2 MiB")]
)
def test_a_tie_is_rounded_as_in_the_terminal(page, mib, text):
    Path("tie.jg").write_bytes(scenes.training(seconds=5, base=(mib - 5) * MIB) + scenes.end(5))
    show(page, "tie.jg")
    assert page.inner_text(".figure b >> nth=0") == text
    assert f"peak {text}" in jobgauge("report", "tie.jg").stdout
    assert page.evaluate(f"formatSize({mib * MIB})") == text, "as the charts have it"


def test_hover_and_zoom_reach_every_chart(page):
    show(page, scenes.training(gpus=2) + scenes.alert(60, "Nearly full.") + scenes.end(100))
    assert pixels(page, "memory", "limit") > 200
    assert pixels(page, "memory", "warning") > 25
    point(page, "memory", 0.6)
    expect(page.locator(".tip")).to_contain_text(re.compile("1m 00.* in train.*1.06 GiB.*Nearly"))
    expect(page.locator("[data-chart=gpu1-memory] .reading")).to_have_text("60.0 GiB")

    drag(page, "cpu", 0.29, 0.41)
    for name in "memory", "cpu", "disk", "gpu1-power":
        expect(ticks(page, name).first).to_have_text(re.compile("^(29|30) s"))
        expect(ticks(page, name).last).to_have_text("40 s")
    assert pixels(page, "memory", "warning") == 0
    page.keyboard.down("Shift")
    drag(page, "cpu", 0.75, 0.25)
    page.keyboard.up("Shift")
    expect(page.locator(".range")).to_have_text("35.0 s to 47.0 s")
    plot(page, "cpu").dblclick()
    expect(ticks(page, "memory").first).to_have_text("0 s")

    point(page, "phases", 0.1, 0.8)
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".range")).to_have_text("0 s to 20.0 s")


def test_the_keyboard_alone_will_do(page):
    show(page, scenes.killed())
    for _ in range(40):
        page.keyboard.press("Tab")
        if plot(page, "memory").evaluate("plot => plot === document.activeElement"):
            break
    for key in "Home", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    expect(page.locator(".tip")).to_contain_text("2.0 s in load")
    page.keyboard.press("End")
    expect(page.locator(".tip")).to_contain_text("OOM kill")
    page.keyboard.press("+")
    expect(page.locator(".range")).to_have_text("50.0 s to 1m 40.0s")
    page.keyboard.press("Shift+ArrowLeft")
    expect(page.locator(".range")).to_have_text("37.5 s to 1m 27.5s")
    page.keyboard.press("0")
    expect(page.locator(".range")).to_have_text("")
    page.locator("[data-table=Phases]").get_by_role("button", name="Mean").press("Enter")
    expect(column(page, "Phases")).to_have_text(["train", "load"])
    page.keyboard.press("Enter")
    expect(column(page, "Phases")).to_have_text(["load", "train"])


def test_a_brief_phase_is_in_microseconds_as_in_the_terminal(page):
    brief = scenes.phases(scenes.totals(0, "load", 1, 0.00025))
    show(page, scenes.training() + brief + scenes.end(100))
    expect(column(page, "Phases", 2).first).to_have_text("250 us")


def test_alerts_sort_by_their_time(page):
    alerts = [
        record(ALERT, time_us=time_us, name="slow", level="info", message=message)
        for time_us, message in ((1_250_000, "first"), (1_500_000, "second"))
    ]
    show(page, scenes.training() + b"".join(alerts) + scenes.end(100))
    heading = page.locator("[data-table=Alerts]").get_by_role("button", name="At", exact=True)
    heading.press("Enter")
    expect(column(page, "Alerts", 3)).to_have_text(["second", "first"])
    page.keyboard.press("Enter")
    expect(column(page, "Alerts", 3)).to_have_text(["first", "second"])


def test_a_finding_comes_first_and_shows_its_span(page):
    show(page, scenes.killed())
    expect(page.locator("h1")).to_contain_text("killed by the kernel: out of memory")
    finding = report("job.jg")["findings"][0]
    for words in finding["message"], finding["suggestion"], *finding["evidence"]:
        expect(page.locator(".finding").first).to_contain_text(words)
    tops = [page.locator(part).bounding_box()["y"] for part in (".findings", ".timeline")]
    assert tops[0] < tops[1]
    before = plot(page, "memory").locator("canvas").first.evaluate("canvas => canvas.toDataURL()")
    page.locator(".finding button").first.click()
    expect(page.get_by_role("button", name="Show all")).to_be_enabled()
    assert plot(page, "memory").locator("canvas").first.evaluate("c => c.toDataURL()") != before


def test_the_heat_map_shows_one_odd_rank_among_many(page):
    show(page, scenes.ranks("runs", 300, odd=151, seconds=10))
    assert 2500 < pixels(page, "ranks", "heat-3") < 4000
    point(page, "ranks", 0.5, 151 / 320)
    expect(page.locator(".tip")).to_contain_text(re.compile("Rank 151 on node18.*2.0. GiB"))
    page.mouse.down()
    page.mouse.up()
    point(page, "memory", 0)
    expect(page.locator("[data-chart=memory] .reading")).to_have_text("2.00 GiB")
    page.locator(".heat").get_by_role("button", name="CPU").click()
    expect(page.locator(".scale")).to_contain_text("3.70 cores")
    page.locator("[data-table=Ranks]").get_by_role("button", name="Peak").click()
    expect(column(page, "Ranks").first).to_have_text("151")


def test_dark_narrow_and_print(page):
    page.emulate_media(color_scheme="dark")
    show(page, scenes.training(gpus=1) + scenes.end(100))
    body = page.locator("body")
    expect(body).to_have_css("background-color", "rgb(18, 22, 28)")
    assert pixels(page, "memory", "memory") > 500
    page.set_viewport_size({"width": 380, "height": 700})
    expect(plot(page, "memory").locator("canvas").first).to_have_css("width", "352px")
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    page.evaluate(
        """addEventListener("beforeprint", () => window.printed = [
             getComputedStyle(document.body).backgroundColor,
             document.querySelector(".graph canvas").clientWidth])"""
    )
    pdf = page.pdf()
    assert page.evaluate("printed") == ["rgb(255, 255, 255)", 960]
    page.get_by_role("button", name="Light theme").click()
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    assert pixels(page, "memory", "memory") > 150
    for colour in "memory", "cpu", "gpu", "read", "write":
        assert printed_segments(page, pdf, colour) >= 99, colour


def test_a_jobs_text_stays_text(page):
    show(page, scenes.hostile())
    for part in "h1", "#where", ".traceback", ".group h3 >> nth=0", "footer":
        expect(page.locator(part)).to_contain_text(HOSTILE)
    for table in "Alerts", "Phases", "Functions", "GPUs", "Processes", "Gauges":
        expect(page.locator(f"[data-table={table}]")).to_contain_text(HOSTILE)
    assert HOSTILE in page.title()
    for each in page.locator(".plot").all():
        each.hover()
        expect(page.locator(".tip")).to_contain_text(HOSTILE)


ONE_SERIES = scenes.head("job", ["tree memory"])


@pytest.mark.parametrize(
    ("recording", "verdict", "charts"),
    [
        (scenes.spec.HEADER, "no sample", 0),
        (ONE_SERIES + scenes.sample(0, 5e6) + scenes.end(0), "finished", 1),
        (scenes.training()[:2000], "its recording stops", 3),
    ],
    ids=["empty", "one sample", "cut"],
)
def test_meagre_recordings_make_a_sensible_page(page, recording, verdict, charts):
    show(page, recording)
    expect(page.locator("h1")).to_contain_text(verdict)
    expect(page.locator(".chart")).to_have_count(charts)
    text = page.inner_text("body")
    assert not re.search(r"NaN|undefined|null|Infinity|\bnan\b|GPU", text)
    assert pixels(page, "memory", "memory") > 10 if charts else "nothing to chart" in text


NOTEBOOK = """
import sys, jobgauge
with jobgauge.track() as run:
    with jobgauge.phase(sys.argv[1]):
        data = b"x" * 50_000_000
    print(run._repr_html_())
print(jobgauge.load(run.path)._repr_html_())
run.save_html("saved.html")
assert open("saved.html", encoding="utf-8").read() == run.to_html()
try:
    run.save_html(run.path)
    sys.exit("the recording was replaced")
except ValueError:
    assert run.summary()["phases"] == jobgauge.load(run.path).summary()["phases"]
"""


def test_a_run_shows_itself_in_a_notebook(page):
    cells = subprocess.check_output([sys.executable, "-X", "utf8", "-c", NOTEBOOK, HOSTILE])
    Path("notebook.html").write_bytes(b'<!doctype html><meta charset="utf-8">' + cells)
    page.goto(Path("notebook.html").resolve().as_uri())
    for index, verdict in enumerate(["is running", "finished"]):
        frame = page.frame_locator(f"iframe >> nth={index}")
        expect(frame.locator("h1")).to_contain_text(verdict)
        expect(column(frame, "Phases")).to_have_text([HOSTILE])
        expect(ticks(frame, "memory").first).to_have_text("0 s")
    assert [frame.evaluate("origin") for frame in page.frames[1:]] == ["null", "null"]
    assert page.locator("body > *").count() == 2


def test_traffic_and_room_have_charts_once_they_move(page):
    devices = {b"network_received": b"host", b"infiniband_sent": b"host", b"space_free": b"/<i>"}
    data = spec.HEADER + spec.record(spec.START, spec.fields(id=b"1", unix_us=10**15))
    for index, (name, device) in enumerate(devices.items()):
        data += spec.series(index, name, device, kind=int(device == b"host"))
    for second in range(20):
        data += spec.key_sample(second * 10**6, second * 100 * MIB, second, (30 - second) * MIB)
    show(page, data + scenes.end(20))
    expect(page.locator("[data-chart=host-network]")).to_contain_text("Network of the whole node")
    expect(page.locator("[data-chart=filesystem-0]")).to_contain_text("Room on /<i>")
    expect(page.locator("[data-chart=host-infiniband]")).to_have_count(0)
    assert pixels(page, "host-network", "read") > 200
