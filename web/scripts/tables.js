// The tables of a job. Every figure in them is one of `report --json`.

const OUTCOME_WORDS = {
  success: "Finished",
  failure: "Failed",
  signal: "Killed",
  oom_kill: "Out of memory",
  gpu_oom: "Out of GPU memory",
  memory_error: "Out of memory",
  time_limit: "Time limit",
  running: "Running",
  unknown: "Outcome unknown",
};

function describeOutcome({ kind, exit_code: code, signal }) {
  const detail =
    kind === "failure" && code != null
      ? ` with ${code}`
      : kind === "signal"
        ? ` by signal ${signal}`
        : "";
  return OUTCOME_WORDS[kind] + detail;
}

const toneOf = (outcome) =>
  hasFailed(outcome)
    ? "critical"
    : { success: "good", running: "info", unknown: "warning" }[outcome.kind];

function gpuMemoryColumns(rows) {
  return rows.some((row) => row.peak_gpu_memory_bytes > 0)
    ? [
        sizeColumn("GPU peak", field("peak_gpu_memory_bytes")),
        sizeColumn("GPU added", field("added_gpu_memory_bytes")),
      ]
    : [];
}

function callColumns(summary, title, rows) {
  const colourOf = phaseColours(summary);
  const depths = new Map();
  for (const row of rows)
    depths.set(row.name, title === "Phase" ? (depths.get(row.parent) ?? -1) + 1 : 0);
  const name = (row, isInOrder) =>
    el(
      "span.named",
      { style: { "margin-left": `${isInOrder * 16 * Math.min(depths.get(row.name), 6)}px` } },
      swatch(colourOf(row.name), "dot"),
      row.name,
    );
  return [
    textColumn(title, field("name"), name),
    countColumn("Calls", field("count")),
    timeColumn("Time", field("wall_seconds"), "second"),
    timeColumn("Mean", field("mean_seconds")),
    timeColumn("Longest", field("longest_seconds")),
    timeColumn("CPU time", field("cpu_seconds")),
    sizeColumn("Peak memory", field("peak_memory_bytes"), "memory"),
    sizeColumn("Added", field("added_memory_bytes")),
    ...gpuMemoryColumns(rows),
  ];
}

function gpuColumns(summary) {
  const scoped = (key, scope, format) => (row) => [
    format(row[key]),
    row[scope] === "device" && el("span.quiet", " (device)"),
  ];
  return [
    textColumn("GPU", (row) => gpuTitle(row.device ?? "")),
    summary.hosts > 1 && textColumn("Host", field("host")),
    textColumn("Model", field("name")),
    {
      ...percentColumn("Busy", field("mean_util_percent"), "gpu"),
      cell: scoped("mean_util_percent", "util_scope", formatPercent),
      bar: (row) => meter(row.mean_util_percent / 100, "gpu"),
    },
    percentColumn("SM occupancy", field("mean_sm_occupancy_percent")),
    percentColumn("Tensor", field("mean_tensor_active_percent")),
    {
      ...sizeColumn("Peak memory", field("peak_memory_bytes")),
      cell: scoped("peak_memory_bytes", "memory_scope", formatSize),
    },
    sizeColumn("Of", field("total_memory_bytes")),
    numberColumn(UNITS.watts.format)("Power", field("mean_power_watts")),
    numberColumn(formatEnergy)("Energy", field("energy_joules")),
    numberColumn(UNITS.celsius.format)("Hottest", field("peak_temperature_celsius")),
    percentColumn("Throttled", field("throttled_percent")),
  ];
}

const ALLOCATOR_COLUMNS = [
  textColumn("Device", (row) => gpuTitle(row.device)),
  sizeColumn("Peak of tensors", field("peak_allocated_bytes"), "third"),
  sizeColumn("Reserved", field("peak_reserved_bytes")),
  sizeColumn("Idle cache", field("idle_cache_bytes")),
  sizeColumn("Context and libraries", field("hidden_bytes")),
];

const rankLink = ({ id, rank }) =>
  el("a", { href: `#recording/${encodeURIComponent(id)}`, "data-key": id }, rank ?? "Open");
const rankColumns = (hasLinks) => [
  hasLinks
    ? textColumn("Rank", (row) => row.rank ?? "", rankLink)
    : textColumn("Rank", field("rank")),
  textColumn("Host", field("host"), (row) => [
    row.host,
    row.nested && el("span.quiet", " (inside the job)"),
  ]),
  textColumn(
    "Outcome",
    (row) => describeOutcome(row.outcome),
    (row) => el("span.unbroken", swatch(toneOf(row.outcome), "dot"), describeOutcome(row.outcome)),
  ),
  textColumn("During", (row) => row.outcome.phase),
  timeColumn("Time", field("wall_seconds"), "second"),
  timeColumn("CPU time", (row) => row.cpu.seconds, "cpu"),
  sizeColumn("Peak memory", (row) => row.memory.peak_bytes, "memory"),
];

