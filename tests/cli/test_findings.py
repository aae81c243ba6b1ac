"""Each finding on a real job that has it, beside a close one that has none.

The verdicts are on replayed recordings: see replay.py. Live, the jobs of a test run side by side,
since each must last some seconds. tests/system has the findings that need a cgroup's limit.
"""

import functools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, ROOT, RUN, exported, jobgauge, report, started, wait_until
from lockstep import for_samples
from scenarios import h200, install, load_on_h200, play, say, until_held

ONE_CPU = f"taskset -c {min(os.sched_getaffinity(0))}"
ON_THE_GPU = say("0.used=900", "0.compute=$$:900")
SPIN = "timeout 5 sh -c 'while :; do :; done'; true"


def trouble(*words):
    return shlex.join([sys.executable, str(ROOT / "tests/workloads/troubles.py"), *map(str, words)])


class Jobs:
    """Each runs in a folder of its name."""

    def __init__(self, recorded):
        self.recorded, self.planned = recorded, {}

    def add(self, name, *arguments, **options):
        self.planned[name] = functools.partial(self.start, name, *arguments, **options)

    def start(self, name, script, *options, cards=(), before="", **variables):
        Path(name).mkdir()
        environment = dict(os.environ)
        if cards:
            os.chdir(name)
            environment = install(cards)
            os.chdir("..")
        command = [*before.split(), JOBGAUGE, "run", "-o", "job.jg", *options, "--"]
        return subprocess.Popen(
            [*command, "sh", "-c", script], cwd=name, env=environment | variables
        )

    def run(self):
        def live():
            running = [start() for start in self.planned.values()]
            assert [process.wait() for process in running] == [0] * len(running)

        self.recorded(live)

    def findings(self, name):
        found, printed = report(f"{name}/job.jg"), jobgauge("report", f"{name}/job.jg").stdout
        for finding in found["findings"]:
            assert 0 <= finding["start_seconds"] < finding["end_seconds"] <= found["wall_seconds"]
            assert finding["evidence"]
            for sentence in (finding["message"], *finding["evidence"], finding["suggestion"]):
                assert printed.count(sentence) == 1
                assert not re.search(r"\b(nan|inf|unknown)\b", sentence)
        return found["findings"]

    def names(self):
        found = {name: [x["name"] for x in self.findings(name)] for name in self.planned}
        return {job: names for job, names in found.items() if names}

    def one(self, name):
        (finding,) = self.findings(name)
        return finding | {"text": " ".join([finding["message"], *finding["evidence"]])}


@pytest.fixture
def jobs(recorded):
    return Jobs(recorded)


def test_leaks_copies_and_cached_writes(jobs):
    jobs.add("cached", trouble("writer", 0))
    jobs.add("leak", f"exec {trouble('leak')}", "--memory-limit", "1G")
    jobs.add("workers", trouble("leak_in_workers"))
    # It reads four times what it keeps, so only its name tells it from a leak.
    lines = "import time\nfor _ in range(50): print('x' * 2**20, flush=True); time.sleep(0.1)"
    jobs.add(
        "sort", f"{sys.executable} -c {shlex.quote(lines)} | cat | cat | cat | sort >/dev/null"
    )
    jobs.add("plateau", trouble("plateau"))
    jobs.add("sawtooth", trouble("sawtooth"))
    jobs.add("copies", trouble("forks", 1))
    jobs.add("shares", trouble("forks", 0))
    jobs.run()
    assert jobs.names() == {
        "leak": ["memory-leak"],
        "workers": ["memory-leak"],
        "copies": ["copy-on-write"],
    }
    leak = jobs.one("leak")["text"]
    rate = re.search(r'by ([\d.]+) MiB/s, in 1 python\S* process, during "train"', leak)
    assert float(rate[1]) == pytest.approx(12, rel=0.3)
    assert "the limit of 1.00 GiB in another " in leak
    assert "in 2 loader processes." in jobs.one("workers")["text"]
    copied = re.search(r"copied ([\d.]+) MiB", jobs.one("copies")["text"])
    assert 80 < float(copied[1]) < 140


