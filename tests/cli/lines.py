"""Says which marked line of tests/workloads/lines.py a report names."""

from pathlib import Path

from harness import ROOT

LINES = str(ROOT / "tests/workloads/lines.py")


def mark_of(place):
    """The comment on a place's line; else its file and line; or None for no place."""
    if place is None:
        return None
    file = Path(place["file"])
    line = file.read_text().splitlines()[place["line"] - 1] if file.exists() else ""
    return line.partition("  # ")[2] or f"{file.name}:{place['line']}"


def busiest(report):
    return max(report["code"]["time"], key=lambda place: place["cpu_seconds"], default=None)
