// Many runs: their groups, histograms and table. Columns and texts come from src/views/listing.

const SHOWN_REQUESTS = 6;

// Rows know their `place` in each column's texts and numbers.
function listedColumns(columns, decorate) {
  return columns.map(({ key, title, texts, numbers, is_text: isText }, index) => ({
    title,
    isText,
    value: (row) => numbers[row.place] ?? texts[row.place],
    cell: (row) => {
      const text = key === "started" ? formatDate(numbers[row.place]) : texts[row.place];
      return decorate(text ?? "–", row, key, index) ?? el("span.unbroken", text ?? "–");
    },
  }));
}

const groupRequestOf = ({ title, heading, line, notes, rest }) =>
  el(
    "section.advice",
    line ? requestOf(`${title}. ${heading}`, line) : el("h2", title),
    present([notes, rest]).map((note) => el("p.quiet", note)),
  );

class RunList {
  choice = {}; // the titles of a grouping, and perhaps of one of its groups
  heading = el("h1");
  tabs = el("span.choices");
  groups = new Table("Groups");
  requests = el("div.requests");
  histograms = el("div.histograms");
  table = new Table("Runs", 100);
  search = el("input", {
    type: "search",
    placeholder: "Filter by any text in the table",
    "aria-label": "Filter the runs",
    oninput: () => this.update(this.data),
  });
  element = el(
    "div.runs",
    el("div.heading", this.heading, this.tabs),
    this.groups.element,
    this.requests,
    this.histograms,
    this.search,
    this.table.element,
  );

  constructor(parent, linkOf) {
    Object.assign(this, { parent, linkOf });
    this.show();
  }

  show() {
    document.title = "Runs · jobgauge";
    refill(this.parent, this.element);
  }

  choose(choice) {
    this.choice = choice;
    this.update(this.data);
  }

  // Returns the group that is chosen, if any.
  updateGroups({ groupings }) {
    const grouping = groupings.find(({ title }) => title === this.choice.by) ?? groupings[0];
    const by = grouping?.title;
    const chosen = grouping?.groups.find(({ title }) => title === this.choice.group);
    renew(this.tabs, [groupings.map(({ title }) => title), by], () =>
      groupings.map(({ title }) =>
        button(`by ${title}`, `By ${title}`, () => this.choose({ by: title }), {
          "aria-pressed": String(title === by),
        }),
      ),
    );
    const rows = (grouping?.groups ?? []).map((group, place) => ({
      place,
      title: group.title,
      isChosen: group === chosen,
      texts: grouping.columns.map((column) => column.texts[place]),
    }));
    const chooser = (text, { title, isChosen }, _, index) =>
      index === 0
        ? button(`group ${title}`, text, () => this.choose({ by, group: !isChosen && title }), {
            "aria-pressed": String(isChosen),
          })
        : null;
    const remark = "Choose one for its request and its runs";
    this.groups.update(listedColumns(grouping?.columns ?? [], chooser), rows, remark);
    const advised = chosen ? [chosen] : (grouping?.groups.slice(0, SHOWN_REQUESTS) ?? []);
    renew(this.requests, advised, () => advised.map(groupRequestOf));
    return chosen;
  }

  update(data) {
    this.data = data;
    const group = this.updateGroups(data);
    const words = this.search.value.toLowerCase().split(/\s+/);
    const matches = (row) => {
      const cells = [...row.texts, hasFailedRow(row) ? "failed" : ""].join(" ").toLowerCase();
      const pairs = data.columns.map(({ key }, index) => `${key}=${row.texts[index]}`.toLowerCase());
      return words.every((word) => cells.includes(word) || pairs.includes(word));
    };
    const rows = (group?.rows ?? [...data.rows.keys()])
      .map((place) => ({
        ...data.rows[place],
        place,
        texts: data.columns.map((column) => column.texts[place]),
      }))
      .filter(matches);
    const failed = data.rows.filter(hasFailedRow).length;
    const scope = data.count > data.rows.length ? ` of ${formatCount(data.count)}` : "";
    this.heading.textContent =
      plural(data.rows.length, "run") + scope + (failed ? `, ${formatCount(failed)} failed` : "");
    renew(this.histograms, rows, () => data.columns.map((column) => histogramOf(column, rows)));
    const decorate = (text, row, key, index) => {
      const content = key === "command" ? el("code", text) : key === "outcome" && marked(text, row);
      return index === 0 || key === "command"
        ? el("a.unbroken", { href: this.linkOf(row), "data-key": `${key} ${row.place}` }, content || text)
        : content || null;
    };
    const columns = data.columns.filter(({ key }, index) => key !== "recording" || index === 0);
    const remark = present([group?.title, plural(rows.length, "run")]).join(": ");
    this.table.update(listedColumns(columns, decorate), rows, remark);
  }
}

// A file with many runs, and the pages of as many as fitted in.
class RunsFile {
  constructor(parent, data) {
    Object.assign(this, { parent, data });
    this.home = el("a", { href: "#" }, "All runs");
    document.querySelector(".brand").after(this.home);
    this.list = new RunList(parent, (row) => `#run/${row.place}`);
    this.list.update(data);
    addEventListener("hashchange", () => this.open());
    this.open();
  }

  open() {
    this.job?.remove();
    this.job = null;
    document.getElementById("where").textContent = "";
    const place = location.hash.match(/^#run\/(\d+)$/)?.[1];
    const row = this.data.rows[place];
    this.home.hidden = !row;
    if (!row) return this.list.show();
    scrollTo(0, 0);
    if (this.data.pages[place]) {
      this.job = new JobPage(this.parent);
      return this.job.update(this.data.pages[place]);
    }
    const facts = this.data.columns.filter(({ texts }) => texts[place] != null);
    refill(
      this.parent,
      el(
        "section.advice",
        requestOf("For this job's charts, run", `jobgauge report --html job.html -- ${row.paths}`),
        el("p.quiet", "This file had no room for the pages of all its jobs."),
      ),
      el("dl.minor", facts.map(({ title, texts }) => [el("dt", title), el("dd", texts[place])])),
    );
  }
}
