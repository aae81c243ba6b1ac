"""Sales by store and product: a join, group-bys and a pivot table."""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
rows = 4_000_000
sales = pd.DataFrame(
    {
        "store": rng.integers(0, 500, rows),
        "product": rng.integers(0, 20_000, rows),
        "units": rng.poisson(3, rows),
    }
)
products = pd.DataFrame({"product": range(20_000), "price": rng.gamma(2, 10, 20_000)})
products["category"] = "category-" + (products["product"] % 40).astype(str)

sales = sales.merge(products, on="product")
sales["revenue"] = sales["units"] * sales["price"]
sales["share"] = sales["revenue"] / sales.groupby("store")["revenue"].transform("sum")
print(sales.groupby("category")["revenue"].agg(["sum", "median", "std"]).head())
print(sales.pivot_table("revenue", "store", "category", aggfunc="sum").shape)
print(sales.sort_values("revenue").groupby("store").tail(3).describe())
