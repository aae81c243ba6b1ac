// The tables of a job. Their columns and texts come from src/views/model; a few cells get more here.

const marked = (text, { tone }) => el("span.unbroken", tone && swatch(tone, "dot"), text);

// By table and column: what to draw in place of a cell's text.
function decorationsOf(data, code, timeline, hasLinks) {
  const colourOf = phaseColours(data.summary);
  const phaseName = (name, { depth = 0 }, isInOrder) =>
    el(
      "span.named",
      { style: { "margin-left": `${isInOrder * 16 * Math.min(depth, 6)}px` } },
      swatch(colourOf(name), "dot"),
      name,
    );
  const rankLink = (text, row) => {
    const { id } = data.recordings[row.id];
    return el("a", { href: `#recording/${encodeURIComponent(id)}`, "data-key": id }, text);
  };
  const alertTime = (_, row) => {
    const alert = data.summary.alerts[row.id];
    const time = timeOfAlert(data, alert);
    const where = { device: alert.device, ranks: alert.rank == null ? [] : [alert.rank] };
    return button(
      `${alert.name} ${time}`,
      formatDuration(time),
      () => timeline.reveal(time, time, where),
      { class: "link", title: "Show on the charts" },
    );
  };
  const alertMessage = (text, { id }) => [
    text,
    code?.alerts[id] && placeWithStack(code.alerts[id], `alert stack ${id}`),
  ];
  const share = (seconds) => `${100 * clamp(seconds / data.summary.wall_seconds || 0, 0, 1)}%`;
  const lifetime = (text, row) => {
    const { start_seconds: start, wall_seconds: length } = data.summary.processes[row.id];
    const style = { "margin-left": `min(${share(start)}, 99%)`, width: share(length) };
    return [text, el("span.meter.life", { "aria-hidden": "true" }, el("span", { style }))];
  };
  return {
    Processes: { Lifetime: lifetime },
    Alerts: {
      At: alertTime,
      Level: marked,
      Alert: (name) => marked(name, {}),
      Message: alertMessage,
    },
    Phases: { Phase: phaseName },
    Functions: { Function: phaseName },
    Ranks: { Rank: hasLinks ? rankLink : null, Outcome: marked },
  };
}

// A list of keys that are all the same has only the first.
const keyOf = ({ keys }, row) => (keys.length > 1 ? keys[row.place] : keys[0]);

function columnsOf(columns, decorations = {}) {
  return columns.map((column, index) => {
    const text = (row) => column.texts[row.place];
    const decorate = decorations[column.title];
    const next = columns[index + 1];
    return (
      !column.bar && {
        title: column.title,
        isText: !column.keys,
        value: (row) => (column.keys ? keyOf(column, row) : text(row)),
        cell: (row, isInOrder) => decorate?.(text(row), row, isInOrder) ?? text(row) ?? "–",
        bar: next?.bar && ((row) => meter(keyOf(next, row) ?? 0, next.bar)),
      }
    );
  });
}

const hasFailedRow = (row) => row.tone === "critical";

// Each is its title, columns, rows and remark.
function tablesOf(data, code, timeline, hasLinks) {
  const decorations = decorationsOf(data, code, timeline, hasLinks);
  return Object.entries(data.tables).map(([title, { columns, rows, remark, left_out: more }]) => {
    const placed = rows.map((row, place) => ({
      ...row,
      place,
      texts: columns.map((column) => column.texts[place]), // so that a change shows in the row
    }));
    if (title === "Ranks") placed.sort((a, b) => hasFailedRow(b) - hasFailedRow(a));
    const scope = more > 0 && `The first ${rows.length} of ${formatCount(rows.length + more)}`;
    return [
      title,
      columnsOf(columns, decorations[title]),
      placed,
      present([scope, remark]).join(". "),
    ];
  });
}
