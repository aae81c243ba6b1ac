// The one axis of time that the charts, the phases and the heat map share, with its zoom and cursor.
// Each of them is a lane: {plot, draw(), describe(time, y)}, and perhaps point, step, key and pick.

const GUTTER = 72; // pixels left of every plot, for its scale
const MARGIN = 8; // and right of it
const NARROWEST_SECONDS = 0.01;

class Axis {
  span = 1;
  zoom = null; // [from, to], or null to follow the whole job
  cursor = null;
  marked = null; // the span of a finding
  lanes = new Set();
  tip = el("div.tip", { role: "status", hidden: "" });

  constructor(onchange) {
    this.onchange = onchange;
  }

  get range() {
    return this.zoom ?? [0, this.span];
  }

  get width() {
    return this.range[1] - this.range[0];
  }

  toX(lane, time) {
    return GUTTER + ((time - this.range[0]) / this.width) * (lane.width - GUTTER - MARGIN);
  }

  toTime(lane, event) {
    const x = event.clientX - lane.plot.getBoundingClientRect().left;
    return this.range[0] + this.width * clamp((x - GUTTER) / (lane.width - GUTTER - MARGIN), 0, 1);
  }

  ticks(lane) {
    const pixelsEach = 20 + 6.5 * formatMoment(this.range[1], this.width / 8).length;
    const step = timeStep(this.width / clamp((lane.width - GUTTER) / pixelsEach, 1, 14));
    const ticks = [];
    for (
      let i = Math.ceil(this.range[0] / step);
      i * step <= this.range[1] && ticks.length < 50;
      i++
    ) {
      ticks.push({ v: i * step, label: formatMoment(i * step, step) });
    }
    return ticks.filter(({ v, label }) => this.toX(lane, v) + 3 * label.length < lane.width);
  }

  show(from, to) {
    const width = Math.max(to - from, NARROWEST_SECONDS, this.span * 1e-9);
    const start = clamp(from, 0, this.span - width);
    this.zoom = width < this.span ? [start, start + width] : null;
    this.drawSoon();
  }

  scale(factor, around = this.cursor ?? this.range[0] + this.width / 2) {
    const [from, to] = this.range;
    this.show(around - (around - from) * factor, around + (to - around) * factor);
  }

  shift(seconds) {
    if (this.zoom) this.show(this.zoom[0] + seconds, this.zoom[1] + seconds);
  }

  reset() {
    this.marked = null;
    this.show(0, Infinity);
  }

  drawSoon() {
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    for (const lane of this.lanes) lane.width = lane.plot.clientWidth;
    for (const lane of this.lanes) if (lane.width > GUTTER + MARGIN) lane.draw();
    this.onchange();
    this.point(this.pointed, this.cursor, this.y);
  }

  // Moves the cursor of every lane, and describes the moment beside the one that is pointed at.
  point(lane, time, y) {
    const isShown =
      this.lanes.has(lane) && time != null && time >= this.range[0] && time <= this.range[1];
    Object.assign(this, { pointed: lane, cursor: isShown ? time : null, y });
    for (const each of this.lanes) {
      each.hair.hidden = !isShown;
      if (isShown) each.hair.style.left = `${this.toX(each, time)}px`;
      each.point?.(this.cursor);
    }
    const lines = isShown ? present([lane.describe(time, y)]) : [];
    this.tip.hidden = lines.length === 0;
    if (this.tip.hidden) return;
    refill(this.tip, lines);
    const box = lane.plot.getBoundingClientRect();
    const x = box.left + this.toX(lane, time);
    const { offsetWidth: width, offsetHeight: height } = this.tip;
    this.tip.style.left = `${Math.max(x + 14 + width < innerWidth - 20 ? x + 14 : x - 14 - width, 4)}px`;
    this.tip.style.top = `${clamp(box.top + (y ?? 0) + 12, 4, innerHeight - height - 4)}px`;
  }

  add(lane, label) {
    lane.hair = el("div.hair", { hidden: "" });
    lane.plot.append(lane.hair);
    lane.plot.tabIndex = 0;
    lane.plot.setAttribute("role", "application");
    lane.plot.setAttribute(
      "aria-label",
      `${label}. Arrow keys read it, plus and minus zoom, 0 shows all.`,
    );
    this.lanes.add(lane);
    listenToPointer(this, lane);
    listenToKeys(this, lane);
  }
}
