"""The Markdown of `check` and `compare`, as a parser of GitHub's dialect reads it."""

import re
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

import spec
from crafted_stacks import SECOND, write
from harness import JOBGAUGE, MIB, ROOT, SANITIZED, jobgauge

PARSER = MarkdownIt("gfm-like").use(dollarmath_plugin)
BLOCKS = {"heading", "paragraph", "bullet_list", "list_item", "inline"}
BLOCKS |= {"table", "thead", "tbody", "tr", "th", "td"}
KEPT = ROOT / "tests/compatibility/recordings"
# Each holds a Z, and jobgauge's own words have none.
NAMES = [
    "Z|a||b",
    "Z\\|a\\\\|\\",
    "`Z` ``a`` ```",
    "Z<img src=x><!-- &amp;",
    "[Z](b) ![c](d) [^1]",
    "www.Z.org Z@b.org",
    "@Z #123 GH-1 :smile:",
    "$Z$ $$b$$ $`c`$",
    "__Z__ *b* ~~c~~",
    "Z\n\n# b\r\n---\n|c|",
    "Z<module> \x1b\u202eé",
]


def read(markdown):
    """The text of each heading, paragraph, item and cell, with the tag around it."""
    tokens, found = PARSER.parse(markdown), []
    assert {re.sub("_(open|close)$", "", token.type) for token in tokens} <= BLOCKS
    for index, token in enumerate(tokens):
        if token.type != "inline":
            continue
        for part in token.children:
            assert part.type in ("text", "code_inline", "strong_open", "strong_close")
            # GitHub looks for mentions, issues and emoji in all text but code.
            assert part.type == "code_inline" or "Z" not in part.content
        tag = "li" if tokens[index - 1].hidden else tokens[index - 1].tag
        found.append((tag, "".join(part.content for part in token.children)))
    return found


def both(*arguments, code=0):
    """Returns what `read` finds, which must be the text's words in their order."""
    text = jobgauge(*arguments)
    markdown = jobgauge(*arguments, "--format", "markdown", program=SANITIZED)
    assert (markdown.returncode, markdown.stderr) == (text.returncode, text.stderr)
    assert text.returncode == code, text.stderr
    found = read(markdown.stdout)
    assert found[0][0] == "h3"
    shared = found if "Runs checked" in text.stdout else found[1:]
    words = " ".join(each for _, each in shared if not each.startswith("Not everything"))
    assert words.split() == text.stdout.split()
    return found


def printable(name):
    spelled = {"\n": "\\n", "\r": "\\x0d", "\x1b": "\\x1b", "\u202e": "\\xe2\\x80\\xae"}
    return name.translate(str.maketrans(spelled))


def write_lines(path, names, seconds, **options):
    writer = spec.CodeWriter()
    stacks = [((f"/job/{name}".encode(), 3, name.encode()),) for name in names]
    code = b"".join(
        writer.window(i * seconds * SECOND, length, [spec.Time(stack, spec.MAIN, 100, length)])
        for i, stack in enumerate(stacks)
        for length in [seconds * SECOND]
    )
    write(path, code, seconds=seconds * len(names), **options)


def test_phases_stay_text():
    marks = 'for name; do "$0" mark begin "$name"; "$0" mark end; done'
    jobgauge("run", "-o", "a.jg", "--", "sh", "-c", marks, JOBGAUGE, *NAMES)
    dying = f"import jobgauge\nwith jobgauge.phase({NAMES[6]!r}): raise MemoryError"
    jobgauge("run", "-o", "b.jg", "--", sys.executable, "-c", dying)
    found = both("compare", "a.jg", "b.jg")
    cells = [text for tag, text in found if tag == "td"]
    assert [cell for cell in cells if "Z" in cell][:-1] == [f'"{printable(n)}"' for n in NAMES[:-1]]
    assert found[2][1].endswith(f'during "{NAMES[6]}"')
    assert "\u2003Calls" in cells


@pytest.mark.parametrize("name", [*NAMES, " Z ", "- Z", "`" * 90 + "Z"])
def test_paths_commands_and_lines_stay_text(name):
    for path, seconds in ((f"{name}/{name}.jg", 10), (f"{name}/new.jg", 30)):
        write_lines(path, [name], seconds, command=f"{name}\0", unix_us=10**15 + seconds)
    shown = printable(name)
    found = both("compare", f"./{name}/{name}.jg", f"./{name}")
    assert found[0][1] == f"./{shown}/{shown}.jg compared with ./{shown}/new.jg"
    assert any(tag == "td" and text.startswith(shown[:20]) for tag, text in found)
    Path(name, "new.jg").touch()
    found = both("check", "--max-time", "20s", f"./{name}", code=1)
    assert found[-1] == ("li", f"./{shown}/{shown}.jg")


def test_all_that_the_text_has():
    for number in range(13):
        write(f"runs/Z{number}.jg", b"", peak=number * MIB, unix_us=10**15 + number)
    write_lines("a.jg", "abcdefghij", 10)
    write_lines("b.jg", "abcdefghij", 30)
    assert both("check", "runs", "--max-memory=1G")[-1] == ("li", "and 2 more")
    found = both("check", "--all", "runs", "--baseline=runs/Z5.jg", "--only=memory", code=1)
    assert [tag for tag, _ in found].count("h3") == 13
    assert found[-1] == ("p", "Runs checked: 7 within, 6 over, 0 that cannot be told.")
    assert "gives no" in both("check", "a.jg", "--baseline", KEPT / "oom", code=2)[-1][1]
    both("check", KEPT / "ranks", KEPT / "gpus", KEPT / "oom", "--min-gpu-util=99", code=1)
    assert both("compare", "a.jg", "b.jg")[-1] == ("p", "and 2 more, which --json lists")
    assert "no line" in both("compare", "a.jg", "a.jg")[-1][1]
    assert "no Python stacks" in both("compare", "a.jg", KEPT / "gpus")[-1][1]
    both("compare", KEPT / "python", KEPT / "phases")
    Path("runs/broken.jg").write_text("no recording")
    assert "Not everything" in both("check", "--all", "runs", "--max-time=1m", code=2)[-1][1]


def test_a_summary_can_be_appended_to():
    for name in "ab":
        write(f"runs/{name}.jg", b"")
    commands = ["check runs/a.jg --max-time=1s", "check runs --max-time=1m", "compare runs runs"]
    pieces = [jobgauge(*words.split(), "-f", "markdown").stdout for words in commands]
    assert "<strong>MISSED by 9.00 s</strong>" in PARSER.render(pieces[0])
    assert "<strong>" not in PARSER.render(pieces[1])
    for between in ("", "a line\n", "no end of line"):
        parts = [part for piece in pieces * 2 for part in (between, piece)] + [between]
        assert read("".join(parts)) == [found for part in parts for found in read(part)]
