"""Records what a real NVIDIA driver answers under known loads: `python3 capture.py FOLDER`.

Needs root (to become nobody and to make a pid namespace), PyTorch, CuPy, JAX and nvidia-ml-py.
"""

import json
import statistics
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

from driver import Driver
from job import HERE, Job
from readers import footprint

BUSY_LOADS = [
    "one_block",
    "every_warp",
    "product_bf16",
    "product_fp32",
    "product_fp64",
    "copy_on_device",
    "copy_to_device",
    "copy_to_host",
]
NEW_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]
SMI_FIELDS = (
    "memory.used,memory.reserved,memory.total,utilization.gpu,utilization.memory,power.draw"
)


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def script(name, argument, prefix=()):
    done = output(*prefix, sys.executable, HERE / name, argument)
    return json.loads(done.stdout) if done.returncode == 0 else {"failed": done.stderr[-2000:]}


def smi():
    form = "--format=csv,noheader"
    return {
        "gpu": output("nvidia-smi", f"--query-gpu={SMI_FIELDS}", form).stdout.strip(),
        "apps": output("nvidia-smi", "--query-compute-apps=pid,used_memory", form).stdout,
    }


def call_costs(driver, seconds, interval):
    """Per call: median and worst wall time and median CPU time, in microseconds."""
    rounds, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        sample, taken = driver.gpm_sample()
        driver.call("nvmlGpmSampleFree", sample)
        rounds.append(driver.reading() | {"gpm_sample": taken})
        time.sleep(interval)
    return {"rounds": len(rounds)} | {
        name: {
            "wall_us": statistics.median(r[name]["wall_us"] for r in rounds),
            "worst_us": max(r[name]["wall_us"] for r in rounds),
            "cpu_us": statistics.median(r[name]["cpu_us"] for r in rounds),
        }
        for name in rounds[0]
    }


def memory(driver, folder):
    steps = {}
    with Job() as first, Job() as second:
        for job, load in [
            (first, "imported"),
            (first, "context_from_thread"),
            (first, "hold_2_gib"),
            (second, "hold_5_gib"),
            (first, "pin_1_gib"),
            (first, "fork"),
        ]:
            steps[load] = {"job": job.order(load), "pid": job.pid, "host": footprint(job.pid)}
            reading = driver.reading()
            steps[load] |= {
                key: reading[key]
                for key in ("memory_v2", "memory_v1", "compute_v3", "compute_v2", "compute_no_room")
            }
            steps[load]["smi"] = smi()
        steps["fork"]["child_host"] = footprint(steps["fork"]["job"]["child"])
        steps["fork"]["rollup"] = Path(f"/proc/{first.pid}/smaps_rollup").read_text()
        (folder / "two-processes.xml").write_text(output("nvidia-smi", "-q", "-x").stdout)
        second.kill()
        began, steps["after_kill"] = time.monotonic(), []
        for _ in range(8):
            steps["after_kill"].append([round(time.monotonic() - began, 3), driver.processes()])
            time.sleep(0.05)
    return steps


def loads(driver, job):
    steps = {}
    for load in BUSY_LOADS:
        job.order(load)
        time.sleep(1.2)
        driver.process_utilization()
        steps[load] = {"gpm": driver.gpm(1), "reading": driver.reading(), "smi": smi()}
        steps[load] |= {"job": job.order("stop"), "pid": job.pid}
    return steps


def readers(driver, job):
    job.order("every_warp")
    facts = {"job_pid": job.pid, "short_gpm": [driver.gpm(s) for s in (0, 0.01, 0.05, 0.099, 0.11)]}
    other = threading.Thread(target=lambda: facts.update(gpm_beside_another=driver.gpm(3)))
    other.start()
    facts |= {who: script("readers.py", who) for who in ("root", "nobody")}
    other.join()
    facts["namespace"] = script("readers.py", "root", NEW_NAMESPACE)
    facts["namespace_own_job"] = script("readers.py", "own-job", NEW_NAMESPACE)
    job.order("stop")
    return facts


def costs(driver, job):
    """The cost of each call, and the job's speed with and without a reader beside it."""
    facts = {"idle": call_costs(driver, 2, 0.1)}
    for load in ("launches", "product_bf16"):
        speeds = facts[f"{load}_per_second"] = {"unwatched": [], "0.1": [], "0": []}
        for interval in list(speeds) * 3:
            job.order(load)
            if interval == "unwatched":
                time.sleep(1.5)
            else:
                facts[f"{load}_every_{interval}"] = call_costs(driver, 1.5, float(interval))
            speeds[interval].append(job.order("stop")["per_second"])
    with Job() as starting:
        starting.order("imported")
        context = threading.Thread(target=starting.order, args=["hold_5_gib"])
        context.start()
        facts["while_a_context_starts"] = call_costs(driver, 2, 0.01)
        context.join()
    return facts


def save(folder, name, probe):
    try:
        facts = probe()
    except Exception:  # Device time is scarce: one failed probe must not cost the others.
        facts = {"failed": traceback.format_exc()}
    (folder / f"{name}.json").write_text(json.dumps(facts))
    print(name, facts.get("failed", "saved"), flush=True)


def main(folder):
    cold = script("readers.py", "root")
    driver = Driver()
    information = [p.read_text() for p in Path("/proc/driver/nvidia/gpus").glob("*/information")]
    save(folder, "idle", lambda: cold | {"smi": smi(), "information": information})
    save(folder, "memory", lambda: memory(driver, folder))
    for probe in (loads, readers, costs):
        with Job() as job:
            save(folder, probe.__name__, lambda probe=probe, job=job: probe(driver, job))
            job.kill()
    names = ("pytorch", "jax", "cupy")
    save(folder, "frameworks", lambda: {name: script("frameworks.py", name) for name in names})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
