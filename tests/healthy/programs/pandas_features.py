"""Feature engineering: the frame gains a few columns in each round, and is then saved."""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
index = pd.date_range("2020-01-01", periods=500_000, freq="min")
prices = pd.DataFrame({"price": 100 + rng.normal(0, 0.1, len(index)).cumsum()}, index=index)

for window in (5, 10, 15, 30, 60, 120, 240, 480, 720, 1440):
    rolling = prices["price"].rolling(window)
    prices[f"mean_{window}"] = rolling.mean()
    prices[f"median_{window}"] = rolling.median()
    prices[f"std_{window}"] = rolling.std()

prices.dropna().resample("h").last().to_parquet("features.parquet")
print(pd.read_parquet("features.parquet").shape)
