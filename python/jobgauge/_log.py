"""Logs a warning or an exception, without importing `logging`.

That import is slow, and could fail just when there is something to say. A job that has not made it
has no handlers, and `logging` too would then write to stderr.
"""

import contextlib
import sys

LOGGER = "jobgauge"


def warn(text: str, error: BaseException | None = None) -> None:
    # Another thread may be in the middle of the import.
    if get_logger := getattr(sys.modules.get("logging"), "getLogger", None):
        logger = get_logger(LOGGER)
        (logger.error if error else logger.warning)(text, exc_info=error)
        return
    with contextlib.suppress(Exception):
        sys.stderr.write(f"{text}\n")
        if error:
            sys.__excepthook__(type(error), error, error.__traceback__)
