// A file holds its job or its runs, and the collector's page only says whether a token is needed.

function markDrawn() {
  document.documentElement.dataset.drawn = "true";
}

{
  // Dygraphs' legend writes names as HTML and measures the page at every draw; we have our own.
  if (window.Dygraph) Dygraph.PLUGINS = [Dygraph.Plugins.Axes, Dygraph.Plugins.Grid];
  const data = JSON.parse(document.getElementById("data").textContent);
  const page = document.getElementById("page");
  theme.start();
  if (data.summary) {
    new JobPage(page).update(data);
    markDrawn();
  } else if (data.rows) {
    new RunsFile(page, data);
    markDrawn();
  } else {
    new Dashboard(page, data.needs_token);
  }
}