def test_too_many_cores_and_too_few(jobs):
    jobs.add("unused", trouble("threads", 1), SLURM_JOB_ID="1", SLURM_CPUS_ON_NODE="4")
    jobs.add("used", trouble("threads", 3), SLURM_JOB_ID="2", SLURM_CPUS_ON_NODE="3")
    jobs.add("no request", trouble("threads", 1))
    jobs.add("asleep", "sleep 4", SLURM_JOB_ID="3", SLURM_CPUS_ON_NODE="1")
    jobs.add("crowded", trouble("threads", 4), before=ONE_CPU)
    spinners = f"for i in 1 2 3; do ({SPIN}) & done; wait"
    jobs.add("bound", f"{ONE_CPU} sh -c {shlex.quote(spinners)}")
    jobs.add("idle threads", trouble("threads", 1, 7), before=ONE_CPU)
    jobs.run()
    names = jobs.names()
    # In a container, a job may have been given cores without asking.
    if report("no request/job.jg")["allocation"]["cpus_source"] != "machine":
        names.pop("no request", None)
    assert names == {
        "unused": ["cores-unused"],
        "crowded": ["cpu-oversubscribed"],
        "bound": ["cpu-oversubscribed"],
    }
    assert "SLURM_CPUS_ON_NODE" in jobs.one("unused")["text"]
    assert jobs.one("crowded")["message"] == "4 busy threads competed for 1 core."
    assert "affinity" in jobs.one("bound")["text"]


def test_waiting_for_storage(jobs):
    jobs.add("synced", trouble("writer", 1))
    jobs.run()
    assert "sync less often" in jobs.one("synced")["suggestion"]
    assert jobs.names() == {"synced": ["io-wait"]}


def test_gpus_that_lack_work(jobs):
    both = {"CUDA_VISIBLE_DEVICES": "0,1"}
    jobs.add("starved", f"{ON_THE_GPU}; {SPIN}", cards=[h200(util=25)])
    jobs.add("fed", f"{ON_THE_GPU}; {SPIN}", cards=[h200(util=92)])
    jobs.add("light", f"{ON_THE_GPU}; sleep 4", cards=[h200(util=25)])
    step = f"{say('0.util=0')}; sleep 1; {say('0.util=95')}; sleep 0.4"
    jobs.add("remote", "; ".join([ON_THE_GPU, *[step] * 4]), cards=[h200(util=0)])
    warm_up = f"{ON_THE_GPU}; (sleep 2; {say('0.util=95')}) & {SPIN}"
    jobs.add("warm-up", warm_up, cards=[h200(util=0)], CUDA_VISIBLE_DEVICES="0")
    jobs.add("spare", f"{ON_THE_GPU}; sleep 4", cards=[h200(util=95), h200(util=0)], **both)
    jobs.add("parked", f"{ON_THE_GPU}; sleep 4", cards=[h200(util=0)])
    jobs.add("not given", "sleep 4", cards=[h200(util=0)])
    others = [h200(util=95), h200(util=95)]
    jobs.add("rank", f"{ON_THE_GPU}; sleep 4", cards=others, RANK="0", WORLD_SIZE="2", **both)
    jobs.run()
    assert jobs.names() == {
        "starved": ["gpu-starved"],
        "remote": ["gpu-starved"],
        "spare": ["gpu-unused"],
        "parked": ["gpu-unused"],
    }
    assert 45 < jobs.one("starved")["cost_percent"] <= 75
    spare = jobs.one("spare")
    assert (spare["device"], spare["cost_percent"]) == ("gpu1", pytest.approx(50))
    assert "held 900 MiB" in jobs.one("parked")["text"]


