"""Reads the text and JSON files that people save with an editor or a spreadsheet."""

import json
import math
from typing import Any

from .. import _optional

# What editors and spreadsheets save. Among all code pages, a few accented letters are too little
# to choose by: "año" in Windows-1252 passes for Chinese.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# The whole file must decode, but only its start is scored, where our files have ASCII names.
# Otherwise one unusual name, such as "€5", makes Windows-1252 look likelier than valid UTF-8.
_SCORED_BYTES = 16
_QUOTED_CHARACTERS = 20


def decode(content: bytes, path: str) -> str:
    detector = _optional.require("charset_normalizer", f"reading {path}", "charset-normalizer")
    match = detector.from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=_SCORED_BYTES,
        threshold=math.inf,  # A column of ids looks random, and is still text.
        preemptive_behaviour=False,  # "coding: latin-1" in a cell declares nothing.
    ).best()
    # A crash can leave a file padded with zeros, and DOS ended files with Ctrl-Z.
    if match is None or "\0" in (text := str(match).rstrip("\0\x1a")):
        raise ValueError(
            f"{path} is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark. "
            "If it is a workbook, a database or an archive, save it as plain text in UTF-8"
        )
    return text


def read_text(path: str) -> str:
    with open(path, "rb") as file:
        return decode(file.read(), path)


def parse_object(text: str, path: str) -> dict[str, Any]:
    """Raises ValueError unless the text is one JSON object in which no key has two values."""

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
        raise ValueError(
            f"{path}, line {error.lineno}: invalid JSON at "
            f"{text[error.pos :][:_QUOTED_CHARACTERS]!r}: {error.msg}. JSON takes straight "
            "double quotes, no comments, and no comma after the last item"
        ) from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply") from None
    if not isinstance(found, dict):
        raise ValueError(f"{path} must hold one JSON object, in braces")
    return found
