"""`run --python` around real frameworks on a real GPU. Prints a line of JSON for each check."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

JOBGAUGE = Path(__file__).resolve().parents[2] / "build/jobgauge"
MIB = 1 << 20
TORCH = """
import json, subprocess, time, torch, jobgauge
def take(mib):
    return torch.empty(mib << 20, dtype=torch.uint8, device="cuda")
@jobgauge._native.measured("brief")
def brief():
    take(3072)
    return take(256)
with jobgauge.phase("small"):
    kept = take(1024)
    time.sleep(1)
more = brief()
with jobgauge.phase("large"):
    time.sleep(1)
    query = "nvidia-smi --query-compute-apps=used_memory --format=csv,noheader,nounits"
    driver = int(subprocess.check_output(query.split())) << 20
    peaks = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
    print(json.dumps([*peaks, driver]), flush=True)
    take(4 << 20)
"""
JAX = """
import time, jax
kept = jax.numpy.ones(1 << 28).block_until_ready()
time.sleep(1)
print(jax.local_devices()[0].memory_stats()["peak_bytes_in_use"], flush=True)
jax.numpy.ones(1 << 38).block_until_ready()
"""


def say(what, ours, expected, passed=None):
    passed = ours == expected if passed is None else passed
    print(json.dumps({"what": what, "ours": ours, "expected": expected, "passed": passed}))


def run(code):
    command = [JOBGAUGE, "run", "--python", "--", sys.executable, "-c", code]
    environment = os.environ | {"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.1"}
    done = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=False)
    report = json.loads(subprocess.check_output([JOBGAUGE, "report", "--json"]))
    return json.loads(done.stdout), report


def check_torch():
    (allocated, reserved, driver), report = run(TORCH)
    outcome = report["outcome"]
    say("PyTorch: a request too large", [outcome["kind"], outcome["phase"]], ["gpu_oom", "large"])
    (use,) = report["allocators"]
    say("Its peak of tensors, MiB", use["peak_allocated_bytes"] / MIB, allocated / MIB)
    say("Its cache's peak, MiB", use["peak_reserved_bytes"] / MIB, reserved / MIB)
    say("Its context, by nvidia-smi, MiB", use["hidden_bytes"] / MIB, (driver - reserved) / MIB)
    peaks = {phase["name"]: phase["peak_gpu_memory_bytes"] / MIB for phase in report["phases"]}
    expected = [driver / MIB - 3072, driver / MIB]
    say("The GPU peaks of two phases, MiB", [peaks["small"], peaks["large"]], expected)
    (function,) = report["functions"]
    say("What a brief function left, MiB", function["added_gpu_memory_bytes"] / MIB, 256)


def check_jax():
    peak, report = run(JAX)
    say("JAX: a request too large", report["outcome"]["kind"], "gpu_oom")
    (use,) = report["allocators"]
    ours = use["peak_allocated_bytes"]  # The request that failed had a small argument.
    say("Its peak of arrays, bytes", ours, f"{peak}, or a little more", 0 <= ours - peak < 4096)
    hidden = use["hidden_bytes"] / MIB
    say("Its context, MiB", hidden, "300 to 1500", 300 < hidden < 1500)


if __name__ == "__main__":
    check_torch()
    if importlib.util.find_spec("jax"):
        check_jax()
