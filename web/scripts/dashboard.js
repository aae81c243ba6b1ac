// The collector's page: asks its API for the jobs, their figures or one job, and keeps asking.

const POLL_MS = 1000;
const IDLE_POLL_MS = 3000;
const LONGEST_GESTURE_MS = 5000;
const REST_FACTOR = 5; // so that one open page takes a sixth of a collector's thread at most

// The token stays with this tab and this origin, and leaves only in a header. A cookie would also
// go to every other port of the host, and a URL into histories and logs.
const token = {
  value: null,
  get() {
    try {
      return this.value ?? sessionStorage.getItem("token");
    } catch {
      return null; // storage is forbidden, so the token lasts until a reload
    }
  },
  set(value) {
    this.value = value;
    try {
      sessionStorage.setItem("token", value);
    } catch {}
  },
};

// An update in the middle of a click would take away its link, and in a drag, move its chart.
function endOfGesture() {
  return new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true, capture: true });
    setTimeout(resolve, LONGEST_GESTURE_MS);
  });
}

const linkTo = (run) => `#${run.is_nested ? "recording" : "job"}/${encodeURIComponent(run.id)}`;

class Dashboard {
  status = document.getElementById("status");

  constructor(parent, needsToken) {
    Object.assign(this, { parent, needsToken });
    const brand = document.querySelector(".brand");
    this.home = el("a", { href: "#" }, "All jobs");
    this.toRuns = el("a", { href: "#runs" }, "Use and requests");
    brand.after(this.home, this.toRuns);
    addEventListener("hashchange", () => this.open());
    addEventListener("pointerdown", () => (this.gesture = endOfGesture()), { capture: true });
    this.open();
  }

  // Ends whatever was being shown or awaited.
  clear() {
    this.visit?.abort();
    this.view?.remove?.();
    this.view = null;
    delete document.documentElement.dataset.drawn;
    document.getElementById("where").textContent = "";
    this.say("");
  }

  open() {
    this.clear();
    const [, kind, id] = location.hash.match(/^#(job|recording)\/(\w[\w.-]*)$/) ?? [];
    this.toRuns.hidden = location.hash === "#runs";
    this.home.hidden = !id && !this.toRuns.hidden;
    if (this.needsToken && !token.get()) return this.askForToken();
    refill(this.parent, el("p.quiet", "Reading…"));
    this.visit = new AbortController();
    if (id)
      this.follow(
        `api/v1/${kind}s/${id}/page`,
        () => new JobPage(this.parent, true),
        this.visit.signal,
      );
    else if (this.toRuns.hidden)
      this.follow("api/v1/runs/page", () => new RunList(this.parent, linkTo), this.visit.signal);
    else
      this.follow(
        `api/v1/jobs?limit=${LISTED_JOBS}`,
        () => new JobList(this.parent),
        this.visit.signal,
      );
  }

  say(words, tone) {
    renew(this.status, words, () => words && [swatch(tone, "dot"), words]);
  }

  async follow(url, makeView, signal) {
    let held = null; // the tag of a job that has stopped, which need not be sent again
    while (!signal.aborted) {
      const began = performance.now();
      try {
        if (!document.hidden || !this.view) held = await this.ask(url, makeView, signal, held);
      } catch (error) {
        if (signal.aborted) return;
        this.say("The collector does not answer. Trying again", "critical");
        if (!(error instanceof TypeError)) reportError(error);
        held = null;
      }
      const rest = Math.max(
        held ? IDLE_POLL_MS : POLL_MS,
        Math.min(REST_FACTOR * (performance.now() - began), 60000),
      );
      await new Promise((resolve) => setTimeout(resolve, rest));
    }
  }

  async ask(url, makeView, signal, held) {
    const headers = {
      ...(token.get() && { Authorization: `Bearer ${token.get()}` }),
      ...(held && { "If-None-Match": held }),
    };
    const reply = await fetch(url, { headers, signal, cache: "no-store", redirect: "error" });
    if (reply.status === 304) return held;
    if (reply.status === 401) return this.askForToken(token.get() && "That token is wrong.");
    const data = await reply.json().catch(() => ({}));
    await this.gesture;
    if (signal.aborted) return null;
    if (!reply.ok) {
      const words =
        reply.status === 404
          ? "The collector has no such job."
          : (data.error ?? `The collector answered ${reply.status}.`);
      if (this.view) this.say(words, "critical");
      else refill(this.parent, el("p.problem", { role: "alert" }, words));
      return null;
    }
    (this.view ??= makeView()).update(data);
    const isLive =
      !data.summary || data.summary.ranks.some((rank) => rank.outcome.kind === "running");
    this.say(isLive ? "Live" : "", "good");
    markDrawn();
    return isLive && !data.rows ? null : reply.headers.get("ETag");
  }

  askForToken(complaint) {
    this.clear();
    token.set("");
    this.needsToken = true;
    const input = el("input", {
      type: "password",
      id: "token",
      required: "",
      pattern: "\\s*[!-~]+\\s*",
      title: "One word of ASCII",
      autocomplete: "off",
    });
    const submit = (event) => {
      event.preventDefault();
      token.set(input.value.trim());
      this.open();
    };
    refill(
      this.parent,
      el(
        "form.sign-in",
        { onsubmit: submit },
        el("h1", "This collector needs its token"),
        el("p.quiet", "It is kept until this tab is closed."),
        el("label", { for: "token" }, "Token"),
        el("div", input, el("button", "Open")),
        complaint && el("p.problem", { role: "alert" }, complaint),
      ),
    );
    input.focus();
    markDrawn();
  }
}