const PROCESS_NAME_COLUMNS = [
  textColumn("Name", (row) => row.name ?? "(others)"),
  countColumn("Seen", field("count")),
  timeColumn("CPU time", field("cpu_seconds"), "cpu"),
  sizeColumn("Largest", field("peak_memory_bytes"), "memory"),
];

function processColumns(summary) {
  const share = (seconds) => `${100 * clamp(seconds / summary.wall_seconds || 0, 0, 1)}%`;
  const life = (row) =>
    el(
      "span.meter.life",
      { "aria-hidden": "true" },
      el("span", {
        style: {
          "margin-left": `min(${share(row.start_seconds)}, 99%)`,
          width: share(row.wall_seconds),
        },
      }),
    );
  return [
    textColumn("Name", field("name")),
    numberColumn(String)("Pid", field("pid")),
    timeColumn("Started", field("start_seconds")),
    { ...timeColumn("Seen for", field("wall_seconds"), "second"), bar: life },
    timeColumn("CPU time", field("cpu_seconds"), "cpu"),
    sizeColumn("Peak memory", field("peak_memory_bytes"), "memory"),
  ];
}

const GAUGE_COLUMNS = [
  textColumn("Gauge", field("name")),
  ...[
    ["Last", "last"],
    ["Lowest", "min"],
    ["Highest", "max"],
  ].map(([title, key]) => numberColumn(formatNumber)(title, field(key))),
];

function alertColumns(data, timeline) {
  const when = (alert) => {
    const time = timeOfAlert(data, alert);
    return button(
      `${alert.name} ${time}`,
      formatDuration(time),
      () =>
        timeline.reveal(time, time, {
          device: alert.device,
          ranks: alert.rank == null ? [] : [alert.rank],
        }),
      { class: "link", title: "Show on the charts" },
    );
  };
  return [
    textColumn("At", field("at_seconds"), when),
    data.recordings.length > 1 && textColumn("Rank", field("rank")),
    textColumn("Level", levelOf, (alert) =>
      el("span.unbroken", swatch(levelOf(alert), "dot"), levelOf(alert)),
    ),
    textColumn("Alert", field("name"), (alert) => el("span.unbroken", alert.name)),
    textColumn("Message", field("message"), (alert) => [
      alert.message,
      alert.actions && ` jobgauge ${alert.actions}.`,
    ]),
  ];
}

const largestFirst = (rows) => [...rows].sort((a, b) => b.peak_memory_bytes - a.peak_memory_bytes);
const failedFirst = (ranks) =>
  [...ranks].sort((a, b) => hasFailed(b.outcome) - hasFailed(a.outcome));

// Each is its title, columns, rows and remark.
function tablesOf(data, timeline, hasLinks) {
  const { summary } = data;
  const isMerged = summary.ranks.filter((rank) => !rank.nested).length > 1;
  const ofLead = isMerged && data.recordings[data.lead].label;
  const functions = new Set(summary.functions.map(field("name")));
  const phases = summary.phases.filter((phase) => !functions.has(phase.name));
  const ranks = summary.ranks.map((rank, index) => ({ ...rank, id: data.recordings[index].id }));
  const missing =
    summary.missing_ranks.length > 0 && `No recording of rank ${summary.missing_ranks.join(", ")}`;
  return [
    ["Alerts", alertColumns(data, timeline), summary.alerts],
    ["Phases", callColumns(summary, "Phase", phases), phases, isMerged && "Over all ranks"],
    [
      "Functions",
      callColumns(summary, "Function", summary.functions),
      summary.functions,
      isMerged && "Over all ranks",
    ],
    [
      "GPUs",
      gpuColumns(summary),
      summary.gpus,
      data.gpu_count > summary.gpus.length &&
        `The first ${summary.gpus.length} of ${formatCount(data.gpu_count)}`,
    ],
    ["Allocators", ALLOCATOR_COLUMNS, summary.allocators, ofLead],
    ["Ranks", rankColumns(hasLinks), ranks.length > 1 ? failedFirst(ranks) : [], missing],
    [
      "Processes by name",
      PROCESS_NAME_COLUMNS,
      largestFirst(summary.process_names),
      isMerged && "Over all ranks",
    ],
    ["Processes", processColumns(summary), largestFirst(summary.processes), ofLead],
    ["Gauges", GAUGE_COLUMNS, summary.gauges, ofLead],
  ];
}
