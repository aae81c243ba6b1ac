"""Adds rows to the system metrics of a run of Weights & Biases."""

import json
from collections.abc import Mapping
from typing import Any


def publish_stats(run: Any, timestamp: float, values: Mapping[str, float]) -> None:
    """These rows have a time and no step. wandb has no public call for them.

    `wandb.log` would end the user's step, or with `commit=False` put our keys into the user's row
    and keep only the last of our samples.
    """
    from wandb.proto import wandb_internal_pb2

    if run.disabled:
        return
    # Older releases keep it in a backend.
    interface = run._interface if hasattr(run, "_interface") else run._backend.interface
    if not interface:
        return
    record = wandb_internal_pb2.Record()
    record.stats.timestamp.FromMicroseconds(round(timestamp * 1e6))
    for key, value in values.items():
        record.stats.item.add(key=key, value_json=json.dumps(value))
    interface._publish(record)
