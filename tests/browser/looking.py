"""Ways to use a page, and to see what it has drawn."""

import re
import zlib
from pathlib import Path

from scenes import page_of

GUTTER, MARGIN = 72, 8

# How many pixels of a canvas have the colour of a CSS variable, give or take a little.
COUNT_PIXELS = """(canvas, name) => {
  const colour = getComputedStyle(canvas).getPropertyValue(name).match(/\\w\\w/g);
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const {data} = copy.getImageData(0, 0, canvas.width, canvas.height);
  const wanted = colour.map((pair) => parseInt(pair, 16));
  let count = 0;
  for (let i = 0; i < data.length; i += 4)
    count += data[i + 3] > 120 && wanted.every((part, j) => Math.abs(part - data[i + j]) < 25);
  return count;
}"""


def show(page, source):
    page_of(source)
    page.goto(Path("page.html").resolve().as_uri())
    page.wait_for_selector("html[data-drawn=true]")


def plot(page, name):
    return page.locator(f'.plot[data-chart="{name}"], [data-chart="{name}"] .plot')


def pixels(page, name, colour):
    return plot(page, name).locator("canvas").first.evaluate(COUNT_PIXELS, f"--{colour}")


def printed_segments(page, pdf, colour):
    """How many straight lines a PDF strokes in the colour of a CSS variable."""
    text = page.evaluate("c => getComputedStyle(document.body).getPropertyValue(c)", f"--{colour}")
    count = 0
    for start in re.finditer(rb"/FlateDecode\n/Length \d+>> stream\n", pdf):
        pen, segments = None, 0
        for line in zlib.decompressobj().decompress(pdf[start.end() :]).splitlines():
            if parts := re.match(rb"([\d.]+) ([\d.]+) ([\d.]+) RG", line):
                pen = "#" + bytes(round(255 * float(part)) for part in parts.groups()).hex()
            count += segments if line == b"S" and pen == text else 0
            segments = segments + 1 if line.endswith(b" l") else 0
    return count


def ticks(page, name):
    return plot(page, name).locator(".dygraph-axis-label-x")


def point(page, name, across, down=0.5):
    """Moves the mouse to a part of a plot's width and height."""
    plot(page, name).scroll_into_view_if_needed()
    box = plot(page, name).bounding_box()
    width = box["width"] - GUTTER - MARGIN
    page.mouse.move(box["x"] + GUTTER + across * width, box["y"] + down * box["height"])


def drag(page, name, start, stop):
    point(page, name, start)
    page.mouse.down()
    point(page, name, stop)
    page.mouse.up()


def column(page, table, index=0):
    return page.locator(f'[data-table="{table}"] tbody td:nth-child({index + 1})')
