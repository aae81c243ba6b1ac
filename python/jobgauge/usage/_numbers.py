"""Reads numbers as a spreadsheet of any country writes them, and never guesses."""

import math
import re
from collections.abc import Iterable

# The space or apostrophe in 1 250 or 1'250.
_SPACED = re.compile(r"(?<=\d)[ \u00a0\u2009\u202f'\u2019](?=\d{3}(?!\d))")
# 1,250 and 1.250, whose mark may be of either kind.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
# A valid number, for each decimal mark.
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class Numbers:
    """Learns a file's decimal mark from those of its cells that can be read in only one way."""

    def __init__(self, cells: Iterable[str], elsewhere: "Numbers | None" = None) -> None:
        """`elsewhere` is another part of the file, for when these cells do not tell."""
        self._marks: set[str] = set()
        for cell in cells:
            for mark in ".,":
                if mark not in self._marks and mark in cell:
                    bare = _SPACED.sub("", cell)
                    if _FORMS[mark].fullmatch(bare) and not _AMBIGUOUS.fullmatch(cell):
                        self._marks.add(mark)
        if elsewhere and not self._marks:
            self._marks = elsewhere._marks

    def read(self, cell: str) -> float:
        """Raises ValueError with the end of a sentence about the cell."""
        if "," not in self._marks and "_" not in cell:
            try:
                if math.isfinite(value := float(cell)):
                    return value
            except ValueError:
                pass
        if not cell:
            raise ValueError("is empty")
        bare = _SPACED.sub("", cell).replace("\u2212", "-")
        marks = [mark for mark in self._marks or ",." if _FORMS[mark].fullmatch(bare)]
        if len(marks) > 1 and _AMBIGUOUS.fullmatch(cell):
            raise ValueError(
                "may have a decimal mark or a thousands separator: write as 1250 or 1.25"
            )
        if bare.count(".") > 1 and "," not in bare and self._marks != {","}:
            raise ValueError(
                "has several points: a spreadsheet took its decimal point for a separator"
            )
        if marks and re.match(r"[-+]?[.,]?\d", bare):
            other = "," if marks[0] == "." else "."
            if math.isfinite(value := float(bare.replace(other, "").replace(",", "."))):
                return value
        raise ValueError("is not a number")
