"""Lists the frames of an exception, on into the worker that first raised it."""

from __future__ import annotations  # `--python` loads this in Python 3.9 too

import os
import re
import traceback

_Frame = tuple[str, int, str]  # file, line, function

_LEFT_OUT: _Frame = ("<frames left out>", 0, "<frames left out>")
# With a mark between any two of them, they stay within the 256 frames of a recorded stack.
_MOST_FRAMES = 120
_MOST_BYTES = 15 << 10

_HEADING = "Traceback (most recent call last):\n"
# What stands between the exceptions of a chain.
_LINK = re.compile(
    r"\n *\n *(?:The above exception was the direct|During handling of the above).*\n"
)
_FRAME = re.compile(r'File "(.*)", line (\d+), in (.*)')
# PyTorch's DataLoader and DataParallel begin their messages so.
_QUOTE = re.compile(r"Caught \w+ .*\.\n *Original ")
_LAUNCHERS = ("ChildFailedError", "ProcessRaisedException")


def _parse(text: str) -> list[_Frame]:
    """The frames of the last exception in a traceback. Source lines are indented further."""
    last = _LINK.split(text)[-1].partition(_HEADING)[2]
    lines = last.split("\n")
    indent = lines[0][: len(lines[0]) - len(lines[0].lstrip(" "))]
    frames = []
    for line in lines:
        if not indent or not line.startswith(indent):
            break
        if found := _FRAME.fullmatch(line, len(indent)):
            frames.append((found[1], int(found[2]), found[3]))
    # A worker may pass on the exception of a DataLoader of its own.
    quote = _QUOTE.search(last)
    return frames + (_parse(last[quote.end() :]) if quote else [])


def _remote(error: BaseException) -> list[_Frame]:
    """Only these are trusted: any other message may quote the traceback of anything."""
    for link in (error, error.__cause__):
        if type(link).__name__.lstrip("_") == "RemoteTraceback":
            return _parse(str(link))
    text = str(error)
    if type(error).__name__ in _LAUNCHERS or _QUOTE.match(text):
        return _parse(text.rpartition("\nRoot Cause (first observed failure):")[2])
    return []


def _own(error: BaseException, until: object = None) -> list[_Frame]:
    frames = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame is until:
            break
        frames.append((frame.f_code.co_filename, line or 0, frame.f_code.co_name))
    return frames


def _all(named: BaseException, outermost: BaseException) -> list[_Frame]:
    # The traceback of a cause begins where that was caught.
    catcher = named.__traceback__ and named.__traceback__.tb_frame
    frames = ([] if named is outermost else _own(outermost, catcher)) + _own(named)
    # Parsers of other languages have subclasses.
    is_syntax = isinstance(named, SyntaxError) and type(named).__module__ == "builtins"
    if is_syntax and os.path.isfile(file := getattr(named, "filename", None) or ""):
        frames.append((file, getattr(named, "lineno", None) or 0, "<module>"))
    return frames + _remote(named)


def _format(frame: _Frame) -> str:
    return re.sub(r"[\0-\x1f]", "?", 'File "{}", line {}, in {}'.format(*frame)) + "\n"


def _shorten(frames: list[_Frame]) -> list[_Frame]:
    """Keeps each file's last frame, which the user's last is among, and then the innermost."""
    last_of_file = {file: index for index, (file, _, _) in enumerate(frames)}
    kept: set[int] = set()
    room = _MOST_BYTES - min(len(last_of_file), _MOST_FRAMES) * len(_format(_LEFT_OUT))
    for index in (*sorted(last_of_file.values(), reverse=True), *reversed(range(len(frames)))):
        if index not in kept:
            room -= len(_format(frames[index]).encode(errors="backslashreplace"))
            if room < 0 or len(kept) == _MOST_FRAMES:
                break
            kept.add(index)
    return [
        frame if index in kept else _LEFT_OUT
        for index, frame in enumerate(frames)
        if index in kept or index + 1 in kept
    ]


def describe(named: BaseException, outermost: BaseException) -> str:
    """A line for each frame of `named`, which is `outermost` or one of its causes."""
    try:
        frames = _all(named, outermost)
        # A launcher's own frames say nothing of why its rank failed.
        if type(named).__name__ == "ChildFailedError" and not _remote(named):
            return ""
    except Exception:  # from the job's __str__
        frames = _own(named)
    return "".join(map(_format, _shorten(frames)))
