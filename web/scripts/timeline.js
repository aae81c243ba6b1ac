// The section with all that has an axis of time.

const levelOf = (alert) => (ALERT_LEVELS.includes(alert.level) ? alert.level : "info");

const indexOfRank = (data, number) =>
  data.summary.ranks.findIndex((rank) => !rank.nested && rank.rank === number);
// The times of alerts and findings count from the start of their own recordings.
const offsetOfRank = (data, number) => data.recordings[indexOfRank(data, number)]?.offset ?? 0;
const timeOfAlert = (data, alert) => alert.at_seconds + offsetOfRank(data, alert.rank);

function markersOf(data) {
  const whose = (alert) =>
    data.recordings.length > 1 && alert.rank != null ? `Rank ${alert.rank}: ` : "";
  const alerts = data.summary.alerts.map((alert) => ({
    time: timeOfAlert(data, alert),
    level: levelOf(alert),
    name: alert.name,
    message: whose(alert) + alert.message,
  }));
  const kills = data.recordings
    .filter((recording) => recording.killed_at != null)
    .map((recording) => ({
      time: recording.offset + recording.killed_at,
      level: "critical",
      name: "OOM kill",
      message: data.recordings.length > 1 && recording.label,
    }));
  return [...alerts, ...kills];
}

class Timeline {
  scene = { axis: new Axis(() => this.showRange()), phases: arrangeBands([]), markers: [] };
  strip = new PhaseStrip(this.scene);
  lines = null; // these two once the job has shown Python
  flame = null;
  charts = [];
  chosen = null; // the path of the recording that has the charts, if not the lead's

  range = el("span.range");
  resetButton = button("reset", "Show all", () => this.scene.axis.reset());
  heatPlace = el("div");
  chooser = el("div.chooser");
  chartPlace = el("div.charts");
  remarks = el("p.quiet.remarks");
  bar = el(
    "div.bar",
    el(
      "div.heading",
      el("h2", "Timeline"),
      this.range,
      el("span.hint", "Drag to zoom, Shift-drag to move. Keys: ← → + − 0"),
      el(
        "span.choices",
        button("in", "+", () => this.scene.axis.scale(0.5), { "aria-label": "Zoom in" }),
        button("out", "−", () => this.scene.axis.scale(2), { "aria-label": "Zoom out" }),
        this.resetButton,
      ),
    ),
    this.strip.plot,
  );
  element = el(
    "section.timeline",
    this.bar,
    this.heatPlace,
    this.chooser,
    this.chartPlace,
    this.remarks,
    this.scene.axis.tip,
  );

  constructor() {
    this.watcher = new ResizeObserver(() => {
      if (this.element.clientWidth !== this.drawnWidth) this.scene.axis.drawSoon();
    });
    this.watcher.observe(this.element);
  }

  update(data, code) {
    this.data = data;
    const picked = data.summary.ranks.findIndex(
      (rank, index) => rank.path === this.chosen && data.recordings[index].charts,
    );
    const index = picked < 0 ? data.lead : picked;
    const { charts, offset } = data.recordings[index];
    const times = charts.times.map((time) => time + offset);
    const colourOf = phaseColours(data.summary);
    const { scene } = this;
    scene.axis.span = Math.max(data.span, times.at(-1) ?? 0);
    scene.markers = markersOf(data);
    scene.code = code;
    scene.peak = code?.peak?.recording === index ? code.peak : null;
    if (code?.places.length > 0) this.showCode(data.recordings.length > 1);
    scene.phases = arrangeBands(
      charts.bands.map((band) => ({
        ...band,
        start: band.start + offset,
        end: band.end + offset,
        colour: colourOf(band.name),
      })),
    );
    this.strip.plot.hidden = scene.markers.length + scene.phases.rows.length === 0;
    if (data.recordings.length > 1) this.showRanks(index);
    const lack = document.getElementById("lack").content.textContent;
    this.showCharts(lack ? [] : planCharts(charts), times);
    this.bar.hidden = scene.axis.lanes.size === 1 && this.strip.plot.hidden;
    const leftOut =
      charts.calls_left_out + scene.phases.leftOut + data.summary.phase_calls_not_in_timeline;
    refill(
      this.remarks,
      lack ||
        (this.charts.length === 0 && "There is nothing to chart: the recording holds no sample."),
      leftOut > 0 &&
        ` The timeline has no room for ${plural(leftOut, "call")} of phases. The tables count them all.`,
    );
    scene.axis.draw();
  }

