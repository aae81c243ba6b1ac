// Numbers as people read them, in the forms that the terminal's report uses.

const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const two = (whole) => String(Math.floor(whole)).padStart(2, "0");
const orDash = (format) => (value) => (Number.isFinite(value) ? format(value) : "–");

// `toFixed` rounds a tie up, and the terminal's printf to the even digit.
function fixed(value, decimals) {
  const isTie = (value * 2 ** (decimals + 1)) % 2 === 1;
  const below = Math.floor(value * 10 ** decimals);
  return (isTie && below % 2 === 0 ? below / 10 ** decimals : value).toFixed(decimals);
}

const formatSize = orDash((bytes) => {
  let size = Math.abs(bytes);
  let unit = 0;
  for (; size >= 1023.5 && unit + 1 < SIZE_UNITS.length; unit++) size /= 1024;
  const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${bytes < 0 ? "−" : ""}${fixed(size, decimals)} ${SIZE_UNITS[unit]}`;
});

const formatDuration = orDash((seconds) => {
  const whole = Math.round(seconds);
  if (seconds <= 0) return "0 s";
  if (seconds < 0.0009995) return `${fixed(seconds * 1e6, seconds < 0.00000995 ? 1 : 0)} µs`;
  if (seconds < 0.0995) return `${fixed(seconds * 1e3, seconds < 0.00995 ? 1 : 0)} ms`;
  if (seconds < 59.95) return `${fixed(seconds, seconds < 9.995 ? 2 : 1)} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${two(whole % 60)}s`;
  if (whole < 86400) return `${Math.floor(whole / 3600)}h ${two((whole / 60) % 60)}m`;
  return `${Math.floor(whole / 86400)}d ${two((whole / 3600) % 24)}h`;
});

// A time since the start, fine enough to tell it from one `step` seconds later.
function formatMoment(seconds, step) {
  const decimals = clamp(Math.ceil(-Math.log10(step) - 1e-9), 0, 3);
  const time = Number(seconds.toFixed(decimals));
  if (time < 60) return `${time.toFixed(time ? decimals : 0)} s`;
  const parts = [
    [Math.floor(time / 86400), "d", 86400],
    [Math.floor(time / 3600) % 24, "h", 3600],
    [Math.floor(time / 60) % 60, "m", 60],
    [(time % 60).toFixed(decimals), "s", 1],
  ];
  return parts
    .filter(
      ([, , size], index) =>
        time >= size && (index === 0 || step < parts[index - 1][2] || time < parts[index - 1][2]),
    )
    .map(([count, unit], index) => `${index && count < 10 ? "0" : ""}${count}${unit}`)
    .join(" ");
}

const formatCount = orDash((count) => Math.round(count).toLocaleString("en-US"));
const formatPercent = orDash(
  (percent) => `${fixed(percent, percent > 0 && percent < 0.995 ? 2 : 0)}%`,
);
const formatNumber = orDash((value) => {
  const size = Math.abs(value);
  return size && (size >= 1e7 || size < 1e-4)
    ? Number(value.toPrecision(4)).toExponential()
    : String(Number(value.toPrecision(6)));
});

function formatDate(unixSeconds) {
  const date = new Date(unixSeconds * 1000);
  if (unixSeconds == null || isNaN(date)) return "";
  return date.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}

const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const gpuTitle = (device) => device.replace(/^gpu(?=\d)/, "GPU ");
const formatMetadata = (metadata) =>
  Object.entries(metadata ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .join(" ");

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

const TIME_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
function timeStep(least) {
  return least <= 10
    ? roundStep(least)
    : (TIME_STEPS.find((step) => step >= least) ?? 86400 * roundStep(least / 86400));
}

function sizeStep(least) {
  const unit = 1024 ** Math.max(Math.floor(Math.log2(least) / 10), 0);
  return least / unit > 200
    ? unit * (least / unit > 512 ? 1024 : least / unit > 256 ? 512 : 256)
    : unit * roundStep(Math.max(least / unit, 1));
}

const trimmed = (text) => text.replace(/(\.\d*?)0+ /, "$1 ").replace(". ", " ");
const suffixed = (suffix) => ({
  format: orDash((value) => `${Math.round(value)} ${suffix}`),
  step: roundStep,
  leastTop: 1,
});
const UNITS = {
  bytes: {
    format: formatSize,
    tick: (bytes) => trimmed(formatSize(bytes)),
    step: sizeStep,
    leastTop: 1024,
  },
  rate: {
    format: orDash((rate) => `${formatSize(rate)}/s`),
    tick: (rate) => `${trimmed(formatSize(rate))}/s`,
    step: sizeStep,
    leastTop: 1024,
  },
  cores: {
    format: orDash((cores) => `${fixed(cores, cores < 9.995 ? 2 : cores < 999.5 ? 1 : 0)} cores`),
    tick: formatNumber,
    step: roundStep,
    leastTop: 1,
  },
  share: {
    format: orDash((share) => formatPercent(100 * share)),
    step: (least) => (least > 0.3 ? 0.5 : 0.25),
    leastTop: 1,
  },
  number: { format: formatNumber, step: roundStep, floats: true },
  count: { format: formatCount },
  watts: suffixed("W"),
  celsius: suffixed("°C"),
  megahertz: suffixed("MHz"),
};
