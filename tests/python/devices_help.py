"""A stand-in for JAX on a TPU host, which no test machine has."""

import sys
import types

GB = 10**9


def stats(used, **more):
    return {
        "bytes_limit": 16 * GB,
        "bytes_in_use": used,
        "peak_bytes_in_use": 14 * GB,
        "num_allocs": 8,
        "largest_alloc_size": 2 * GB,
        "largest_free_block_bytes": 3 * GB,
    } | more


class Chip:
    platform = "tpu"

    def __init__(self, number, given):
        self.local_hardware_id, self.given = number, given

    def __str__(self):
        return f"TPU_{self.local_hardware_id}(process=0,({self.local_hardware_id},0,0,0))"

    def memory_stats(self):
        if isinstance(self.given, Exception):
            raise self.given
        return self.given


def install_jax(monkeypatch, *each):
    chips = [Chip(number, given) for number, given in enumerate(each)]
    monkeypatch.setitem(sys.modules, "jax", types.SimpleNamespace(local_devices=lambda: chips))
    return chips
