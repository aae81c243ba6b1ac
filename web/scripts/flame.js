// The flame graph and the top lines of the span that the timeline shows.

const BOX_PIXELS = 21;
const NARROWEST_BOX_PIXELS = 3;
const NARROWEST_LABEL_PIXELS = 26;
const LETTER_PIXELS = 7;
const MOST_BOX_ROWS = 18;
const MOST_BOXES = 1500;
const CALLERS_SHOWN = 3; // of the box that is zoomed to, besides the root
const TOP_LINES = 8;
// With less of its time under the user's code, a job is a library's, and folding would hide it all.
const LEAST_USERS_SHARE = 0.1;
// A span of fewer steps than this gets much of its time from steps that it only overlaps.
const FEWEST_EXACT_STEPS = 10;

// Rows of {box, left, width}, in shares of the graph's width.
function layOut(zoomed, pixels) {
  const callers = pathTo(zoomed).slice(0, -1);
  const rows = callers
    .filter((_, depth) => depth === 0 || depth >= callers.length - CALLERS_SHOWN)
    .map((box) => [{ box, left: 0, width: 1, isCaller: true }]);
  let row = [{ box: zoomed, left: 0, width: 1 }];
  for (let count = 0; row.length > 0;) {
    rows.push(row);
    const next = row.flatMap((placed) => {
      let { left } = placed;
      const children = placed.box.children.flatMap((box) => {
        const width = box.seconds / zoomed.seconds;
        left += width;
        return width * pixels < NARROWEST_BOX_PIXELS ? [] : { box, left: left - width, width };
      });
      placed.hasMore = children.length > 0;
      return children;
    });
    if (rows.length === MOST_BOX_ROWS || (count += next.length) > MOST_BOXES) break;
    row.forEach((placed) => (placed.hasMore = false));
    row = next;
  }
  return rows;
}

// A file's name cut short says less than the line and the function do.
function labelThatFits({ label, frame, isRun }, pixels) {
  if (pixels < NARROWEST_LABEL_PIXELS) return "";
  if (!frame || isRun || (frame.at.length + 2) * LETTER_PIXELS <= pixels) return label;
  return label.slice(Math.max(frame.at.search(/:\d+$/), 0)).replace(" in ", " ");
}

class FlameGraph {
  tree = new CallTree();
  measure = MEASURES[0];
  folds = null; // null until the user chooses
  zoomedId = 0;
  focusedId = 0;
  opened = new Set();
  version = 0; // of the data

  choices = el("span.choices", { role: "group", "aria-label": "Which time counts" });
  switches = el("span.choices");
  scope = el("span.quiet");
  remark = el("p.quiet.remarks");
  tip = el("div.frame-tip", { hidden: "" });
  graph = el("div.boxes", {
    role: "group",
    "aria-label": "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.",
    onkeydown: (event) => this.takeKey(event),
    onpointerleave: (event) => event.pointerType !== "touch" && this.describe(null),
    onfocusout: () => this.describe(null),
  });
  table = new Table("Lines", TOP_LINES);
  element = el(
    "section.flame",
    el("div.heading", el("h2", "Where the time went"), this.scope),
    el(
      "div.controls",
      this.choices,
      this.switches,
      el(
        "span.key",
        el("span", swatch("own-running", "box"), "Your code, running"),
        el("span", swatch("own-waiting", "box"), "waiting"),
        el("span", swatch("library-running", "box"), "Libraries, running"),
        el("span", swatch("library-waiting", "box"), "waiting"),
      ),
    ),
    el("div.frames", this.graph, this.tip),
    this.remark,
    this.table.element,
  );

  constructor(scene) {
    this.scene = scene;
  }

  update() {
    const { stacks, places } = this.scene.code;
    this.measures = MEASURES.filter(
      (measure, index) => index === 0 || stacks.some((cell) => measure.of(cell) > 0),
    );
    const all = placesIn(places, [0, Infinity]);
    const sum = (some) => some.reduce((seconds, place) => seconds + place.seconds, 0);
    this.isUsersJob = sum(all.filter(({ frame }) => frame.isUsers)) >= LEAST_USERS_SHARE * sum(all);
    this.version++;
  }