def test_gpus_that_are_busy_to_little_effect(jobs):
    for load in ("one_block", "copy_to_device", "product_bf16", "product_fp32", "every_warp"):
        jobs.add(load, f"{ON_THE_GPU}; sleep 5", cards=[load_on_h200(load)])
    busy = h200(util=99, sm_clock=1980)
    heat = say("0.throttles=32", "0.sm_clock=990", "0.celsius=91")
    jobs.add("hot", f"{ON_THE_GPU}; sleep 1.5; {heat}; sleep 3.5", cards=[busy])
    jobs.add("capped", f"{ON_THE_GPU}; sleep 4", cards=[busy | {"throttles": 0x4}])
    jobs.add("clocks set", f"{ON_THE_GPU}; sleep 4", cards=[busy | {"throttles": 0x2}])
    jobs.run()
    assert jobs.names() == {
        "one_block": ["gpu-low-occupancy"],
        "copy_to_device": ["gpu-low-occupancy"],
        "hot": ["gpu-throttled"],
        "capped": ["gpu-throttled"],
    }
    assert "the rest was copying" in jobs.one("copy_to_device")["text"]
    assert re.search("slowed by heat .* against 1980 at best", jobs.one("hot")["text"])
    assert "its power limit" in jobs.one("capped")["text"]
    assert jobs.one("capped")["cost_percent"] is None


def test_gpu_memory_that_tensors_cannot_use(jobs):
    for name, mib in {
        "fragmented": (4000, 8000, 3500, 8600),
        "idle cache": (4000, 8000, 200, 8600),
        "hidden": (4000, 4200, 0, 9000),
        "both": (4000, 8000, 3000, 30000),
        "leak": (1000, 1200, 0, 1800, 100),
    }.items():
        script = f"exec {trouble('allocator', *mib)}"
        jobs.add(name, script, cards=[h200(util=95)], PYTHONPATH=str(ROOT / "build/python"))
    jobs.run()
    assert jobs.names() == {
        "fragmented": ["allocator-fragmentation"],
        "hidden": ["hidden-gpu-memory"],
        "both": ["hidden-gpu-memory", "allocator-fragmentation"],
        "leak": ["gpu-memory-leak"],
    }
    assert jobs.one("hidden")["message"].startswith("4.69 GiB of the job's memory on gpu0")
    assert "3.42 GiB lay free" in jobs.one("fragmented")["message"]


def test_ranks_share_a_finding_and_one_straggles(jobs):
    slurm = {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "4", "WORLD_SIZE": "4"}
    for rank, seconds in enumerate([3, 3, 6, 3]):
        cpus = {"SLURM_CPUS_PER_TASK": "1"} if rank == 0 else {}
        jobs.add(f"r{rank}", f"sleep {seconds}", RANK=str(rank), **slurm | cpus)
    jobs.run()
    paths = [f"r{rank}/job.jg" for rank in range(4)]
    found = report(*paths)["findings"]
    assert [(x["name"], x["ranks"]) for x in found] == [
        ("cores-unused", [1, 2, 3]),
        ("straggler", [2]),
    ]
    text = jobgauge("report", *paths).stdout
    assert ", in ranks 1-3." in text
    assert text.count(found[0]["message"]) == text.count(found[1]["message"]) == 1
    assert "straggler" not in [x["name"] for x in report(*paths[:2], paths[3])["findings"]]


READINGS = {
    "crowded": (f"{ONE_CPU} {trouble('threads', 4)}", {"threads_runnable": 4, "cpus_allowed": 1}),
    "blocked": (trouble("writer", 1), {"threads_blocked": 4}),
    "hot": (say("0.throttles=32", "0.compute=$$:900") + "; sleep 1", {"gpu_throttled": 1}),
    "fragmented": (trouble("allocator", 4000, 8000, 3500, 8600), {"allocator_split": 3500 << 20}),
}


@pytest.mark.parametrize("case", READINGS)
def test_a_live_job_gives_the_readings_that_the_verdicts_rest_on(case):
    script, wanted = READINGS[case]
    environment = install([h200(util=95)]) | {"PYTHONPATH": str(ROOT / "build/python")}
    with started([*RUN, "sh", "-c", f"while :; do {script}; done"], env=environment):
        wait_until(lambda: wanted.items() <= {(x["name"], x["value"]) for x in exported()}, 100)


def test_the_summary_of_a_live_job_tells_its_finding():
    script = f"{ON_THE_GPU}; {until_held(900)}; {for_samples(40)}"
    found, printed = play(install([h200(util=0)]), script)
    (finding,) = found["findings"]
    assert (finding["name"], printed.count(finding["message"])) == ("gpu-unused", 1)
