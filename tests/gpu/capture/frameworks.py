"""What PyTorch, JAX and CuPy say about their memory, and how they word running out of it."""

import inspect
import json
import os
import sys

from driver import Driver

TOO_MUCH = 400 << 30


def failure(action):
    try:
        action()
    except Exception as error:
        return {
            "types": [f"{t.__module__}.{t.__name__}" for t in type(error).__mro__[:-2]],
            "message": str(error),
        }
    return None


def driver_bytes(driver):
    rows = driver.processes()["value"]
    return next((row["usedGpuMemory"] for row in rows if row["pid"] == os.getpid()), None)


def pytorch(driver):
    import torch

    steps, observed = {}, []

    def step(name, value):
        steps[name] = {
            "value": value,
            "initialized": torch.cuda.is_initialized(),
            "driver_bytes": driver_bytes(driver),
        }

    step("import", torch.__version__)
    step("cuda.memory_stats", dict(torch.cuda.memory_stats()))
    step("accelerator.memory_stats", dict(torch.accelerator.memory_stats()))
    step("is_available", torch.cuda.is_available())
    torch._C._cuda_attach_out_of_memory_observer(lambda *given: observed.append(given))
    step("attach_observer", None)
    step("mem_get_info", torch.cuda.mem_get_info())
    record = torch.cuda.memory._record_memory_history
    record(max_entries=100)
    blocks = [torch.ones(256 << 20, dtype=torch.uint8, device="cuda") for _ in range(8)]
    del blocks[::2]
    step("2_gib_then_half_freed", dict(torch.cuda.memory_stats()))
    step(
        "accelerator_keys",
        sorted(set(torch.accelerator.memory_stats()) ^ set(torch.cuda.memory_stats())),
    )
    step("oom", failure(lambda: torch.empty(TOO_MUCH, dtype=torch.uint8, device="cuda")))
    torch.cuda.set_per_process_memory_fraction(0.05)
    step("oom_capped", failure(lambda: torch.empty(8 << 30, dtype=torch.uint8, device="cuda")))
    step("oom_host", failure(lambda: torch.empty(1 << 50, dtype=torch.uint8)))
    step("observer_arguments", observed)
    snapshot = torch.cuda.memory._snapshot()
    step(
        "snapshot",
        {
            "keys": sorted(snapshot),
            "segment": sorted(snapshot["segments"][0]),
            "actions": [entry["action"] for entry in snapshot["device_traces"][0]],
            "record_arguments": list(inspect.signature(record).parameters),
        },
    )
    return steps


def jax(driver):
    import jax
    from jax._src.xla_bridge import backends_are_initialized

    steps = {"version": jax.__version__, "initialized_at_import": backends_are_initialized()}
    device = jax.local_devices()[0]
    steps["devices"] = {
        "stats": device.memory_stats(),
        "driver_bytes": driver_bytes(driver),
        "name": str(device),
        "kind": device.device_kind,
        "platform": device.platform,
        "initialized": backends_are_initialized(),
    }
    array = jax.numpy.ones(1 << 28).block_until_ready()
    steps["1_gib"] = {
        "stats": device.memory_stats(),
        "driver_bytes": driver_bytes(driver),
        "array_bytes": array.nbytes,
    }
    steps["oom"] = failure(lambda: jax.numpy.ones((1 << 18, 1 << 17)).block_until_ready())
    steps["cpu_stats"] = jax.local_devices(backend="cpu")[0].memory_stats()
    return steps


def cupy(_driver):
    import cupy

    return {
        "version": cupy.__version__,
        "oom": failure(lambda: cupy.empty(TOO_MUCH, dtype="uint8")),
        "oom_runtime": failure(lambda: cupy.cuda.runtime.malloc(TOO_MUCH)),
    }


if __name__ == "__main__":
    print(json.dumps({"pytorch": pytorch, "jax": jax, "cupy": cupy}[sys.argv[1]](Driver())))
