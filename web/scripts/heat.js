// The ranks as a heat map: a row for each, along the shared axis.

const HEAT_LAYERS = [
  { key: "memory", title: "Memory", unit: UNITS.bytes },
  { key: "cpu", title: "CPU", unit: UNITS.cores },
  { key: "gpu", title: "GPU busy", unit: UNITS.share },
  { key: "gpu_memory", title: "GPU memory", unit: UNITS.bytes },
];
const MOST_HEAT_ROWS = 128;
const HEAT_SHADES = 48;
const SCALE_PIXELS = 20;

const hasFailed = (outcome) =>
  !["success", "interrupted", "running", "unknown"].includes(outcome.kind);

function heatShades() {
  const stops = [0, 1, 2, 3].map((index) =>
    theme
      .get(`heat-${index}`)
      .match(/\w\w/g)
      .map((pair) => parseInt(pair, 16)),
  );
  return Array.from({ length: HEAT_SHADES }, (_, shade) => {
    const place = (shade / (HEAT_SHADES - 1)) * 3;
    const below = Math.min(Math.floor(place), 2);
    return `rgb(${stops[below].map((part, i) => Math.round(part + (stops[below + 1][i] - part) * (place - below)))})`;
  });
}

class HeatMap {
  canvas = el("canvas");
  plot = el("div.plot", this.canvas);
  choices = el("span.choices", { role: "group", "aria-label": "What the heat map shows" });
  legend = el("span.scale");
  element = el(
    "figure.chart.heat",
    { "data-chart": "ranks" },
    el("figcaption", el("span.title", "Ranks"), this.choices, this.legend),
    this.plot,
  );
  layer = HEAT_LAYERS[0];
  row = 0; // that the keyboard is on

  constructor(scene, onpick) {
    Object.assign(this, { scene, onpick });
    scene.axis.add(this, "Heat map of the ranks. Up and down choose one");
  }

  update(data) {
    this.data = data;
    this.values = data.recordings.map((recording) => recording.heat[this.layer.key] ?? [null]);
    this.columns = this.values.reduce((most, row) => Math.max(most, row.length), 1);
    this.top = this.values.reduce(
      (most, row) => Math.max(most, ...row),
      this.layer.unit === UNITS.share ? 1 : 0,
    );
    this.gatherRows();
    const choose = (layer) => () => {
      this.layer = layer;
      this.update(this.data);
      this.scene.axis.draw();
    };
    refill(
      this.choices,
      HEAT_LAYERS.filter((layer) =>
        data.recordings.some((recording) => recording.heat[layer.key]),
      ).map((layer) =>
        button(layer.key, layer.title, choose(layer), {
          "aria-pressed": String(layer === this.layer),
        }),
      ),
    );
    refill(
      this.legend,
      this.group > 1 && `Each row is the most unusual of ${this.group} ranks · `,
      "0",
      el("span.ramp"),
      this.layer.unit.format(this.top),
    );
  }

  // Where ranks must share a row, each cell shows the one that is furthest from all the others.
  gatherRows() {
    const count = this.values.length;
    const at = (index, column) => valueAt(this.values[index], column);
    const means = Array.from(
      { length: this.columns },
      (_, column) => this.values.reduce((sum, row) => sum + valueAt(row, column), 0) / count,
    );
    this.group = Math.ceil(count / MOST_HEAT_ROWS);
    this.rows = Array.from({ length: Math.ceil(count / this.group) }, (_, row) =>
      means.map((mean, column) => {
        let oddest = row * this.group;
        for (let index = oddest + 1; index < Math.min((row + 1) * this.group, count); index++) {
          if (Math.abs(at(index, column) - mean) > Math.abs(at(oddest, column) - mean))
            oddest = index;
        }
        return oddest;
      }),
    );
    this.rowPixels = clamp(Math.round(280 / this.rows.length), 2, 18);
  }

  draw() {
    const { axis } = this.scene;
    const height = this.rows.length * this.rowPixels;
    const context = freshContext(this.canvas, height + SCALE_PIXELS);
    const shades = heatShades();
    const edge = (column) =>
      Math.round(
        clamp(
          axis.toX(this, (column * this.data.span) / this.columns),
          GUTTER,
          this.width - MARGIN,
        ),
      );
    this.rows.forEach((row, y) =>
      row.forEach((index, column) => {
        const value = valueAt(this.values[index], column);
        if (value == null) return;
        context.fillStyle =
          shades[Math.round((HEAT_SHADES - 1) * clamp(value / (this.top || 1), 0, 1))];
        context.fillRect(
          edge(column),
          y * this.rowPixels,
          edge(column + 1) - edge(column),
          this.rowPixels - (this.rowPixels > 7),
        );
      }),
    );
    context.fillStyle = theme.get("critical");
    this.data.summary.ranks.forEach((rank, index) => {
      if (hasFailed(rank.outcome))
        context.fillRect(
          GUTTER - 5,
          Math.floor(index / this.group) * this.rowPixels,
          3,
          this.rowPixels,
        );
    });
    context.fillStyle = theme.get("quiet");
    context.textAlign = "center";
    for (const tick of axis.ticks(this))
      context.fillText(tick.label, axis.toX(this, tick.v), height + 11);
    context.textAlign = "right";
    for (
      let y = 0;
      y < this.rows.length;
      y += 2 ** Math.ceil(Math.log2(Math.max(14 / this.rowPixels, 1)))
    ) {
      const { rank, nested } = this.data.summary.ranks[y * this.group];
      context.fillText(
        `${nested ? "↳ " : ""}${rank ?? "–"}`,
        GUTTER - 9,
        Math.max((y + 0.5) * this.rowPixels, 6),
      );
    }
  }

  cellAt(time, y) {
    if (y != null) this.row = Math.floor(y / this.rowPixels);
    this.row = clamp(this.row, 0, this.rows.length - 1);
    const column = clamp(Math.floor((time / this.data.span) * this.columns), 0, this.columns - 1);
    return [this.rows[this.row][column], column];
  }

  key(name) {
    const step = name === "ArrowDown" ? 1 : name === "ArrowUp" ? -1 : 0;
    this.row += step;
    return step !== 0;
  }

  describe(time, y) {
    const [index, column] = this.cellAt(time, y);
    const { label, heat, charts } = this.data.recordings[index];
    const rows = HEAT_LAYERS.filter((layer) => heat[layer.key]).map((layer) =>
      el(
        "tr",
        el("th", layer.title),
        el("td", layer.unit.format(valueAt(heat[layer.key], column))),
      ),
    );
    return [
      el(
        "p",
        el("b", label),
        el("span.quiet", ` at ${formatMoment(time, this.scene.axis.width / 200)}`),
      ),
      el("table", rows),
      el(
        "p.quiet",
        this.data.tables.Ranks.columns.find(({ title }) => title === "Outcome").texts[index],
        charts && ". Choose it for its charts",
      ),
    ];
  }

  pick(time, y) {
    this.onpick(this.cellAt(time, y)[0]);
  }
}
