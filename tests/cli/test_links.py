"""Every relative link in the README, the changelog and the docs leads to a file and a heading,
and what the README repeats of them is right."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    return re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(page)))


def anchors(page):
    """As GitHub names them."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = re.sub(r"\]\(.*?\)|[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def targets(page):
    for link in links(page):
        parts = urlsplit(link)
        if not parts.scheme:
            path = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            yield link, path, parts.fragment


def dead_links(page, root):
    return [
        link
        for link, path, anchor in targets(page)
        if not (path.is_relative_to(root) and path.exists())
        or (anchor and anchor not in anchors(path))
    ]


def test_no_link_is_dead():
    dead = {str(page.relative_to(ROOT)): dead_links(page, ROOT) for page in PAGES}
    assert {page: found for page, found in dead.items() if found} == {}


def test_every_page_can_be_reached_from_the_readme():
    reached = [PAGES[0]]
    for page in reached:
        reached += {path for _, path, _ in targets(page) if path in PAGES} - set(reached)
    assert set(PAGES) - set(reached) == set()


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {path for _, path, _ in targets(index)}
    assert set(PAGES) - listed == {ROOT / "README.md", index}


def table_in(page):
    lines = re.search(r"^\| Job \| jobgauge .*\n(\|.*\n)+", page.read_text(), re.MULTILINE)[0]
    (_, *tools), _, *rows = (line.strip("| ").split(" | ") for line in lines.splitlines())
    return {(job, *cell) for job, *cells in rows for cell in zip(tools, cells, strict=True)}


def test_the_readme_repeats_the_current_figures():
    assert set() < table_in(ROOT / "README.md") < table_in(ROOT / "docs/performance.md")


def test_what_counts_as_dead(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# It's `top`\n# Twice\n# Twice\n```\n# Code\n[x](code.md)\n```\n`f[0](x)`\n"
        "[a](#its-top) [`b`](a.md#twice-1) [c](https://example.org/#x)\n"
        "[d](#code) ![e](b.png) [f](..)\n"
    )
    assert dead_links(page, tmp_path) == ["#code", "b.png", ".."]
