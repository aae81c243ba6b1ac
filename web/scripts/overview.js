// What comes first: the verdict, the main figures, the findings and the advice. And the small print.

function verdictOf({ headline, summary }, code) {
  const { outcome } = summary;
  return [
    el(
      "h1",
      { "data-tone": headline.tone },
      el("code", headline.command),
      " ",
      el("span", headline.verdict),
    ),
    code?.where && deathOf(code.where),
    headline.evidence.length > 0 &&
      el(
        "ul.evidence",
        headline.evidence.map((sentence) => el("li", sentence)),
      ),
    outcome.traceback &&
      el(
        "details.traceback",
        { open: "" },
        el("summary", "Traceback"),
        el("pre", { tabindex: 0 }, outcome.traceback),
      ),
  ];
}

function figureOf({ label, value, text, share, details, colour }) {
  const at = text.indexOf(value);
  return el(
    "div.figure",
    el("dt", present([label, text.slice(0, at).trim()]).join(", ")),
    el("dd", el("b", value), text.slice(at + value.length)),
    el("dd.detail", share != null ? meter(share, colour) : el("span.meter.absent"), details),
  );
}

const minorFigureOf = ({ label, text, details }) => [
  el("dt", label),
  el("dd", present([text, details]).join(", ")),
];

function findingOf(data, finding, stack, index, timeline) {
  const { start_seconds: start, end_seconds: end, cost_percent: cost } = finding;
  const [from, to] = [start, end].map((time) => time + offsetOfRank(data, finding.ranks[0]));
  const span = start != null && end != null && `${formatDuration(from)} to ${formatDuration(to)}`;
  return el(
    "li.finding",
    el("p.message", finding.message),
    finding.evidence.length > 0 && el("p.quiet", finding.evidence.join(" ")),
    stack && placeWithStack(stack, `finding stack ${index}`),
    finding.suggestion && el("p", el("b", "Try: "), finding.suggestion),
    el(
      "p.tags",
      el("code", finding.name),
      cost != null && el("span", `cost ${formatPercent(cost)}`),
      span &&
        button(`finding ${index}`, `Show ${span}`, () => timeline.reveal(from, to, finding), {
          class: "link",
        }),
    ),
  );
}

function findingsOf(data, code, timeline) {
  const { summary } = data;
  const { findings } = summary;
  if (findings.length > 0) {
    return [
      el("h2", "Findings"),
      el(
        "ol",
        findings.map((finding, index) =>
          findingOf(data, finding, code?.findings[index], index, timeline),
        ),
      ),
    ];
  }
  const words =
    summary.recorder.samples > 1
      ? "None of the wastes and bottlenecks that jobgauge looks for."
      : "There are too few samples to tell.";
  return [el("h2", "Findings"), el("p.quiet", words)];
}

// A line to paste, under a heading with a button that copies it.
function requestOf(heading, text) {
  const line = el(
    "code.request",
    text.split(/(?<= )(?=-)/).map((part) => el("span", part)),
  );
  const copy = (event) => {
    // The clipboard's own interface is closed to plain HTTP and to a notebook's frame.
    getSelection().selectAllChildren(line);
    event.target.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  return [el("div.heading", el("h2", heading), button("copy", "Copy", copy)), line];
}

function adviceOf({ headline, summary: { advice } }) {
  if (!advice.line) return null;
  return [
    requestOf(headline.request_heading, advice.line),
    el("p.quiet.sentence", headline.margins),
    advice.notes.map((note) => el("p.quiet", note)),
  ];
}

function smallPrintOf({ headline, summary, version }) {
  const { recorder } = summary;
  const cost =
    recorder.cpu_seconds != null && `, for ${formatDuration(recorder.cpu_seconds)} of CPU time`;
  const facts = [
    ["Command", summary.command && el("code", headline.whole_command)],
    ["Recording", el("code", headline.recordings)],
    ["Recorder", recorder.samples > 0 && [plural(recorder.samples, "sample"), cost]],
    ["Page", `jobgauge ${version}, with charts by dygraphs (MIT licence)`],
  ];
  return el(
    "dl",
    facts.filter(([, value]) => value).map(([name, value]) => [el("dt", name), el("dd", value)]),
  );
}
