"""Names the places of a recording as the notebook's user sees them: `In[3] line 2`."""

import functools
import linecache
import os
import re
from collections.abc import Sequence
from typing import Any

# By the name of a cell's file: its number, and where each line that IPython compiled was typed.
Numbering = dict[str, tuple[int, Sequence[int]]]
Frame = dict[str, Any]

_MOST_CACHED_CELLS = 4096
_SHORT_PLACE = re.compile(r"(<ipython-input-[\w-]+>|[\w./-]+\.py):(\d+)")


class Cells:
    def __init__(self, numbering: Numbering, typed: Sequence[str] = ()) -> None:
        """`typed` has each cell's text, by its number."""
        self.numbering = numbering
        self._typed = typed

    def name(self, frame: Frame) -> str:
        function = frame["function"]
        inside = "" if function.startswith(("<module>", "<cell line")) else f" in {function}"
        if found := self._find(frame["file"], frame["line"]):
            return "In[{}] line {}".format(*found) + inside
        return f"{os.path.basename(frame['file'])}:{frame['line']}{inside}"

    def source(self, frame: Frame) -> str:
        """Empty if it is unknown."""
        if found := self._find(frame["file"], frame["line"]):
            number, line = found
            text = "".join(self._typed[number : number + 1])
            return "".join(text.splitlines()[line - 1 : line]).strip()
        if not os.path.isfile(frame["file"]):
            return ""
        linecache.checkcache(frame["file"])
        return linecache.getline(frame["file"], frame["line"] or 0).strip()

    def rename(self, sentence: str) -> str:
        """The report's sentences have such places as `1234567.py:3`."""

        def as_cell(place: re.Match[str]) -> str:
            files = (file for file in self.numbering if f"/{file}".endswith(f"/{place[1]}"))
            found = self._find(next(files, ""), int(place[2]))
            return "In[{}] line {}".format(*found) if found else place[0]

        return _SHORT_PLACE.sub(as_cell, sentence)

    def _find(self, file: str, line: int | None) -> tuple[int, int] | None:
        if file not in self.numbering or not line:
            return None
        number, lines = self.numbering[file]
        return number, lines[line - 1] if 0 < line <= len(lines) else line


@functools.lru_cache(_MOST_CACHED_CELLS)
def _align(compiled: str, typed: str) -> list[int] | None:
    """The typed line of each compiled one, or None if these are different cells.

    IPython drops blank lines at the top and prompts, and makes one call of a magic's lines.
    """
    ahead = ((number, text.strip()) for number, text in enumerate(typed.splitlines(), 1))
    lines: list[int] = []
    for line in map(str.strip, compiled.splitlines()):
        if not line:
            lines.append(0)
            continue
        for number, text in ahead:
            if text.endswith(line) or (text and "get_ipython()." in line):
                lines.append(number)
                while text.endswith("\\") and not text.endswith(line):
                    text = next(ahead, (0, ""))[1]
                break
        else:
            return None
    return lines


def _counts(shell: Any) -> dict[str, int]:
    """The execution count of each cell's file."""
    if hasattr(shell.compile, "_filename_map"):
        return dict(shell.compile._filename_map)
    # IPython 7, which Colab has, knows only the files.
    counts = {code.strip(): n for n, code in enumerate(shell.history_manager.input_hist_parsed)}
    files = getattr(linecache, "_ipython_cache", {})
    codes = {file: "".join(linecache.getlines(file)).strip() for file in files}
    return {file: counts[code] for file, code in codes.items() if code in counts}


def of_session(shell: Any) -> Cells:
    typed = shell.history_manager.input_hist_raw
    numbering: Numbering = {}
    for file, count in _counts(shell).items():
        compiled = "".join(linecache.getlines(file))
        # A cell that another one runs, as %%capture does, may get the next one's number.
        for number in (count, count - 1):
            if 0 < number < len(typed) and (lines := _align(compiled, typed[number])):
                numbering[file] = number, lines
                break
        else:
            numbering[file] = count, ()
    return Cells(numbering, typed)
