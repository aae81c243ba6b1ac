// Lines of code on the timeline: the one that the job was mostly at, and the one of the peak.

const NEAR_PIXELS = 7;
const PLACES_IN_TIP = 4;
// A line with less of a moment's time than this does not stand for that moment.
const LEAST_BAND_SHARE = 0.1;
const MANY_LINES = { label: "many lines", at: "", isUsers: false };

function describePlaces({ code, whose }, time, most) {
  const cells = code?.places.filter((cell) => cell.start <= time && time <= cell.end) ?? [];
  const own = cells.filter((cell) => time < cell.end);
  const places = placesIn(own.length > 0 ? own : cells, [0, Infinity]).slice(0, most);
  if (places.length === 0) return null;
  return el(
    "div.places",
    el("p.quiet", `Python${whose}, over ${formatDuration(code.placeStep)}`),
    places.map((place) =>
      el(
        "p",
        el("code", place.frame.label),
        ` ${formatPercent(100 * place.share)}`,
        el("span.quiet", waitingShare(place) > 0.5 ? ", waiting" : ", running"),
      ),
    ),
  );
}

// Buckets in a row that have the same top place.
function bandsOfPlaces(cells) {
  const buckets = new Map();
  for (const cell of cells) {
    if (!buckets.has(cell.start)) buckets.set(cell.start, []);
    buckets.get(cell.start).push(cell);
  }
  const bands = [];
  for (const [start, own] of [...buckets].sort(([a], [b]) => a - b)) {
    const [top] = placesIn(own, [0, Infinity]);
    const [last, { end }] = [bands.at(-1), own[0]];
    if (!top) continue;
    if (top.share < LEAST_BAND_SHARE) top.frame = MANY_LINES;
    if (last?.frame === top.frame && start - last.end < (end - start) / 2) {
      last.end = end;
      addTime(last, top);
    } else {
      bands.push({ ...top, start, end });
    }
  }
  return bands;
}

// The colours of the flame graph.
const colourOfFrame = (isUsers, doing) => `${isUsers ? "own" : "library"}-${doing}`;

class LineStrip {
  canvas = el("canvas");
  plot = el("div.plot.strip", { "data-chart": "lines" }, this.canvas);

  constructor(scene) {
    this.scene = scene;
    scene.axis.add(this, "The line of Python that the job was mostly at");
  }

  draw() {
    const { axis, code } = this.scene;
    if (this.code !== code) Object.assign(this, { code, bands: bandsOfPlaces(code.places) });
    const context = freshContext(this.canvas, ROW_PIXELS);
    const middle = ROW_PIXELS / 2 + 0.5;
    context.fillStyle = theme.get("quiet");
    context.textAlign = "right";
    context.fillText("Python", GUTTER - 8, middle);
    context.textAlign = "left";
    for (const band of this.bands) {
      const left = Math.max(axis.toX(this, band.start), GUTTER);
      const width = Math.min(axis.toX(this, band.end), this.width - MARGIN) - left;
      if (width <= 0) continue;
      const doing = waitingShare(band) > 0.5 ? "waiting" : "running";
      context.fillStyle = theme.get(colourOfFrame(band.frame.isUsers, doing));
      context.fillRect(left, 1, width > 3 ? width - 1 : width, ROW_PIXELS - 2);
      const label = [band.frame.label, band.frame.at].find(
        (text) => width > 24 && context.measureText(text).width < width - 9,
      );
      context.fillStyle = theme.get("ink");
      if (label) context.fillText(label, left + 5, middle);
    }
  }

  describe(time) {
    const places = describePlaces(this.scene, time, PLACES_IN_TIP);
    return places && [describeMoment(this.scene, time), places];
  }

  pick(time) {
    const band = bandAt(this.bands, time);
    if (band) this.scene.axis.show(band.start, band.end);
  }
}

// On the chart of memory, if that is of the recording with the peak.
class PeakLabel {
  element = el("code.peak-label", { hidden: "" });
  dot = el("span.peak-dot", { hidden: "" });

  constructor(scene, chart) {
    Object.assign(this, { scene, chart });
    chart.plot.append(this.dot, this.element);
  }

  draw() {
    const { axis, peak } = this.scene;
    const { chart, element, dot } = this;
    const place = peak?.place?.stack?.place;
    element.hidden = dot.hidden = !(
      place &&
      peak.time >= axis.range[0] &&
      peak.time <= axis.range[1]
    );
    if (element.hidden) return;
    const x = axis.toX(chart, peak.time);
    const y = Math.max(chart.graph.toDomYCoord(peak.bytes), 0);
    Object.assign(dot.style, { left: `${x}px`, top: `${y}px` });
    element.textContent = place.label;
    // Memory rises towards its peak, so there is mostly room on the left.
    const room = { left: x - GUTTER - NEAR_PIXELS, right: chart.width - x - NEAR_PIXELS };
    element.style.maxWidth = `${Math.max(room.left, room.right)}px`;
    const width = element.offsetWidth;
    element.style.left = `${width <= room.left + 1 ? x - NEAR_PIXELS - width : x + NEAR_PIXELS}px`;
    element.style.top = `${Math.max(y - 19, -4)}px`;
  }

  describe(time) {
    const { axis, peak } = this.scene;
    const pixels = peak && Math.abs(axis.toX(this.chart, peak.time) - axis.toX(this.chart, time));
    return peak && pixels < NEAR_PIXELS && el("p.marker", swatch("memory", "dot"), peak.sentence);
  }
}
