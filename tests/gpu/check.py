"""Holds jobgauge against known loads and nvidia-smi on a real GPU: `check.py REPORT.md`.

It uses the first GPU, which must be otherwise idle, and needs only Python and the driver.
With PyTorch it also checks the Python package, and with a second GPU a hang in NCCL.
"""

import ctypes as c
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
JOBGAUGE = HERE.parents[1] / "build/jobgauge"
LOAD = [sys.executable, HERE / "cuda_load.py"]
SECONDS = 8
MIB = 1 << 20
lines, failures = [], []


def smi(query, kind="gpu"):
    command = ["nvidia-smi", f"--query-{kind}={query}", "--format=csv,noheader,nounits"]
    return [row.split(", ") for row in subprocess.check_output(command, text=True).splitlines()]


def judge(what, ours, expected, low, high):
    passed = ours is not None and low <= ours <= high
    failures.extend([] if passed else [what])
    shown = "unknown" if ours is None else f"{ours:g}" if ours >= 1000 else f"{ours:.4g}"
    lines.append(f"| {what} | {shown} | {expected} | {'yes' if passed else '**no**'} |")


def near(what, ours, theirs, slack):
    judge(what, ours, f"nvidia-smi: {theirs:g}", theirs - slack, theirs + slack)


class Run:
    """A tracked load, and what nvidia-smi said in the middle of it."""

    def __init__(self, load, gibibytes=0):
        command = [JOBGAUGE, "run", "--", *LOAD, load, str(gibibytes), str(SECONDS)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
            self.pids = [job.stdout.readline().strip() for _ in range(1 + (load == "pair"))]
            time.sleep(SECONDS / 2)
            self.smi_mib = dict(smi("pid,used_memory", "compute-apps"))
            self.smi_util, self.smi_watts = smi("utilization.gpu,power.draw")[0]
        self.report = json.loads(subprocess.check_output([JOBGAUGE, "report", "--json"]))
        (self.gpu,) = self.report["gpus"]
        self.lines = list(
            map(json.loads, subprocess.check_output([JOBGAUGE, "export"]).splitlines())
        )

    def usual(self, name, factor=1):
        values = [x["value"] for x in self.lines if (x["name"], x["statistic"]) == (name, "point")]
        return factor * statistics.median(values) if values else None

    def mib(self, key):
        return self.gpu[key] and self.gpu[key] / MIB


def check_memory():
    run = Run("pair", 2)
    parent, child = (float(run.smi_mib.get(pid, "nan")) for pid in run.pids)
    near(
        "Two processes hold 2 and 3 GiB: peak, MiB", run.mib("peak_memory_bytes"), parent + child, 4
    )
    near("The first of them, MiB", run.mib("main_peak_memory_bytes"), parent, 2)
    near("Its child, MiB", run.mib("descendants_peak_memory_bytes"), child, 2)
    near("The card's size, MiB", run.mib("total_memory_bytes"), float(smi("memory.total")[0][0]), 1)


def check_kernels():
    run = Run("one_block")
    near("One block: utilisation, %", run.usual("gpu_util", 100), float(run.smi_util), 3)
    has_counters = run.gpu["precise_source"] is not None
    if has_counters:
        judge("One block: SM occupancy, %", run.usual("sm_occupancy", 100), "under 1", 0, 1)
    else:
        lines.append("| SM occupancy: left out, with neither GPM nor DCGM here | | | |")
    run = Run("product")
    near("Matrix product: utilisation, %", run.usual("gpu_util", 100), float(run.smi_util), 3)
    if has_counters:
        usual = run.usual("sm_occupancy", 100)
        judge("Matrix product: SM occupancy, %", usual, "over 50", 50, 100)
        mean = usual * SECONDS / run.report["wall_seconds"]
        ours = run.gpu["mean_sm_occupancy_percent"]
        judge("Its mean over the run, %", ours, f"for {SECONDS} s: {mean:.1f}", mean - 3, mean + 3)
    watts = float(run.smi_watts)
    near("Matrix product: power, W", run.usual("power"), watts, watts / 10)
    joules = run.gpu["mean_power_watts"] * run.report["wall_seconds"]
    judge(
        "Its energy, J",
        run.gpu["energy_joules"],
        f"power times time: {joules:.0f}",
        joules * 0.85,
        joules * 1.15,
    )
    share = 100 * run.report["recorder"]["cpu_seconds"] / run.report["wall_seconds"]
    judge("jobgauge's own CPU time over those 8 s, % of a core", share, "under 2", 0, 2)


def check_neighbour():
    with subprocess.Popen(
        [*LOAD, "product", "0", str(SECONDS + 4)], stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        run = Run("hold", 1)
    own = float(run.smi_mib.get(run.pids[0], "nan"))
    near("Beside a busy stranger: the job's memory, MiB", run.mib("peak_memory_bytes"), own, 2)
    judge("The job's utilisation, %", run.gpu["mean_util_percent"], "under 5", 0, 5)
    near("The card's, %", run.gpu["mean_device_util_percent"], float(run.smi_util), 5)


def check_package():
    if not importlib.util.find_spec("torch"):
        lines.append("| The Python package: left out, without PyTorch here | | | |")
        return
    environment = os.environ | {"PYTHONPATH": str(JOBGAUGE.parent / "python")}
    two_gpus = {"CUDA_VISIBLE_DEVICES": ",".join(uuid for (uuid,) in smi("uuid")[:2])}
    for script, gpus in {
        "frameworks_check.py": {},
        "memory_check.py": {},
        "hang_check.py": two_gpus,
    }.items():
        done = subprocess.run(
            [sys.executable, HERE / script],
            env=environment | gpus,
            stdout=subprocess.PIPE,
            check=False,
        )
        failures.extend([script] if done.returncode else [])
        for row in map(json.loads, done.stdout.splitlines()):
            failures.extend([] if row["passed"] else [row["what"]])
            holds = "yes" if row["passed"] else "**no**"
            lines.append(f"| {row['what']} | {row['ours']} | {row['expected']} | {holds} |")


def time_calls():
    nvml, device, events = c.CDLL("libnvidia-ml.so.1"), c.c_void_p(), c.c_void_p()
    samples = [c.c_void_p(), c.c_void_p()]

    def words(*first):
        return (c.c_uint * 16384)(*first)

    def request():
        block = words(1, 12)
        (c.c_void_p * 2).from_buffer(block, 8)[:] = [sample.value for sample in samples]
        block[6 : 6 + 120 : 10] = [1, 2, 3, 5, 10, 11, 12, 13, 20, 21, 60, 61]
        return block

    def timed(name, arguments, rounds=9):
        times, code = [], "missing"
        for _ in range(rounds if hasattr(nvml, name) else 0):
            given = arguments()
            began = time.perf_counter()
            code = getattr(nvml, name)(*given)
            times.append(1e6 * (time.perf_counter() - began))
            time.sleep(0.02)
        usual, longest = statistics.median(times or [0]), max(times or [0])
        lines.append(f"| `{name}` | {code} | {usual:.0f} | {longest:.0f} |")

    timed("nvmlInit_v2", tuple, 1)
    timed("nvmlDeviceGetHandleByIndex_v2", lambda: (0, c.byref(device)), 1)
    timed("nvmlDeviceGetMemoryInfo_v2", lambda: (device, words(0x02000028)))
    for kind in ("Compute", "Graphics", "MPSCompute"):
        timed(f"nvmlDeviceGet{kind}RunningProcesses_v3", lambda: (device, words(32), words()))
    for name in (
        "UtilizationRates",
        "PowerUsage",
        "EnforcedPowerLimit",
        "TotalEnergyConsumption",
        "CurrentClocksEventReasons",
    ):
        timed(f"nvmlDeviceGet{name}", lambda: (device, words()))
    timed("nvmlDeviceGetTemperatureV", lambda: (device, words(0x0100000C)))
    timed("nvmlDeviceGetClockInfo", lambda: (device, 1, words()))
    timed("nvmlDeviceGetFieldValues", lambda: (device, 1, words(82)))
    timed("nvmlDeviceGetProcessUtilization", lambda: (device, words(), words(256), c.c_ulonglong()))
    timed("nvmlEventSetCreate", lambda: (c.byref(events),), 1)
    timed("nvmlDeviceRegisterEvents", lambda: (device, c.c_ulonglong(8), events), 1)
    timed("nvmlEventSetWait_v2", lambda: (events, words(), 0))
    if hasattr(nvml, "nvmlGpmSampleAlloc") and not any(
        nvml.nvmlGpmSampleAlloc(c.byref(s)) for s in samples
    ):
        nvml.nvmlGpmSampleGet(device, samples[0])
        timed("nvmlGpmSampleGet", lambda: (device, samples[1]))
        timed("nvmlGpmMetricsGet", lambda: (request(),))


def main(path):
    name, driver, uuid = smi("name,driver_version,uuid")[0]
    os.environ["CUDA_VISIBLE_DEVICES"] = uuid
    lines.extend(
        [f"# jobgauge on an {name}", "", f"Made by `make gpu-check`, with driver {driver}.", ""]
    )
    lines.extend(["| Check | jobgauge | Against | Holds |", "|---|---|---|---|"])
    with tempfile.TemporaryDirectory() as os.environ["JOBGAUGE_DIR"]:
        check_memory()
        check_kernels()
        check_neighbour()
        check_package()
    lines.extend(["", "The driver's calls, during the matrix product:", ""])
    lines.extend(["| Call | Result | Median, µs | Longest, µs |", "|---|---|---|---|"])
    with subprocess.Popen([*LOAD, "product", "0", "4"], stdout=subprocess.PIPE) as load:
        load.stdout.readline()
        time_calls()
    path.write_text("\n".join(lines) + "\n")
    print("\n".join(lines), f"\nSaved as {path}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
