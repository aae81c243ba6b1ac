"""Runs the user's code line by line, to see which line changes something."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ._lines import Line, is_in_library

Stack = tuple[Line, ...]  # the user's lines, the innermost last


@contextlib.contextmanager
def stepping(after_line: Callable[[Stack], None]) -> Iterator[None]:
    """What a library does counts for the user's line that called it."""
    running: list[Line] = []

    def step(frame: FrameType, event: str, _: object) -> Any:
        here = frame.f_code.co_filename, frame.f_lineno
        # Generated code, such as a dataclass's __init__, has no line to show.
        is_generated = here[0] == "<string>" and running and running[0][0] != here[0]
        if is_in_library(here) or is_generated or frame.f_globals.get("__package__") == __package__:
            return None
        if running:
            after_line(tuple(running))
        if event == "call":
            running.append(here)
        elif event == "return":
            running.pop()
        else:
            running[-1] = here
        return step

    earlier = sys.gettrace()
    sys.settrace(step)
    try:
        yield
    finally:
        sys.settrace(earlier)
