// The strip above the charts: the calls of phases in rows by depth, under the alerts' markers.

const ALERT_LEVELS = ["info", "warning", "critical"];
const PHASE_COLOURS = 7;
const ROW_PIXELS = 19;
const MARKER_PIXELS = 13;
const ROWS_PER_DEPTH = 3;
const MOST_ROWS = 6;

function phaseColours(summary) {
  const places = new Map(summary.phases.map((phase, index) => [phase.name, index]));
  return (name) => `phase-${(places.get(name) ?? PHASE_COLOURS - 1) % PHASE_COLOURS}`;
}

// Calls of one depth that overlap, as those of threads and workers do, take further rows.
function arrangeBands(bands) {
  const rows = [];
  let leftOut = 0;
  for (const band of [...bands].sort((a, b) => a.depth - b.depth || a.start - b.start)) {
    const own = rows.filter((row) => row[0].depth === band.depth);
    const free = own.find((row) => row.at(-1).end <= band.start);
    if (free) free.push(band);
    else if (own.length < ROWS_PER_DEPTH && rows.length < MOST_ROWS) rows.push([band]);
    else leftOut += band.calls;
  }
  return { rows, leftOut, backdrop: rows.find((row) => row.length > 1) ?? rows[0] ?? [] };
}

const bandAt = (row, time, slack = 0) =>
  row?.find((band) => band.start - slack <= time && time <= band.end + slack);

function describeMoment({ axis, phases }, time) {
  const names = phases.rows.map((row) => bandAt(row, time)?.name).filter(Boolean);
  return el(
    "p",
    el("b", formatMoment(time, axis.width / 1000)),
    names.length > 0 && el("span.quiet", ` in ${names.join(" › ")}`),
  );
}

function describeMarkers({ axis, markers }, lane, time) {
  return markers
    .filter((marker) => Math.abs(axis.toX(lane, marker.time) - axis.toX(lane, time)) < 7)
    .slice(-3)
    .map((marker) =>
      el("p.marker", swatch(marker.level, "dot"), el("b", marker.name), " ", marker.message),
    );
}

class PhaseStrip {
  canvas = el("canvas");
  plot = el("div.plot.strip", { "data-chart": "phases" }, this.canvas);

  constructor(scene) {
    this.scene = scene;
    scene.axis.add(this, "Phases and alerts");
  }

  get top() {
    return this.scene.markers.length ? MARKER_PIXELS : 0;
  }

  draw() {
    const { phases, markers } = this.scene;
    const context = freshContext(this.canvas, this.top + ROW_PIXELS * phases.rows.length);
    context.fillStyle = theme.get("quiet");
    context.textAlign = "right";
    if (markers.length) context.fillText("Alerts", GUTTER - 8, 6);
    if (phases.rows.length) context.fillText("Phases", GUTTER - 8, this.top + ROW_PIXELS / 2);
    context.textAlign = "left";
    phases.rows.forEach((row, index) =>
      row.forEach((band) => this.drawBand(context, band, this.top + index * ROW_PIXELS)),
    );
    for (const level of ALERT_LEVELS)
      markers.forEach((marker) => marker.level === level && this.drawMarker(context, marker));
  }

  drawBand(context, band, y) {
    const left = Math.max(this.scene.axis.toX(this, band.start), GUTTER);
    const width = Math.min(this.scene.axis.toX(this, band.end), this.width - MARGIN) - left;
    if (width < 0) return;
    context.fillStyle = theme.get(band.colour);
    context.globalAlpha = width > 3 ? 0.3 : 0.45;
    context.fillRect(left, y + 1, Math.max(width - 1, 0.6), ROW_PIXELS - 2);
    context.globalAlpha = 1;
    if (width < 24) return;
    const fuller =
      band.calls > 1
        ? `${band.name} ×${formatCount(band.calls)}`
        : [band.name, ...Object.values(band.metadata ?? {})].join(" ");
    const shorter = `${band.name.slice(0, Math.floor(width / 7) - 2)}…`;
    const label = [fuller, band.name, width > 60 && shorter].find(
      (text) => text && context.measureText(text).width < width - 9,
    );
    context.fillStyle = theme.get("ink");
    if (label) context.fillText(label, left + 5, y + ROW_PIXELS / 2 + 0.5);
  }

  drawMarker(context, marker) {
    const x = this.scene.axis.toX(this, marker.time);
    if (x < GUTTER || x > this.width - MARGIN + 0.5) return;
    context.fillStyle = theme.get(marker.level === "info" ? "line" : marker.level);
    context.beginPath();
    for (const corner of [
      [x - 5, 2],
      [x + 5, 2],
      [x, 11],
    ])
      context.lineTo(...corner);
    context.fill();
  }

  // Without a height, as from the keyboard, it is the innermost call.
  bandUnder(time, y) {
    const { rows } = this.scene.phases;
    const slack = this.scene.axis.width / this.width;
    const within =
      y == null ? [...rows].reverse() : [rows[Math.floor((y - this.top) / ROW_PIXELS)]];
    return within.map((row) => bandAt(row, time) ?? bandAt(row, time, slack)).find(Boolean);
  }

  describe(time, y) {
    const band = this.bandUnder(time, y);
    const markers = describeMarkers(this.scene, this, time);
    if (!band) return markers;
    const length = formatDuration(band.end - band.start);
    return [
      el("p", swatch(band.colour, "dot"), el("b", band.name), " ", formatMetadata(band.metadata)),
      el(
        "p.quiet",
        band.calls > 1 ? `${formatCount(band.calls)} calls over ${length}` : length,
        ` from ${formatMoment(band.start, this.scene.axis.width / 1000)}`,
        band.open && ", and not ended",
      ),
      markers,
    ];
  }

  pick(time, y) {
    const band = this.bandUnder(time, y);
    if (band) this.scene.axis.show(band.start, band.end);
  }
}
