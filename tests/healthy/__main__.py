"""`python tests/healthy` keeps the recordings of the latest soak, for `make test` to replay."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))

from healthy_runs import keep_latest

keep_latest()
