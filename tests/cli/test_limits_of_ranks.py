"""A job's limits are those of all its ranks: a shared one once, and separate ones added up."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import scenes
import spec
from collecting import ALLOCATION
from harness import JOBGAUGE, MIB, SANITIZED, jobgauge, report, require

ENFORCED, REQUESTED, GIVEN, MACHINE = 1, 2, 3, 4
SECOND = 10**6


def save(*ranks, **common):
    """Each rank is its allocation, and may also have its `mib`, `host`, `start` and `seconds`."""
    for number, own in enumerate(ranks):
        own = {"job_id": "7", "rank": number, "ranks": len(ranks)} | common | own
        mib, start, seconds = own.pop("mib", 10), own.pop("start", 0), own.pop("seconds", 10)
        host = own.pop("host", "a").encode()
        begun = {"id": b"%d" % number, "unix_us": 10**15 + start * SECOND, "host_cpus": 8}
        fields = {key: x.encode() if isinstance(x, str) else x for key, x in own.items()}
        Path(f"{number}.jg").write_bytes(
            spec.HEADER
            + spec.record(spec.START, spec.fields(**begun, host=host))
            + spec.record(ALLOCATION, spec.fields(**fields))
            + spec.series(0, b"memory", b"tree")
            + spec.series(1, b"cpu_time", b"tree", b"seconds", 1)
            + spec.key_sample(seconds * SECOND, mib * MIB, seconds // 2)
            + spec.record(spec.END, spec.fields(time_us=seconds * SECOND, exit_code=0))
        )


def text(*options, path="."):
    return " ".join(jobgauge("report", *options, path, program=SANITIZED).stdout.split())


def meters(path="."):
    headline = scenes.data_in(scenes.page_of(path))["headline"]
    return [f"{each['label']} {each['text']}, {each['details']}" for each in headline["meters"]]


def memory(limit_mib, kind, cgroup="", **more):
    return {"memory_bytes": limit_mib * MIB, "memory_kind": kind, "cgroup": cgroup} | more


def cores(count, source, **more):
    return {"centicores": int(100 * count), "cpus_source": source} | more


def run_ranks(*prefixes):
    """Real ranks, side by side."""
    common = os.environ | {"WORLD_SIZE": str(len(prefixes)), "JOBGAUGE_DIR": "runs"}
    ranks = [
        subprocess.Popen([*words, "--", "sleep", "0.2"], env=common | {"RANK": str(rank)})
        for rank, words in enumerate(prefixes)
    ]
    assert [rank.wait() for rank in ranks] == [0] * len(ranks)


@pytest.mark.parametrize(("which", "count"), [((0, 1), 2), ((1, 1), 1)])
def test_real_ranks_that_are_pinned_to_a_core_each(tmux, which, count):
    cpus = sorted(os.sched_getaffinity(0))
    require(len(cpus) > 1, "two CPUs")
    run_ranks(*(["taskset", "-c", str(cpus[index]), JOBGAUGE, "run"] for index in which))
    found = report("runs")
    assert found["allocation"]["cpus"] == found["nodes"][0]["allocation"]["cpus"] == count
    assert [rank["allocation"]["cpus"] for rank in found["ranks"]] == [1, 1]
    line = rf"CPU .*?\d of {count} core"
    assert re.search(line, text(path="runs"))
    assert any(re.match(line, meter) for meter in meters("runs"))
    tmux.top("runs")
    tmux.shows(line)
    tmux.quit()


def test_real_ranks_with_memory_limits_of_their_own():
    run_ranks(*([JOBGAUGE, "run", "--memory-limit", limit] for limit in ("50M", "1G")))
    found = report("runs")
    assert found["allocation"]["memory_bytes"] == 1074 * MIB
    assert [rank["allocation"]["memory_bytes"] // MIB for rank in found["ranks"]] == [50, 1024]


@pytest.mark.parametrize("variables", [{"SLURM_MEM_PER_NODE": "150"}, {}])
def test_own_limits_add_up_to_no_more_than_the_node_has(monkeypatch, variables):
    for name, value in ({"SLURM_JOB_ID": "8"} | variables).items():
        monkeypatch.setenv(name, value)
    node = json.loads(jobgauge("info", "--json").stdout)["allocation"]
    size = str(node["memory_bytes"] - MIB)
    run_ranks(*[[JOBGAUGE, "run", "--memory-limit", size]] * 2)
    found = report("runs")["allocation"]
    assert (found["memory_bytes"], found["source"]) == (node["memory_bytes"], node["source"])


def test_every_view_has_the_sum_of_the_limits_and_the_fullest(tmux):
    save(memory(50, GIVEN) | {"mib": 45}, memory(1024, GIVEN) | {"mib": 162})
    whole, own = "peak 207 MiB of 1.05 GiB", "peak 45.0 MiB of 50.0 MiB"
    assert f"Memory {whole} (19%) Fullest {own} (90%), rank 0's own limit" in text()
    assert meters()[1:3] == [f"Memory {whole} (19%), ", f"Fullest {own} (90%), rank 0's own limit"]
    assert re.search(r"45.0 MiB 50.0 MiB 1 a .* 162 MiB 1.00 GiB", text("-p"))
    tmux.top(".")
    tmux.shows(f"Memory .* {whole}", f"Fullest .* {own} +rank 0's own limit", "50.0 MiB")
    tmux.quit()


def test_one_rank_does_not_share_a_limit_that_it_was_given():
    save(memory(50, GIVEN), memory(50, GIVEN), local_ranks=2)
    assert "peak 10.0 MiB of 50.0 MiB (20%)" in text(path="0.jg")


@pytest.mark.parametrize(
    ("ranks", "mib", "fullest"),
    [
        ([memory(100, ENFORCED, "/a")] * 2, 100, None),
        ([memory(100, REQUESTED)] * 2, 100, None),
        ([memory(8000, MACHINE)] * 2, 8000, None),
        ([memory(100, GIVEN)] * 2, 200, "10.0 MiB of 100 MiB (10%), rank 0's own limit"),
        ([memory(100, ENFORCED, "/a"), memory(40, ENFORCED, "/b")], 140, "(25%), rank 1's"),
        (
            [memory(100, ENFORCED, "/a"), memory(40, ENFORCED, "/b")] * 2,
            140,
            "20.0 MiB of 40.0 MiB (50%), the limit of rank 1 and 1 more",
        ),
        ([memory(50, GIVEN, "/a"), memory(100, ENFORCED, "/a")], 100, "(20%), rank 0's"),
        ([memory(50, GIVEN), memory(8000, MACHINE)], 8000, "(20%), rank 0's"),
    ],
)
def test_memory(ranks, mib, fullest):
    save(*ranks)
    assert report(".")["allocation"]["memory_bytes"] == mib * MIB
    assert fullest in text() if fullest else "Fullest" not in text()
    assert "7.81 GiB" not in text(), "the machine is no limit"


@pytest.mark.parametrize(
    ("ranks", "count"),
    [
        ([cores(8, "machine")] * 3, 8),
        ([cores(4, "Slurm request, SLURM_CPUS_ON_NODE")] * 2, 4),
        ([cores(2, "Slurm request, SLURM_CPUS_PER_TASK")] * 3, 6),
        ([cores(2, "Slurm request, SLURM_CPUS_PER_TASK", local_ranks=2, local_tasks=1)] * 2, 2),
        ([cores(1.5, "quota in cgroup v2", cgroup="/a")] * 2, 1.5),
        ([cores(1.5, "quota in cgroup v2", cgroup=name) for name in ("/a", "/b")], 3),
        ([cores(2, "CPU affinity", cpu_mask=mask) for mask in ("3", "c", "60")], 6),
        ([cores(2, "CPU affinity", cpu_mask=mask) for mask in ("3", "6", "3")], 3),
        ([cores(2, "cpuset in cgroup v2", cpu_mask="3", cgroup=name) for name in "ab"], 2),
        # Release 1.0 did not record which CPUs they were.
        ([cores(1, "CPU affinity")] * 2, 2),
        ([cores(4, "CPU affinity")] * 4, 8),
    ],
)
def test_cores(ranks, count):
    save(*ranks)
    assert report(".")["allocation"]["cpus"] == count
    assert f" of {count} cores" in text()
    added = re.search(r"(\d+) separate limits", text())
    assert not added or int(added[1]) * ranks[0]["centicores"] == 100 * count


def test_hosts_with_different_allocations():
    small = memory(200, ENFORCED, "/a", host="small", mib=80) | cores(2, "CPU request")
    large = memory(4000, ENFORCED, "/a", host="large", mib=500) | cores(6, "CPU request")
    save(large, small, small)
    assert "peak 660 MiB of 4.10 GiB (16%), on all hosts together" in text()
    assert "Fullest peak 160 MiB of 200 MiB (80%), on host small" in text()
    assert "CPU 1.50 of 8 cores" in text()
    assert "large 1 0.50 6 500 MiB 3.91 GiB small 2 1.00 2 160 MiB 200 MiB" in text("-p")
    nodes = {node["name"]: node for node in report(".")["nodes"]}
    assert (nodes["small"]["ranks"], nodes["small"]["peak_memory_bytes"]) == (2, 160 * MIB)
    assert nodes["large"]["allocation"]["memory_bytes"] == 4000 * MIB


def test_a_limit_and_a_machine_are_not_added_up():
    save(memory(100, GIVEN), memory(8000, MACHINE, host="b"))
    assert meters()[1] == "Memory peak 20.0 MiB, on all hosts together"


def test_the_peak_is_held_against_the_limit_of_its_own_step():
    first = memory(100, REQUESTED, launch="0", mib=90)
    save(first, memory(1000, REQUESTED, launch="1", start=20), name="pipeline")
    assert "Memory peak 90.0 MiB of 100 MiB (90%)" in text()
    assert "Rank Step Host" in text("-p")
    assert "90.0 MiB Rank 0 of step 0 on a" in text()


def test_while_a_rank_runs_its_limits_are_shown(tmux):
    environment = os.environ | {"WORLD_SIZE": "2"}
    brief = ["run", "--memory-limit", "2M", "--time-limit", "5", "--", "true"]
    jobgauge(*brief, env=environment | {"RANK": "0"})
    long = [JOBGAUGE, "run", "--memory-limit", "9G", "--time-limit", "9h", "--", "cat"]
    with subprocess.Popen(long, env=environment | {"RANK": "1"}, stdin=subprocess.PIPE):
        tmux.top()
        tmux.shows("Time .* of 9h 00m", "Fullest .* of 9.00 GiB")
        tmux.quit()


def test_workers_that_replace_each_other_do_not_add_up_their_limits():
    given = memory(100, GIVEN) | cores(1, "CPU affinity")
    save(*(given | {"start": start} for start in (0, 5, 20)), name="sweep")
    allocation = report(".")["allocation"]
    assert (allocation["memory_bytes"], allocation["cpus"]) == (200 * MIB, 2)


def test_the_time_limit_is_that_of_the_rank_that_came_nearest():
    save(
        {"time_us": 20 * SECOND, "seconds": 10},
        {"time_us": 125 * SECOND, "seconds": 100},
        time_kind=GIVEN,
    )
    assert "Time 1m 40s of 2m 05s, in rank 1" in text()
    assert report(".")["allocation"]["seconds"] == 125


def test_launches_that_share_a_name_are_steps():
    later, earlier = {"launch": "0", "start": 20, "mib": 30}, {"launch": "1", "mib": 100}
    save(later, later, earlier, name="pipeline")
    found = report(".")
    steps = [(step["name"], step["ranks"], step["peak_memory_bytes"]) for step in found["steps"]]
    assert steps == [("1", 1, 100 * MIB), ("0", 2, 60 * MIB)]
    assert (found["memory"]["peak_bytes"], found["wall_seconds"]) == (100 * MIB, 30)
    assert "Step Ranks Outcome Time CPU time Peak 1 1 finished 10.0 s 5.00 s 100 MiB 0 2" in text()
