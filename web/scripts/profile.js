// The job's Python frames, and the time that threads spent in them. See src/views/page/code.c.

const [RUNS, WAITS, WAITS_IN_BACKGROUND] = [0, 1, 2];

// Which seconds of a cell count. The first counts what the terminal's table does.
const MEASURES = [
  { title: "All", of: (cell) => (cell.doing === WAITS_IN_BACKGROUND ? 0 : cell.seconds) },
  { title: "Running", of: (cell) => (cell.doing === RUNS ? cell.seconds : 0) },
  { title: "Waiting", of: (cell) => (cell.doing === WAITS ? cell.seconds : 0) },
  { title: "GPU idle", of: (cell) => (cell.doing === WAITS_IN_BACKGROUND ? 0 : (cell.idle ?? 0)) },
  {
    title: "Background waits",
    of: (cell) => (cell.doing === WAITS_IN_BACKGROUND ? cell.seconds : 0),
  },
];

// "torch" or "json"; else the file's own name.
function libraryOf(file) {
  const name =
    file.match(/.*\/(?:site|dist)-packages\/([^/]+)/) ??
    file.match(/\/python3[\d.t]*(?:zip)?\/([^/]+)/) ??
    file.match(/^<frozen (\w+)/) ??
    file.match(/([^/]*)$/);
  return name[1].replace(/\.py$/, "");
}

// Its label is that of jg_format_place().
function frameOf(caller, file, name, line, isUsers) {
  const number = line > 0 ? `:${line}` : "";
  const short = file.split("/").slice(file.endsWith("/__init__.py") ? -2 : -1);
  const at = short.join("/") + number;
  return {
    caller,
    name,
    isUsers,
    at,
    path: file + number,
    label: name === "<module>" ? at : `${at} in ${name}`,
    library: libraryOf(file),
  };
}

const isSameLine = (frame, other) => frame.path === other?.path && frame.name === other.name;

// `span` cuts the last bucket short, so that a zoom to the job's end gets all of its time.
function cellsOf(profile, frames, span) {
  const width = profile.bucket_seconds;
  return Array.from({ length: profile.count }, (_, index) => {
    const start = valueAt(profile.bucket, index) * width;
    return {
      frame: frames[valueAt(profile.frame, index)],
      start,
      end: span > start ? Math.min(start + width, span) : start + width,
      doing: valueAt(profile.doing, index),
      seconds: valueAt(profile.seconds, index),
      idle: valueAt(profile.gpu_idle_seconds, index),
    };
  });
}

// A stack is {frames, place}, the innermost frame first. A cell's frame is null if it was not kept.
function readCode({ code, recordings, span }) {
  const frames = [null];
  for (let index = 0; index < code.frames.count; index++) {
    const [caller, file, name, line, isUsers] = "caller file function line is_users"
      .split(" ")
      .map((key) => valueAt(code.frames[key], index));
    frames.push(frameOf(frames[caller], code.names[file], code.names[name], line, isUsers === 1));
  }
  const stackOf = ([innermost, place]) => {
    const all = [];
    for (let frame = frames[innermost]; frame; frame = frame.caller) {
      // Without the caller, which `renew` would spell out for every frame.
      if (isSameLine(frame, all.at(-1))) all.at(-1).times++;
      else all.push({ ...frame, caller: null, times: 1, isPlace: false });
      all.at(-1).isPlace ||= frame === frames[place];
    }
    return all.length > 0 ? { frames: all, place: all.find((frame) => frame.isPlace) } : null;
  };
  const withStack = (thing) => thing && { ...thing, stack: stackOf(thing.stack) };
  const { peak } = code;
  const stepOf = (profile) => Math.max(profile.bucket_seconds, code.window_seconds);
  return {
    frames: frames.slice(1),
    stacks: cellsOf(code.stacks, frames, span),
    places: cellsOf(code.places, frames, span),
    stackStep: stepOf(code.stacks),
    placeStep: stepOf(code.places),
    where: withStack(code.where),
    findings: code.findings.map(stackOf),
    alerts: code.alerts.map(stackOf),
    peak: peak && {
      ...peak,
      time: clamp(recordings[peak.recording].offset + (peak.at_seconds ?? 0), 0, span),
      place: withStack(peak.place),
      lines: peak.lines.map(withStack).filter((line) => line.stack),
    },
  };
}

// `seconds` is by the chosen measure. The others are the same whatever that is.
const noTime = () => ({ seconds: 0, all: 0, running: 0, idle: null });

function addTime(sum, more) {
  sum.seconds += more.seconds;
  sum.all += more.all;
  sum.running += more.running;
  if (more.idle != null) sum.idle += more.idle;
}

// By frame. A bucket that lies partly in the span counts in proportion.
function timesIn(cells, [from, to], measure) {
  const times = new Map();
  const isBackground = measure === MEASURES.at(-1);
  for (const cell of cells) {
    const part = (Math.min(to, cell.end) - Math.max(from, cell.start)) / (cell.end - cell.start);
    if (!(part > 0) || (cell.doing === WAITS_IN_BACKGROUND) !== isBackground) continue;
    if (!times.has(cell.frame)) times.set(cell.frame, noTime());
    addTime(times.get(cell.frame), {
      seconds: part * measure.of(cell),
      all: part * cell.seconds,
      running: cell.doing === RUNS ? part * cell.seconds : 0,
      idle: cell.idle == null ? null : part * cell.idle,
    });
  }
  return times;
}

// The longest first, each with its share of all.
function placesIn(cells, span, measure = MEASURES[0]) {
  const places = [...timesIn(cells, span, measure)].map(([frame, time]) => ({ frame, ...time }));
  const all = places.reduce((sum, place) => sum + place.seconds, 0);
  return places
    .filter((place) => place.frame && place.seconds > 0)
    .map((place) => ({ ...place, share: place.seconds / all }))
    .sort((a, b) => b.seconds - a.seconds);
}

const waitingShare = ({ running, all }) => clamp(1 - running / all, 0, 1);
