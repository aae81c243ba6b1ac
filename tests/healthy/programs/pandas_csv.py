"""Writes a CSV file for each day, then loads and concatenates them all."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
rows = 30_000
for day in pd.date_range("2024-01-01", periods=35):
    pd.DataFrame(
        {
            "time": day + pd.to_timedelta(rng.integers(0, 86_400, rows), unit="s"),
            "sensor": rng.choice(["north", "south", "east", "west"], rows),
            "value": rng.normal(20, 5, rows),
        }
    ).to_csv(f"{day:%F}.csv", index=False)

days = [pd.read_csv(path, parse_dates=["time"]) for path in sorted(Path().glob("*.csv"))]
readings = pd.concat(days).drop_duplicates()
print(readings.groupby(["sensor", readings["time"].dt.hour])["value"].mean().unstack())
