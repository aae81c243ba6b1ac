"""Writes compressed JSON lines, then loads and indexes them with the standard library."""

import collections
import gzip
import json
import random

random.seed(0)
with gzip.open("events.jsonl.gz", "wt") as file:
    for number in range(230_000):
        tags = random.sample(["new", "sale", "gift", "bulk", "return"], 2)
        event = {"id": number, "user": f"user{random.randrange(30_000)}", "tags": tags}
        print(json.dumps(event), file=file)

by_user = collections.defaultdict(list)
with gzip.open("events.jsonl.gz", "rt") as file:
    for event in map(json.loads, file):
        by_user[event["user"]].append(event)
print(max(map(len, by_user.values())))
