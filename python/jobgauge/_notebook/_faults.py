"""The most memory that a cell can have taken, by its page faults and writes.

The recorder's own bound takes any fault for a huge page, since nothing counts those by process.
But a cell can have had no more of them than the whole machine.
"""

import contextlib
import mmap
from pathlib import Path
from typing import Any

_HUGE_PAGE_BYTES = mmap.PAGESIZE**2 // 8  # what one page of 8-byte table entries maps


def count_huge() -> int | None:
    """The machine's faults that brought a huge page, or None if it does not say."""
    with contextlib.suppress(OSError, IndexError, ValueError):
        return int(Path("/proc/vmstat").read_text().partition("thp_fault_alloc ")[2].split()[0])
    return None


def most_bytes(summary: dict[str, Any], huge_before: int | None, huge_after: int | None) -> float:
    faults, written = summary["memory"]["minor_faults"], summary["io"]["all_write_bytes"]
    if faults is None or written is None:
        return float("inf")
    faults += summary["memory"]["major_faults"] or 0
    huge = faults if huge_before is None or huge_after is None else huge_after - huge_before
    # A file in memory grows without faults.
    return float(faults * mmap.PAGESIZE + min(huge, faults) * _HUGE_PAGE_BYTES + written)
