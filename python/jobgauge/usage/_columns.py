"""The columns and units of tracking and sub-tracking files, which are gpu-tracker's."""

import os
import re
from collections.abc import Mapping

from .. import _checks

Path = str | os.PathLike[str]
Cell = str | int | float
Columns = Mapping[str, type[Cell]]

GROUPS = ("main", "descendants", "combined")
START, STOP = 0, 1

STATIC: Columns = {
    "ram_unit": str,
    "gpu_ram_unit": str,
    "time_unit": str,
    "ram_system_capacity": float,
    "gpu_ram_system_capacity": float,
    "system_core_count": int,
    "n_expected_cores": int,
    "system_gpu_count": int,
    "n_expected_gpus": int,
}
TIMEPOINT: Columns = {
    **{f"{group}_{kind}": float for kind in ("ram", "gpu_ram") for group in (*GROUPS, "system")},
    "gpu_sum_utilization_percent": float,
    "gpu_hardware_utilization_percent": float,
    **{f"{group}_n_threads": int for group in GROUPS},
    **{
        f"cpu_{group}_{kind}_utilization_percent": float
        for group in ("system", *GROUPS)
        for kind in ("sum", "hardware")
    },
    "timestamp": float,
}
MEASUREMENTS = [name for name in TIMEPOINT if name != "timestamp"]
CALL: Columns = {"process_id": int, "code_block_name": str, "position": int, "timestamp": float}

BYTES_IN = {"bytes": 1, "kilobytes": 1e3, "megabytes": 1e6, "gigabytes": 1e9, "terabytes": 1e12}
SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}

# What a spreadsheet would run or rewrite: formulas, outer spaces, and numbers, dates and times
# other than small whole numbers. The apostrophes make a name that looks guarded be guarded again.
_SPREADSHEET_UNSAFE = re.compile(
    r"'*(?:[-=+@\s].*|.*\s|(?!(?:0|[1-9]\d{0,10})'*\Z)[.\d][-+\d\s.,:/%eE]*|)'*", re.DOTALL
)


def check_table_path(argument: str, path: object) -> str:
    text = _checks.path(argument, path)
    if not text.lower().endswith((".csv", ".sqlite")):
        raise ValueError(f"{argument} must end in .csv or .sqlite, not {text!r}")
    return text


def is_csv(path: str) -> bool:
    return path.lower().endswith(".csv")


def guard(name: str) -> str:
    """A block's name as a CSV cell that a spreadsheet keeps as text."""
    return f"'{name}'" if _SPREADSHEET_UNSAFE.fullmatch(name) else name


def unguard(cell: str) -> str:
    return cell[1:-1] if len(cell) >= 2 and guard(cell[1:-1]) == cell else cell
