// The dashboard's list of jobs.

const LISTED_JOBS = 2000;

function stateOfJob(job) {
  if (job.failed > 0)
    return [
      "critical",
      job.recordings > 1 ? `Failed: ${job.failed} of ${job.recordings}` : "Failed",
    ];
  return { running: ["info", "Running"], ended: ["good", "Ended"], silent: ["warning", "Silent"] }[
    job.state
  ];
}

const JOB_COLUMNS = [
  textColumn(
    "State",
    (job) => stateOfJob(job)[1],
    (job) => el("span.unbroken", swatch(stateOfJob(job)[0], "dot"), stateOfJob(job)[1]),
  ),
  textColumn(
    "Command",
    (job) => job.command ?? "A job",
    (job) =>
      el(
        "a",
        { href: `#job/${encodeURIComponent(job.id)}`, "data-key": job.id, title: job.command },
        el("code", job.command ?? "A job"),
      ),
  ),
  textColumn("Job", field("job_id")),
  numberColumn(formatCount)("Recordings", field("recordings")),
  numberColumn(formatDate)("Started", field("started_at")),
  numberColumn(formatDate)("Last heard", field("updated_at")),
  numberColumn(formatSize)("Size", field("size")),
];

class JobList {
  table = new Table("Jobs", 100);
  search = el("input", {
    type: "search",
    placeholder: "Filter by command, job or state",
    "aria-label": "Filter the jobs",
    oninput: () => this.update(this.data),
  });
  nothing = el("p.quiet");

  constructor(parent) {
    document.title = "Jobs · jobgauge";
    refill(parent, el("div.jobs", this.search, this.table.element, this.nothing));
  }

  update(data) {
    this.data = data;
    const words = this.search.value.toLowerCase().split(/\s+/);
    const matches = (job) =>
      words.every((word) =>
        [job.command, job.job_id, stateOfJob(job)[1]].join(" ").toLowerCase().includes(word),
      );
    const jobs = data.jobs.filter(matches);
    const running = data.jobs.filter((job) => job.state === "running").length;
    const scope =
      data.count > data.jobs.length
        ? `The newest ${formatCount(data.jobs.length)} of ${formatCount(data.count)}`
        : `${formatCount(data.count)} in all`;
    this.table.update(JOB_COLUMNS, jobs, `${scope}, ${formatCount(running)} running`);
    this.search.hidden = data.count === 0;
    renew(this.nothing, [data.count > 0, jobs.length > 0], () =>
      data.count > 0
        ? jobs.length === 0 && "No job matches."
        : [
            "No jobs yet. Send one with ",
            el("code", `jobgauge run --push ${location.origin} -- COMMAND`),
          ],
    );
  }
}
