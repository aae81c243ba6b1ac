// How many runs had how much of one figure, with those that failed on top in their own colour.

const MOST_BINS = 20;

// By the key of a column of `list`. Shares of a request run from 0 to 100%, or a multiple of that.
const HISTOGRAMS = {
  peak_memory_bytes: ["Peak memory", "memory", formatSize, sizeStep],
  memory_percent: ["Memory, of the request", "memory", formatPercent],
  run_seconds: ["Time", "second", formatDuration, timeStep],
  time_percent: ["Time, of the limit", "second", formatPercent],
  mean_cores: ["Cores", "cpu", formatNumber, roundStep],
  cpu_percent: ["Cores, of the request", "cpu", formatPercent],
  gpu_percent: ["GPUs busy", "gpu", formatPercent],
};

const shareStep = (highest) => (Math.ceil(highest / 100 || 1) * 100) / MOST_BINS;

function binsOf(values, rows, stepFor) {
  const highest = rows.reduce((most, row) => Math.max(most, values[row.place]), 0);
  const step = stepFor ? stepFor(highest / MOST_BINS || 1) : shareStep(highest);
  const count = stepFor ? clamp(Math.floor(highest / step) + 1, 1, 2 * MOST_BINS) : MOST_BINS;
  const bins = Array.from({ length: count }, (_, index) => ({
    from: index * step,
    to: (index + 1) * step,
    all: 0,
    failed: 0,
  }));
  for (const row of rows) {
    const bin = bins[clamp(Math.floor(values[row.place] / step), 0, count - 1)];
    bin.all++;
    bin.failed += hasFailedRow(row);
  }
  return bins;
}

function histogramOf(column, allRows) {
  const rows = allRows.filter((row) => column.numbers[row.place] != null);
  if (!Object.hasOwn(HISTOGRAMS, column.key) || rows.length === 0) return null;
  const [title, colour, format, stepFor] = HISTOGRAMS[column.key];
  const bins = binsOf(column.numbers, rows, stepFor);
  const tallest = Math.max(...bins.map((bin) => bin.all));
  const part = (count, name) =>
    count > 0 &&
    el("span", { style: { height: `${(100 * count) / tallest}%`, background: `var(--${name})` } });
  const words = ({ from, to, all, failed }) =>
    `${format(from)} to ${format(to)}: ${plural(all, "run")}` +
    (failed ? `, ${formatCount(failed)} failed` : "");
  const filled = bins.filter((bin) => bin.all > 0);
  return el(
    "figure.histogram",
    { "data-histogram": column.key },
    el("figcaption", el("b", title), el("span.quiet", `tallest: ${plural(tallest, "run")}`)),
    el(
      "div.bins",
      { role: "img", "aria-label": filled.map(words).join("; ") },
      bins.map((bin) =>
        el(
          "div",
          { title: words(bin) },
          part(bin.failed, "critical"),
          part(bin.all - bin.failed, colour),
        ),
      ),
    ),
    el("p.quiet", el("span", "0"), el("span", format(bins.at(-1).to))),
  );
}
