// One chart. Dygraphs writes its labels as HTML, so it is given numbers and none of the job's text.

// A list of one value stands for that value throughout.
const valueAt = (values, index) => (values.length === 1 ? values[0] : values[index]);
const readingAt = (line, index) =>
  [line.low ?? line.mean, line.mean, line.high ?? line.mean].map((values) =>
    valueAt(values, index),
  );

function firstIndexFrom(times, time) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

function extremesOf(lines, first, last) {
  let [low, high] = [Infinity, -Infinity];
  for (const line of lines) {
    for (let i = first; i <= last; i++) {
      low = Math.min(low, valueAt(line.low ?? line.mean, i) ?? low);
      high = Math.max(high, valueAt(line.high ?? line.mean, i) ?? high);
    }
  }
  return [low, high];
}

class Chart {
  canvas = el("div.graph");
  plot = el("div.plot", this.canvas);
  legend = el("span.legend");
  reading = el("span.reading");

  constructor(scene, plan) {
    this.scene = scene;
    this.element = el(
      `figure.chart.${plan.size}${plan.isWide ? ".wide" : ""}`,
      { "data-chart": plan.id },
      el("figcaption", el("span.title", plan.title), this.legend, this.reading),
      this.plot,
    );
    scene.axis.add(this, `Chart of ${plan.group ?? ""} ${plan.title}`);
    if (plan.id === "memory") this.peak = new PeakLabel(scene, this);
  }

  update(plan, times) {
    Object.assign(this, { plan, times });
    const drawn = plan.lines.filter((line) => line.colour);
    this.lines = [...drawn].reverse(); // which leaves the main one on top
    this.rows = times.map((time, index) => [
      time,
      ...this.lines.map((line) => readingAt(line, index)),
    ]);
    const entry = (line) =>
      el(
        "span",
        swatch(line.colour, line.isLimit ? "dashed" : ""),
        line.label,
        line.isLimit &&
          line.mean.length === 1 &&
          ` ${(plan.unit.tick ?? plan.unit.format)(line.mean[0])}`,
      );
    refill(this.legend, drawn.length > 1 && drawn.map(entry));
  }

  scale() {
    const { unit } = this.plan;
    const [from, to] = this.scene.axis.range.map((time) => firstIndexFrom(this.times, time));
    const extremes = (lines) => extremesOf(lines, Math.max(from - 1, 0), to);
    let [low, high] = extremes(this.lines.filter((line) => !line.isLimit));
    // A limit far above the data would flatten it, and is then only in the legend.
    for (const line of this.lines.filter((each) => each.isLimit)) {
      const limit = extremes([line])[1];
      if (limit <= high * line.reach || !(high > 0)) high = Math.max(high, limit);
    }
    if (!unit.floats) [low, high] = [0, Math.max(high, unit.leastTop)];
    [low, high] = low <= high ? [clamp(low, -1e300, 1e300), clamp(high, -1e300, 1e300)] : [0, 1];
    const room =
      high - low > Math.max(Math.abs(high) * 1e-9, 1e-290)
        ? (high - low) * (this.peak && this.scene.peak?.place ? 0.16 : 0.08) // for the label
        : Math.max(Math.abs(high) / 10, 1e-9);
    const range = [unit.floats ? low - room : 0, high + room];
    const step = unit.step((range[1] - range[0]) / (this.plan.size === "tall" ? 5 : 3.4));
    const ticks = [];
    for (let i = Math.ceil(range[0] / step); i * step <= range[1] && ticks.length < 10; i++) {
      ticks.push({
        v: i * step,
        label: i || unit.floats ? (unit.tick ?? unit.format)(i * step) : "0",
      });
    }
    return { range, ticks };
  }

  draw() {
    const { axis } = this.scene;
    const { range, ticks } = this.scale();
    const options = {
      dateWindow: axis.range,
      valueRange: range,
      axisLineColor: theme.get("line"),
      gridLineColor: theme.get("grid"),
      pixelRatio: theme.isPrinting ? 2 : null,
      axes: {
        x: { ticker: () => axis.ticks(this), drawGrid: false, axisLabelWidth: 2 },
        y: { ticker: () => ticks, axisLabelWidth: GUTTER - 6 },
      },
    };
    if (this.graph) {
      const isResized = this.drawnWidth !== this.width;
      this.graph.updateOptions(this.rows ? { ...options, file: this.rows } : options, isResized);
      if (isResized) this.graph.resize();
    } else {
      this.graph = new Dygraph(this.canvas, this.rows, { ...this.fixedOptions(), ...options });
    }
    this.rows = null;
    this.drawnWidth = this.width;
    this.peak?.draw();
  }

  fixedOptions() {
    return {
      labels: ["time", ...this.lines.map((_, index) => String(index))],
      customBars: true,
      plotter: (event) => plotSeries(event, this.lines[Number(event.setName)]),
      underlayCallback: (context, area) => plotBackdrop(context, area, this, this.scene),
      interactionModel: {},
      rightGap: MARGIN,
      axisTickSize: 3,
      axisLabelFontSize: 11,
      gridLineWidth: 1,
      axisLineWidth: 1,
    };
  }

  // The nearest point, unless the time is well outside this recording.
  indexAt(time) {
    const next = firstIndexFrom(this.times, time);
    const slack = this.scene.axis.width / 20;
    if (this.times.length > 1 && (time < this.times[0] - slack || time > this.times.at(-1) + slack))
      return null;
    return next > 0 && time - this.times[next - 1] < this.times[next] - time ? next - 1 : next;
  }

  // The keyboard moves by one point at least.
  step(from, to) {
    const [here, there] = [this.indexAt(from), this.indexAt(to)];
    if (here == null || there == null) return to;
    return this.times[
      clamp(there === here ? here + Math.sign(to - from) : there, 0, this.times.length - 1)
    ];
  }

  point(time) {
    const index = time == null ? null : this.indexAt(time);
    this.reading.textContent =
      index == null ? "" : this.plan.unit.format(valueAt(this.plan.lines[0].mean, index));
  }

  describe(time) {
    const index = this.indexAt(time);
    if (index == null) return null;
    const rows = this.plan.lines.map((line) => {
      const [low, mean, high] = readingAt(line, index).map((line.unit ?? this.plan.unit).format);
      return el(
        "tr",
        el("th", swatch(line.colour ?? "none", line.isLimit ? "dashed" : ""), line.label),
        el("td", mean),
        el("td.quiet", low !== high && `${low} to ${high}`),
      );
    });
    return [
      describeMoment(this.scene, this.times[index]),
      el("table", rows),
      describePlaces(this.scene, time, 1),
      this.peak?.describe(time),
      describeMarkers(this.scene, this, time),
    ];
  }

  remove() {
    this.graph?.destroy();
    this.scene.axis.lanes.delete(this);
  }
}
