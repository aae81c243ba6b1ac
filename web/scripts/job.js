// The page of one job. A file shows it once, and the dashboard updates it as the job runs.

class JobPage {
  timeline = new Timeline();
  tables = new Map();
  verdict = el("section.verdict");
  figures = el("dl.figures");
  minorFigures = el("dl.minor");
  peak = el("section.peak");
  findings = el("section.findings");
  advice = el("section.advice");
  notes = el("ul.notes");
  tablePlace = el("div");
  smallPrint = el("footer");

  // With `hasLinks`, each rank leads to a page of its own, which only a collector can make.
  constructor(parent, hasLinks) {
    this.hasLinks = hasLinks;
    refill(
      parent,
      this.verdict,
      this.figures,
      this.minorFigures,
      this.peak,
      el("div.answers", this.findings, this.advice),
      this.notes,
      this.timeline.element,
      this.tablePlace,
      this.smallPrint,
    );
    theme.onchange = () => this.timeline.scene.axis.draw();
  }

  update(data) {
    const { headline, summary } = data;
    document.title = `${headline.command} · jobgauge`;
    document.getElementById("where").textContent = present([
      headline.place,
      formatDate(summary.started_at),
    ]).join(" · ");
    const code = data.code && readCode(data);
    renew(this.verdict, [headline.verdict, headline.evidence, summary.outcome], () =>
      verdictOf(data, code),
    );
    renew(this.peak, code?.peak ?? null, () => code?.peak && peakOf(code.peak, this.timeline));
    const main = headline.meters.filter((each) => each.is_main);
    const minor = headline.meters.filter((each) => !each.is_main);
    renew(this.figures, main, () => main.map(figureOf));
    renew(this.minorFigures, minor, () => minor.map(minorFigureOf));
    renew(this.findings, [summary.findings, summary.recorder.samples > 1], () =>
      findingsOf(data, code, this.timeline),
    );
    renew(this.advice, summary.advice, () => adviceOf(data));
    renew(this.notes, summary.notes, () => summary.notes.map((note) => el("li", note)));
    for (const [title, ...content] of tablesOf(data, code, this.timeline, this.hasLinks)) {
      if (!this.tables.has(title)) {
        this.tables.set(title, new Table(title));
        this.tablePlace.append(this.tables.get(title).element);
      }
      this.tables.get(title).update(...content);
    }
    renew(this.smallPrint, [summary.recorder, headline.recordings], () =>
      smallPrintOf(data),
    );
    this.timeline.update(data, code);
  }

  remove() {
    theme.onchange = () => {};
    this.timeline.remove();
  }
}