  choose(index) {
    if (!this.data.recordings[index]?.charts) return;
    this.chosen = this.data.summary.ranks[index].path;
    this.update(this.data, this.scene.code);
  }

  showCode(hasRanks) {
    if (!this.flame) {
      this.lines = new LineStrip(this.scene);
      this.flame = new FlameGraph(this.scene);
      this.bar.append(this.lines.plot);
      const jump = () => this.flame.element.scrollIntoView({ block: "start" });
      this.range.after(button("flame", "Flame graph ↓", jump, { class: "link jump" }));
      this.remarks.after(this.flame.element);
    }
    this.scene.whose = hasRanks ? " of all ranks" : "";
    this.flame.update();
  }

  showRanks(shown) {
    this.heat ??= new HeatMap(this.scene, (index) => this.choose(index));
    if (!this.heat.element.parentNode) this.heatPlace.append(this.heat.element);
    this.heat.update(this.data);
    const options = this.data.recordings.flatMap(({ label, charts }, index) =>
      charts ? [{ label, index }] : [],
    );
    const count = this.data.recordings.length;
    renew(this.chooser, [options, shown, count], () => [
      el(
        "label",
        "Charts of ",
        el(
          "select",
          { "data-key": "recording", onchange: (event) => this.choose(Number(event.target.value)) },
          options.map(({ label, index }) =>
            el("option", { value: index, selected: index === shown && "" }, label),
          ),
        ),
      ),
      options.length < count &&
        el(
          "span.quiet",
          `Of ${formatCount(count)} recordings, the page has charts of those that stand out.`,
        ),
    ]);
  }

  showCharts(plans, times) {
    renew(
      this.chartPlace,
      plans.map((plan) => [plan.id, plan.model, plan.lines.map((line) => line.label)]),
      () => {
        this.charts.forEach((chart) => chart.remove());
        this.charts = plans.map((plan) => new Chart(this.scene, plan));
        const groups = new Map();
        return plans.map((plan, index) => {
          const { element } = this.charts[index];
          if (!plan.group) return element;
          const isNew = !groups.has(plan.group);
          if (isNew) groups.set(plan.group, el("div.grid"));
          groups.get(plan.group).append(element);
          return (
            isNew &&
            el(
              "div.group",
              el("h3", plan.group, " ", el("span.quiet", plan.model)),
              groups.get(plan.group),
            )
          );
        });
      },
    );
    this.charts.forEach((chart, index) => chart.update(plans[index], times));
  }

  showRange() {
    const { axis } = this.scene;
    this.drawnWidth = this.element.clientWidth;
    this.range.textContent = axis.zoom
      ? axis.zoom.map((time) => formatMoment(time, axis.width / 100)).join(" to ")
      : "";
    this.resetButton.setAttribute("aria-disabled", !axis.zoom && !axis.marked);
    this.flame?.draw();
  }

  // Marks a span, zooms to it with some room around, and brings the chart that tells most into view.
  reveal(from, to, { ranks, device, recording } = {}) {
    const { axis } = this.scene;
    if (ranks?.length) this.choose(indexOfRank(this.data, ranks[0]));
    if (recording != null) this.choose(recording);
    const room = to > from ? (to - from) / 4 : Math.min(axis.span / 10, 120);
    axis.marked = [from, to];
    axis.show(Math.max(from - room, 0), Math.min(to + room, axis.span));
    const chart = this.charts.find((each) => device && each.plan.device === device);
    (chart?.element ?? this.element).scrollIntoView({ block: chart ? "center" : "start" });
    (chart ?? this.charts[0])?.plot.focus({ preventScroll: true });
  }

  remove() {
    this.watcher.disconnect();
    this.charts.forEach((chart) => chart.remove());
  }
}
