// Which charts a recording has, and which series each shows. A line without a colour is only read
// out under the cursor.

const isEverUsed = (line) => (line.high ?? line.mean).some((value) => value > 0);

function differs(line, other) {
  const count = Math.max(line.mean.length, other.mean.length);
  const gap = (index) => Math.abs(valueAt(line.mean, index) - valueAt(other.mean, index));
  const top = extremesOf([line, other], 0, count - 1)[1];
  return Array.from({ length: count }, (_, index) => gap(index)).some((size) => size > top / 50);
}

function finderOf(charts) {
  return (device, name, label, colour, more) => {
    const series = charts.series.find((each) => each.device === device && each.name === name);
    return series && { ...series, label, colour, ...more };
  };
}

const ifUsed = (line) => line && isEverUsed(line) && line;
const ifUnlike = (line, other) => line && (!other || differs(line, other)) && line;
const limitLine = (value, label, reach) =>
  value > 0 && { mean: [value], label, colour: "limit", isLimit: true, reach };

function planHostCharts(charts) {
  const find = finderOf(charts);
  const memory = find("tree", "memory", "Job", "memory");
  const isMachine = charts.limit_is_the_machine;
  const limit =
    (!isMachine &&
      find("allocation", "memory_limit", "Limit", "limit", { isLimit: true, reach: 20 })) ||
    limitLine(charts.memory_limit, isMachine ? "Machine" : "Limit", isMachine ? 2 : 20);
  const counted =
    !isMachine &&
    ifUnlike(find("allocation", "memory", "Counted against the limit", "second"), memory);
  const count = { unit: UNITS.count };
  return [
    {
      id: "memory",
      title: "Memory",
      unit: UNITS.bytes,
      size: "tall",
      lines: memory ? [memory, counted, ifUsed(find("tree", "swap", "Swap", "third")), limit] : [],
    },
    {
      id: "cpu",
      title: "CPU",
      unit: UNITS.cores,
      size: "medium",
      lines: [
        find("tree", "cpu_cores", "Busy cores", "cpu"),
        limitLine(charts.cores, "Available", 20),
        find("tree", "processes", "Processes", null, count),
        find("tree", "threads", "Threads", null, count),
      ],
    },
  ];
}

function planTraffic(charts) {
  const find = finderOf(charts);
  const chart = (id, title, prefix) => ({
    id,
    title,
    unit: UNITS.rate,
    size: "short",
    lines: [
      find("tree", `${prefix}_read`, "Read", "read"),
      find("tree", `${prefix}_written`, "Written", "write"),
    ],
  });
  return [
    chart("disk", "Disk", "disk"),
    chart("io", "All I/O, with cache, pipes and network files", "io"),
  ];
}

// Every node has some traffic, so these charts are left out unless it reaches this rate.
const NOTABLE_BYTES_PER_SECOND = 4 * 2 ** 20;

function planNetwork(charts) {
  const find = finderOf(charts);
  const chart = (device, prefix, title) => {
    const lines = [
      find(device, `${prefix}_received`, "Received", "read"),
      find(device, `${prefix}_sent`, "Sent", "write"),
      ifUsed(find(device, `${prefix}_loopback`, "Loopback", "third")),
    ];
    const isNotable = (line) => line && line.mean.some((rate) => rate >= NOTABLE_BYTES_PER_SECOND);
    const id = `${device}-${prefix}`;
    return { id, title, unit: UNITS.rate, size: "short", lines: lines.some(isNotable) ? lines : [] };
  };
  return [
    chart("pod", "network", "Network of the pod"),
    chart("host", "network", "Network of the whole node"),
    chart("host", "infiniband", "InfiniBand of the whole node"),
  ];
}

const isMount = (device) => device.startsWith("/");

// Only where the room has moved by a tenth.
function planFilesystems(charts) {
  const hasMoved = (series) => {
    const [low, high] = extremesOf([series], 0, series.mean.length - 1);
    return low < 0.9 * high;
  };
  return charts.series
    .filter((series) => isMount(series.device) && hasMoved(series))
    .map((series, index) => ({
      id: `filesystem-${index}`,
      title: `Room on ${series.device}`,
      unit: UNITS.bytes,
      size: "short",
      lines: [{ ...series, label: "Free", colour: "write" }],
    }));
}

function planGpu(charts, device, isAlone) {
  const find = (...rest) => finderOf(charts)(device, ...rest);
  const model = charts.gpus.find((gpu) => gpu.device === device)?.name;
  const busy = find("gpu_job_util", "Busy", "gpu");
  const memory = find("gpu_job_memory", "Job", "memory");
  const isLimit = { isLimit: true, reach: 20 };
  return [
    {
      name: "activity",
      title: "Activity",
      unit: UNITS.share,
      isWide: isAlone,
      lines: [
        busy,
        ifUnlike(find("gpu_util", "Whole device", busy ? "second" : "gpu"), busy),
        find("sm_occupancy", "SM occupancy", "third"),
        ifUsed(find("gpu_throttled", "Throttled", "critical")),
        find("tensor_active", "Tensor cores", null),
      ],
    },
    {
      name: "memory",
      title: "Memory",
      unit: UNITS.bytes,
      lines: [
        memory,
        ifUnlike(find("memory", "Whole device", memory ? "second" : "memory"), memory),
        find("allocator_allocated", "Tensors", "third"),
        find("allocator_reserved", "Reserved", "cpu"),
        find("memory_total", "Total", "limit", isLimit),
      ],
    },
    {
      name: "power",
      title: "Power",
      unit: UNITS.watts,
      lines: [
        find("power", "Draw", "write"),
        find("power_limit", "Cap", "limit", isLimit),
        find("gpu_temp", "Temperature", null, { unit: UNITS.celsius }),
        find("sm_clock", "SM clock", null, { unit: UNITS.megahertz }),
      ],
    },
  ].map((plan) => ({
    ...plan,
    id: `${device}-${plan.name}`,
    size: "short",
    device,
    group: gpuTitle(device),
    model,
  }));
}

function planCharts(charts) {
  const devices = [...new Set(charts.series.map((series) => series.device))]
    .filter((device) => !["tree", "allocation", "gauge", "host", "pod"].includes(device))
    .filter((device) => !isMount(device))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const gauges = charts.series
    .filter((series) => series.device === "gauge")
    .map((series) => ({
      id: `gauge-${series.name}`,
      title: series.name,
      unit: UNITS.number,
      size: "short",
      group: "Gauges",
      lines: [{ ...series, label: series.name, colour: "gauge" }],
    }));
  const gpus = devices.flatMap((device) => planGpu(charts, device, devices.length === 1));
  const traffic = [...planTraffic(charts), ...planNetwork(charts), ...planFilesystems(charts)];
  return [...planHostCharts(charts), ...gpus, ...traffic, ...gauges]
    .map((plan) => ({
      ...plan,
      lines: plan.lines.filter(Boolean).map((line, index) => ({ ...line, isMain: index === 0 })),
    }))
    .filter((plan) => plan.lines[0]?.colour && !plan.lines[0].isLimit);
}
