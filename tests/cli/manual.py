"""The commands and code that the README and the docs show, and a folder in which they work."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT

TRAIN = """
import signal, time
signal.signal(signal.SIGUSR1, lambda *_: None)
data = b"x" * 50_000_000
time.sleep(1)
print("trained")
"""


@dataclass
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def needs_slurm(self):
        return self.language == "sh" and bool(
            re.search(r"^(exec )?(srun|sbatch) ", self.text, re.M)
        )


def blocks():
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        text = path.read_text()
        for found in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
            yield Block(path.name, text.count("\n", 0, found.start()) + 1, found[1], found[2])


def furnish(folder: Path):
    """With the jobs that the manual speaks of."""
    (folder / "train.py").write_text(TRAIN)
    (folder / "job").write_text("#!/bin/sh\nsleep 0.3\n")
    (folder / "job").chmod(0o755)
    (folder / "examples").symlink_to(ROOT / "examples")
