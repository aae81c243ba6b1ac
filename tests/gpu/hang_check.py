"""Hangs on real GPUs, and a loop that is none. Prints a line of JSON for each check."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from frameworks_check import JOBGAUGE, say

THRESHOLD = 20
STOPPING = [JOBGAUGE, "run", "--threshold", f"stalled={THRESHOLD}", "--on", "stalled=stop", "--"]
# Each step is one long wait for the GPU, and the script writes nothing.
HEALTHY = f"""
import time, torch
matrix = torch.ones(16384, 16384, device="cuda")
end = time.monotonic() + {2 * THRESHOLD}
while time.monotonic() < end:
    (matrix @ matrix).sum().item()
"""
HUNG = """\
import os, queue, sys, time, torch, torch.distributed as dist
torch.cuda.set_device(rank := int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
for step in range(9):
    if rank == 1 and step == 5:
        print("hung", time.time(), flush=True)
        queue.Queue().get()
    dist.all_reduce(loss := torch.ones(1 << 20, device="cuda"))
    loss[0].item() if sys.argv[1] == "item" else torch.cuda.synchronize()
"""
STUCK_LINE = 7


def run(*command):
    """A hang that is missed ends at the time limit."""
    limited = [*STOPPING[:2], "--time-limit", "3m", "--on", "time-limit=stop", *STOPPING[2:]]
    environment = os.environ | {"NCCL_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [*limited, *command], stdout=subprocess.PIPE, env=environment, text=True, check=False
    )
    report = json.loads(subprocess.check_output([JOBGAUGE, "report", "--json"]))
    return done.stdout, report, [alert for alert in report["alerts"] if alert["name"] == "stalled"]


def check_nccl(script, wait):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    printed, report, alerts = run(
        *launcher, "--master-addr=127.0.0.1", "--local-addr=127.0.0.1", script, wait
    )
    blame = [
        [finding["ranks"], finding["place"] and finding["place"]["line"]]
        for finding in report["findings"]
        if finding["name"] == "stalled"
    ]
    say(f"NCCL hangs, with rank 0 in `{wait}`: the rank and line", blame, [[[1], STUCK_LINE]])
    began = report["started_at"]
    hung = re.search(r"hung (\S+)", printed)
    seconds = (
        round(began + alerts[0]["at_seconds"] - float(hung[1]), 1) if alerts and hung else None
    )
    in_time = seconds is not None and seconds <= 1.1 * THRESHOLD
    say("Its alert came after, s", seconds, f"{THRESHOLD}, and a tenth more at most", in_time)


if __name__ == "__main__":
    say("A loop that waits for its GPU: alerts", len(run(sys.executable, "-c", HEALTHY)[2]), 0)
    if torch.cuda.device_count() < 2:
        say("A hang in NCCL: left out, with one GPU here", "", "")
    else:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "hung.py").write_text(HUNG)
            for wait in "item", "synchronize":
                check_nccl(Path(folder, "hung.py"), wait)
