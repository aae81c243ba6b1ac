"""Parses a web server's log with string methods and `apply`."""

import random

import pandas as pd

random.seed(0)
log = pd.Series(
    f"user{random.randrange(9000)} GET /shop/item/{random.randrange(5000)} "
    f"{random.choice([200, 200, 200, 404, 500])} {random.randrange(100_000)}"
    for _ in range(400_000)
)
hits = log.str.extract(r"(?P<user>\w+) GET (?P<path>\S+) (?P<status>\d+) (?P<size>\d+)")
hits = hits.astype({"status": int, "size": int})
hits["item"] = hits["path"].str.split("/").str[-1]
hits["kind"] = hits.apply(lambda hit: "error" if hit["status"] >= 400 else "fine", axis=1)
print(pd.crosstab(hits["item"], hits["kind"]).nlargest(5, "error"))
