"""Reads the text and the JSON that people have saved, with whatever editor."""

import codecs
import json
import re
from typing import Any

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip file",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"SQLite format 3": "an SQLite database",
}


def decode(content: bytes, path: str) -> str:
    for start, what in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise ValueError(f"{path} is {what}, not the text that its name promises")
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), "utf-8")
    if encoding == "utf-8" and b"\0" in content[:2]:
        encoding = "utf-16-le" if content[0] else "utf-16-be"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            raise ValueError(f"{path} is broken {encoding.upper()}: {error.reason}") from None
        text = content.decode("cp1252", errors="replace")  # what Excel saves by default
    # A crash can leave a file padded with zeros, and DOS ended them with Ctrl-Z.
    return text.lstrip("\ufeff").rstrip("\0\x1a")


def read_text(path: str) -> str:
    with open(path, "rb") as file:
        return decode(file.read(), path)


def parse_object(text: str, path: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) is not value and found[key] != value:
                raise ValueError(f"{path} gives {key!r} twice")
        return found

    if not text.strip():
        raise ValueError(f"{path} is empty")
    try:
        found = json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: {_fault(error)}") from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply") from None
    if not isinstance(found, dict):
        raise ValueError(f"{path} must hold one JSON object, in braces")
    return found


def _fault(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].lstrip()
    if re.match("[\u2018\u2019\u201c\u201d']", rest):
        return 'JSON takes only straight double quotes (")'
    if re.match("/[/*]|#", rest):
        return "JSON allows no comments"
    if re.match(r",\s*[]}]", rest) or (
        rest[:1] in ("]", "}") and error.doc[: error.pos].rstrip().endswith(",")
    ):
        return "JSON allows no comma after the last item"
    return f"this is not JSON ({error.msg}, at {rest[:20]!r})"
