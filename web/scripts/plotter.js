// How a chart's lines look: a mean, inside a band from the lowest value to the highest.

// Runs of known points. Those that fall on one pixel are joined, keeping their extremes.
function runsOf(points, area) {
  const runs = [];
  let run = null;
  for (const point of points) {
    if (!Number.isFinite(point.yval)) {
      run = null;
      continue;
    }
    if (!run) runs.push((run = []));
    const y = point.canvasy;
    const [top, bottom] = [area.y + area.h * point.y_bottom, area.y + area.h * point.y_top];
    const last = run.at(-1);
    if (last && point.canvasx - last.x < 1) {
      last.y += (y - last.y) / ++last.count;
      last.top = Math.min(last.top, top);
      last.bottom = Math.max(last.bottom, bottom);
    } else {
      run.push({ x: point.canvasx, y, top, bottom, count: 1 });
    }
  }
  return runs;
}

function trace(context, run, key) {
  context.beginPath();
  for (const point of run) context.lineTo(point.x, point[key]);
}

function plotLimit(context, run, area) {
  context.setLineDash([5, 4]);
  context.lineWidth = 1;
  trace(
    context,
    [{ x: area.x, y: run[0].y }, ...run, { x: area.x + area.w, y: run.at(-1).y }],
    "y",
  );
  context.stroke();
}

function plotBand(context, run) {
  context.globalAlpha = 0.22;
  trace(context, run, "top");
  for (let i = run.length - 1; i >= 0; i--) context.lineTo(run[i].x, run[i].bottom);
  context.fill();
  // A lone spike is too thin for a fill to show.
  context.globalAlpha = 0.75;
  run.forEach((point, i) => {
    const around = Math.min(run[i - 1]?.top ?? point.y, run[i + 1]?.top ?? point.y, point.y);
    if (point.top < around - 6)
      context.fillRect(point.x - 0.6, point.top, 1.2, point.y - point.top);
  });
}

function plotLine(context, run, area, line) {
  if (line.isMain) {
    context.globalAlpha = 0.1;
    trace(context, run, "y");
    context.lineTo(run.at(-1).x, area.y + area.h);
    context.lineTo(run[0].x, area.y + area.h);
    context.fill();
  }
  if (run.some((point) => point.bottom - point.top > 1)) plotBand(context, run);
  context.globalAlpha = 1;
  context.lineWidth = line.isMain && run.length < area.w / 2 ? 1.6 : 1;
  context.lineJoin = "bevel";
  trace(context, run, "y");
  context.stroke();
  if (run.length > 1) return;
  context.beginPath();
  context.arc(run[0].x, run[0].y, 3, 0, 2 * Math.PI);
  context.fill();
}

function plotSeries({ drawingContext: context, points, plotArea: area }, line) {
  context.save();
  context.strokeStyle = context.fillStyle = theme.get(line.colour);
  for (const run of runsOf(points, area))
    (line.isLimit ? plotLimit : plotLine)(context, run, area, line);
  context.restore();
}

// Behind the lines: the phases, the span of a finding, and the alerts that are more than news.
function plotBackdrop(context, area, lane, { axis, phases, markers }) {
  const right = area.x + area.w;
  const fill = (from, to, leastPixels) => {
    const left = Math.max(axis.toX(lane, from), area.x);
    const width = Math.min(axis.toX(lane, to), right) - left;
    if (width >= leastPixels) context.fillRect(left, area.y, width, area.h);
  };
  context.save();
  // The phases' own colours would muddy those of the lines, so every other band is grey.
  context.fillStyle = theme.get("wash");
  phases.backdrop.forEach((band, index) => index % 2 === 0 && fill(band.start, band.end, 8));
  context.globalAlpha = 0.16;
  context.fillStyle = theme.get("warning");
  if (axis.marked) fill(...axis.marked, 1);
  context.globalAlpha = 1;
  context.setLineDash([1, 3]);
  context.lineWidth = 1;
  for (const marker of markers) {
    const x = axis.toX(lane, marker.time);
    if (marker.level === "info" || x < area.x || x > right + 0.5) continue;
    const crisp = Math.floor(Math.min(x, right - 1)) + 0.5;
    context.strokeStyle = theme.get(marker.level);
    trace(
      context,
      [
        { x: crisp, y: area.y },
        { x: crisp, y: area.y + area.h },
      ],
      "y",
    );
    context.stroke();
  }
  context.restore();
}
