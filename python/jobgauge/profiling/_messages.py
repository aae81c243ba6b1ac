"""The lines that the wrappers log, in the forms that CARS gives them."""

import logging
import mmap
import sys

from ._callables import module_of, name_of

log = logging.getLogger("jobgauge.profiling")


def _log_reaches_console() -> bool:
    consoles = (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)
    logger: logging.Logger | None = log if log.isEnabledFor(logging.INFO) else None
    while logger:
        for handler in logger.handlers:
            stream = getattr(handler, "stream", None)
            if stream and stream in consoles and handler.level <= logging.INFO:
                return True
        logger = logger.parent if logger.propagate else None
    return False


def log_profile(func: object, message: str, **figures: object) -> None:
    """`figures` become the attribute `profile` of the log record, so nobody need parse the text."""
    module = module_of(func)
    log.info("%s", message, extra={"profile": {"function": name_of(func), **figures}})
    log.info("%s", module)
    if sys.stdout and not _log_reaches_console():
        try:
            # In one write, since workers share a terminal.
            print(f"{message}\n{module}\n", end="", flush=True)
        except (OSError, ValueError):
            log.debug("cannot print a profile", exc_info=True)


def log_message(func: object, message: str) -> None:
    """Logs the message and the function's module, and prints them unless the log shows already."""
    log_profile(func, message)


def speed_line(func: object, seconds: float) -> str:
    if seconds >= 1:
        speed = f"{seconds:.3f} s LONG"
    elif seconds >= 1e-3:
        speed = f"{seconds:.4f} s FAST"
    elif seconds >= 1e-6:
        speed = f"{seconds * 1e3:.4f} ms VERY FAST"
    else:
        speed = "TOO FAST"
    return f"# {name_of(func).capitalize()}: {speed}"


def switch_messages(func: object, total_time: float) -> str:
    """Logs and returns a line such as `# Name: 1.234 s LONG`, for a time in seconds."""
    line = speed_line(func, total_time)
    log_profile(func, line, wall_seconds=total_time)
    return line


def get_current_memory() -> float:
    """This process's resident memory, in MB of a million bytes."""
    with open("/proc/self/statm", "rb") as file:
        return int(file.read().split()[1]) * mmap.PAGESIZE / 1e6


def memory_line(start: float, end: float) -> str:
    return f"Memory before: {start:.1f} MB, after: {end:.1f} MB ({end - start:+.1f} MB)"


def log_delta_memory(func: object, memory_start: float, memory_end: float) -> None:
    line = memory_line(memory_start, memory_end)
    log_profile(func, line, memory_start_mb=memory_start, memory_end_mb=memory_end)