  change(settings) {
    Object.assign(this, settings);
    this.draw();
  }

  // A run of libraries' frames opens when it is zoomed to, and stays so while the zoom is in it.
  zoomTo(box) {
    const runs = pathTo(box).filter((each) => each.isRun);
    const isInside = (run) => run === box || this.opened.has(run.id);
    const opened = new Set(runs.filter(isInside).map((run) => run.id));
    this.change({ zoomedId: box.id, focusedId: box.id, opened });
  }

  draw() {
    const { axis, code, whose } = this.scene;
    const span = axis.zoom ?? [0, Infinity];
    const folds = this.folds ?? this.isUsersJob;
    const pixels = this.graph.clientWidth;
    const state = String([this.version, span, this.measure.title, folds, this.zoomedId, pixels]);
    if (state === this.drawnState) return;
    this.drawnState = state;

    this.tree.build(code.frames, timesIn(code.stacks, span, this.measure), folds, this.opened);
    let zoomed = this.tree.boxes.get(this.zoomedId) ?? this.tree.root;
    while (zoomed.parent && !(zoomed.seconds > 0)) zoomed = zoomed.parent;
    this.rows = zoomed.seconds > 0 ? layOut(zoomed, pixels) : [];
    this.zoomed = zoomed;
    this.drawBoxes(pixels);
    this.drawControls(folds);
    this.drawTable(placesIn(code.places, span, this.measure).slice(0, TOP_LINES));

    const moments = axis.zoom?.map((time) => formatMoment(time, axis.width / 100));
    this.scope.textContent = `Python threads${whose}, ${moments?.join(" to ") ?? "the whole job"}`;
    const isCoarse = axis.zoom && axis.width < FEWEST_EXACT_STEPS * code.stackStep;
    refill(
      this.remark,
      this.rows.length === 0 && "No such time was seen in this span. ",
      isCoarse &&
        `Stacks are kept in steps of ${formatDuration(code.stackStep)}, ` +
          "so some may be from just outside this span.",
    );
  }

  drawControls(folds) {
    const pressed = (is) => ({ "aria-pressed": String(is) });
    const fold = () => this.change({ folds: !folds, zoomedId: 0, opened: new Set() });
    refill(
      this.choices,
      this.measures.map((measure) => {
        const choose = () => this.change({ measure });
        return button(measure.title, measure.title, choose, pressed(measure === this.measure));
      }),
    );
    refill(this.switches, button("fold", "Fold libraries", fold, pressed(folds)));
  }

  drawBoxes(pixels) {
    const all = this.rows.flat();
    const placedOf = (id) => all.find(({ box }) => box.id === id);
    const focused = placedOf(this.focusedId) ?? placedOf(this.zoomed.id);
    const described = this.tip.hidden ? null : this.describedId;
    this.rows.forEach((row, depth) =>
      row.forEach((placed) => {
        placed.depth = depth;
        placed.element = this.elementOf(placed, placed.width * pixels, placed === focused);
      }),
    );
    this.graph.style.height = `${this.rows.length * BOX_PIXELS}px`;
    refill(
      this.graph,
      all.map((placed) => placed.element),
    );
    this.describe(placedOf(described));
  }

