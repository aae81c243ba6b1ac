"""Holds what the product offers against a list of what it has promised."""

import os
from pathlib import Path

HERE = Path(__file__).resolve().parent


def hold(name, offered, extends=str.__eq__):
    """`extends(line, pin)` says whether a program written against the pin works with the line."""
    path = HERE / name
    pins, offered = set(path.read_text().splitlines()), set(offered)
    lost = [pin for pin in pins - offered if not any(extends(line, pin) for line in offered)]
    assert not lost, f"no longer offered: {sorted(lost)}"
    if os.environ.get("PIN"):
        pins |= offered
        path.write_text("".join(f"{line}\n" for line in sorted(pins)))
    assert not offered - pins, f"not in {name} yet, to which PIN=1 adds them"
