// Stacks that explain something: a death, the peak, a finding or an alert.

const FEWEST_FOLDED_FRAMES = 3;

const frameLine = (frame) =>
  el(
    `li${frame.isUsers ? ".own" : ""}${frame.isPlace ? ".place" : ""}`,
    el("span", frame.name),
    " ",
    el("span.quiet", frame.path),
    frame.times > 1 && ` ×${frame.times}`,
  );

// The innermost first. A long run of libraries' frames is one line, which opens.
function stackList({ frames }) {
  const runs = [];
  frames.forEach((frame, index) => {
    const standsAlone = frame.isUsers || frame.isPlace || index === 0;
    if (standsAlone || !runs.at(-1).folds) runs.push({ folds: !standsAlone, frames: [] });
    runs.at(-1).frames.push(frame);
  });
  const folded = (run) => {
    const libraries = [...new Set(run.map((frame) => frame.library))].slice(0, 3).join(", ");
    const title = el("summary", `${plural(run.length, "frame")} in ${libraries}`);
    return el("li", el("details", title, el("ol", run.map(frameLine))));
  };
  return el(
    "ol.stack",
    { tabindex: 0, "aria-label": "Stack, the innermost frame first" },
    runs.map((run) =>
      run.frames.length < FEWEST_FOLDED_FRAMES ? run.frames.map(frameLine) : folded(run.frames),
    ),
  );
}

// The stack is made only when it is opened, since a page may have hundreds.
function placeWithStack(stack, key) {
  const fill = () => details.children.length === 1 && details.append(stackList(stack));
  const details = el(
    "details.with-stack",
    { ontoggle: fill },
    el("summary", { "data-key": key }, el("code", stack.place.label)),
  );
  return details;
}

function deathOf({ sentence, stack }) {
  return el("div.death", el("p", sentence), stack && stackList(stack));
}

function peakOf({ sentence, lines, bytes, time, recording }, timeline) {
  const show = () => timeline.reveal(time, time, { recording });
  return [
    el(
      "div.heading",
      el("h2", "Memory at its peak"),
      button("peak", `Show ${formatDuration(time)}`, show, { class: "link" }),
    ),
    el("p", sentence),
    el(
      "ol.builders",
      lines.map((line, index) =>
        el(
          "li",
          el("b", formatSize(line.bytes)),
          meter(line.bytes / bytes, "memory"),
          placeWithStack(line.stack, `peak line ${index}`),
        ),
      ),
    ),
  ];
}