  elementOf(placed, pixels, takesTab) {
    const { box, left, width, depth, isCaller, hasMore } = placed;
    const isUsers = !box.isRun && box.frame?.isUsers;
    // Under another measure, the boxes' widths are of one kind of time only.
    const waiting = { Running: 0, Waiting: 1 }[this.measure.title] ?? waitingShare(box);
    const onfocus = () => {
      this.graph.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
      placed.element.tabIndex = 0;
      this.focusedId = box.id;
      this.describe(placed);
    };
    return button(
      `box ${box.id}`,
      labelThatFits(box, pixels),
      () => this.zoomTo(box === this.zoomed ? (box.parent ?? box) : box),
      {
        class: present(["box", isUsers && "own", isCaller && "caller", hasMore && "cut"]).join(" "),
        tabindex: takesTab ? 0 : -1,
        "aria-label": `${box.label}, ${this.timeOf(box)}`,
        onfocus,
        onpointerenter: () => this.describe(placed),
        style: {
          left: `${100 * left}%`,
          width: `${100 * width}%`,
          top: `${depth * BOX_PIXELS}px`,
          "--waiting": `${100 * waiting}%`,
        },
      },
    );
  }

  timeOf({ seconds }) {
    return `${formatDuration(seconds)}, ${formatPercent((100 * seconds) / this.tree.root.seconds)}`;
  }

  describe(placed) {
    this.tip.hidden = !placed;
    if (!placed) return;
    const { box, element, hasMore } = placed;
    const { frame, busiest } = box;
    this.describedId = box.id;
    refill(
      this.tip,
      el(
        "p",
        el("b", frame?.name ?? "All threads"),
        box.isRun ? " and what it calls" : box.recurs && ", which calls itself",
      ),
      frame && el("p", el("code", frame.path)),
      el("p", this.timeOf(box), this.measure !== MEASURES[0] && ` (${this.measure.title})`),
      el(
        "p.quiet",
        `Running ${formatDuration(box.running)}, waiting ${formatDuration(box.all - box.running)}`,
        box.idle != null && `; GPU idle ${formatDuration(box.idle)}`,
      ),
      busiest &&
        busiest.frame !== frame &&
        el("p.quiet", "Most at ", el("code", busiest.frame.label)),
      (hasMore || (box.isRun && !this.opened.has(box.id))) &&
        el("p.quiet", "Choose it to see more frames"),
    );
    const room = this.graph.clientWidth - this.tip.offsetWidth;
    this.tip.style.left = `${clamp(element.offsetLeft + 8, 0, Math.max(room, 0))}px`;
    this.tip.style.top = `${element.offsetTop + BOX_PIXELS + 4}px`;
  }

  takeKey(event) {
    const here = this.rows.flat().find((placed) => placed.element === event.target);
    if (!here || event.ctrlKey || event.metaKey || event.altKey) return;
    const row = this.rows[here.depth];
    const middle = here.left + here.width / 2;
    const moves = {
      ArrowLeft: () => row[row.indexOf(here) - 1],
      ArrowRight: () => row[row.indexOf(here) + 1],
      ArrowUp: () => this.rows[here.depth - 1]?.findLast((each) => each.left < middle),
      ArrowDown: () =>
        this.rows[here.depth + 1]?.find((each) => here.isCaller || each.box.parent === here.box),
      Home: () => this.rows[0][0],
      Escape: () => this.zoomTo(this.tree.root),
    };
    if (!Object.hasOwn(moves, event.key)) return;
    event.preventDefault();
    moves[event.key]()?.element.focus();
    if (!this.graph.contains(document.activeElement)) this.rows[0][0].element.focus();
  }

  drawTable(places) {
    const rows = places.map(({ frame, ...time }) => ({
      ...time,
      label: frame.label,
      path: frame.path,
    }));
    const percent = numberColumn((share) => formatPercent(100 * share));
    const seconds = numberColumn(formatDuration);
    this.table.update(
      [
        textColumn("Line", field("label"), (row) => el("code", { title: row.path }, row.label)),
        seconds("Time", field("seconds")),
        { ...percent("Share", field("share")), bar: (row) => meter(row.share, "cpu") },
        this.measure === MEASURES[0] && [
          percent("Waiting", (row) => Math.round(100 * waitingShare(row)) / 100),
          seconds("GPU idle", field("idle")),
        ],
      ].flat(),
      rows,
      "Your innermost line in each stack, with the libraries that it calls",
    );
  }
}
