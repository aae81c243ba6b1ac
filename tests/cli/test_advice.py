"""The #SBATCH line is in the form that the job was submitted in, and agrees with the findings."""

import time
from pathlib import Path

import pytest

import scenes
from harness import MIB, SHAPE, jobgauge, report
from submitting import (
    ENFORCED,
    PER_CPU,
    PER_JOB,
    PER_NODE,
    PER_TASK,
    REQUESTED,
    advised,
    covers,
    in_slurm,
    line_in,
    mib_of,
    printed,
    srun,
    step,
)


def cpus(count, source="Slurm request, SLURM_CPUS_ON_NODE"):
    return {"centicores": 100 * count, "cpus_source": source, "node_cpus": count}


def per_cpu(mib, times):
    limit = {"memory_bytes": times * mib * MIB, "memory_kind": ENFORCED}
    return limit | {"memory_unit": PER_CPU, "unit_memory_bytes": mib * MIB, "cpus_unit": PER_TASK}


def suggestions():
    return {each["name"]: each["suggestion"] for each in report(".")["findings"]}


GPUS = {"GPUS_ON_NODE": 2, "CPUS_ON_NODE": 8}


@pytest.mark.parametrize(
    ("variables", "memory", "mib", "rest"),
    [
        ({"MEM_PER_NODE": 900}, "mem", 200, {"cpus-per-task": "1"}),
        ({"MEM_PER_NODE": 0}, "mem", 200, {"cpus-per-task": "1"}),
        ({"MEM_PER_CPU": 900, "CPUS_ON_NODE": 1}, "mem-per-cpu", 200, {"cpus-per-task": "1"}),
        (
            {"MEM_PER_CPU": 900, "CPUS_ON_NODE": 8, "CPUS_PER_TASK": 2, "NTASKS": 4},
            "mem-per-cpu",
            50,
            {"cpus-per-task": "1"},
        ),
        (
            GPUS | {"MEM_PER_GPU": 900, "MEM_PER_CPU": 100, "CPUS_PER_GPU": 4},
            "mem-per-gpu",
            100,
            {"cpus-per-gpu": "1"},
        ),
        (GPUS | {"MEM_PER_CPU": 900, "CPUS_PER_GPU": 4}, "mem-per-cpu", 100, {"cpus-per-gpu": "1"}),
        (GPUS | {"GPUS": "a100:2"}, "mem", 200, {"cpus-per-task": "1", "gpus": "a100:2"}),
        (GPUS | {"GPUS_PER_TASK": 2}, "mem", 200, {"cpus-per-task": "1", "gpus-per-task": "2"}),
        (GPUS | {"GPUS_PER_NODE": "a:1,b:1"}, "mem", 200, {"cpus-per-task": "1"}),
        (GPUS | {"GPUS": "x\nrm -r:2"}, "mem", 200, {"cpus-per-task": "1"}),
    ],
)
def test_the_users_own_options(variables, memory, mib, rest):
    line = line_in(jobgauge("run", "--", SHAPE, "steady", "200", env=in_slurm(**variables)).stderr)
    assert covers(line.pop(memory), mib)
    assert line == rest | {"time": "00:01:00"}


def test_who_submitted_what():
    names = {"JOB_USER": "ada", "JOB_ACCOUNT": "lab", "JOB_PARTITION": "gpu", "JOB_NAME": "my run"}
    jobgauge("run", "--", "true", env=in_slurm(**names, ARRAY_JOB_ID=5, ARRAY_TASK_ID=2))
    found = report()
    recorded = [
        found["allocation"][key] for key in ("account", "partition", "job_name", "array_index")
    ]
    assert (found["user"], recorded) == ("ada", ["lab", "gpu", "my run", 2])


def test_four_tasks_share_the_cores_of_an_mpirun_inside():
    step(cores=3.9, tasks=4, node_tasks=4, **cpus(4))
    assert (advised()["cpus-per-task"], report(".")["advice"]["cpus"]) == ("1", 4)


def test_and_of_one_around():
    for rank in range(4):
        step(rank=rank, ranks=4, local_ranks=4, launch="x", tasks=4, node_tasks=4, **cpus(4))
    assert advised()["cpus-per-task"] == "1"


def test_every_task_gets_the_cores_of_the_busiest():
    tasks = dict.fromkeys(("ranks", "local_ranks", "local_tasks", "tasks"), 2)
    for rank, cores in enumerate((3, 1)):
        step(
            rank=rank, cores=cores, launch="0", unit_cpus=4, cpus_unit=PER_TASK, **tasks, **cpus(8)
        )
    assert advised()["cpus-per-task"] == "3"


def test_a_step_gets_only_its_own_tasks_share_of_memory():
    srun(0, 400, **per_cpu(500, 1), **cpus(1))
    srun(1, 50, 50, 50, 50, start=100, **per_cpu(500, 4), **cpus(4))
    assert covers(advised()["mem-per-cpu"], 400)


def test_steps_side_by_side_each_get_their_share_of_the_jobs_limits():
    given = per_cpu(400, 1) | cpus(1) | {"job_memory_bytes": 800 * MIB, "node_cpus": 2}
    srun(0, 150, **given)
    srun(1, 140, start=1, **given)
    assert covers(advised()["mem-per-cpu"], 150)
    whole = printed("--job", "7", ".")
    assert ("peak 290 MiB of 800 MiB" in whole, "of 2 cores" in whole) == (True, True)


def test_a_step_that_uses_the_other_tasks_cpus_keeps_them():
    srun(0, 400, cores=4, **per_cpu(500, 4), **cpus(4))
    assert "cpus-per-task" not in advised()
    assert covers(advised()["mem-per-cpu"], 100)


def test_tasks_that_slurm_implied_stay_as_many():
    step(cores=16, node_tasks=8, unit_cpus=2, cpus_unit=PER_TASK, **cpus(16))
    assert advised()["cpus-per-task"] == "2"


@pytest.mark.parametrize(("requested", "times", "mib"), [(1, 2, 100), (1, 1, 200), (4, 4, 100)])
def test_hyperthreads(requested, times, mib):
    given = per_cpu(500, times) | cpus(max(requested, 2))
    step(200, threads_per_core=2, unit_cpus=requested, tasks=1, node_tasks=1, **given)
    assert covers(advised()["mem-per-cpu"], mib)
    assert advised()["cpus-per-task"] == str(min(requested, 2))
    assert ("cores-unused" in suggestions()) == (requested == 4)


@pytest.mark.parametrize(
    ("had", "got", "runnable", "cores"),
    [(16, 0.8, 2, 2), (1, 1, 2, 2), (2, 2, 6, 6), (4, 4, 5, 4), (2, 2, 16, 2), (4, 4, 40, 4)],
)
def test_cores_go_by_what_was_wanted(had, got, runnable, cores):
    step(cores=got, runnable=runnable, **cpus(had))
    assert advised()["cpus-per-task"] == str(cores)
    suggestion = suggestions().get("cpu-oversubscribed")
    assert (suggestion is not None) == (runnable > 2 * had)
    assert not suggestion or ("Request" in suggestion) == (cores > had)


def test_cores_that_another_step_needs_are_not_called_unused():
    step(start=100, **cpus(8))
    assert "cores-unused" in suggestions()
    step(cores=8, **cpus(8))
    assert (suggestions(), advised()["cpus-per-task"]) == ({}, "8")


def test_room_for_mapped_files_is_told_apart():
    step(13, mapped=1536)
    advice = report(".")["advice"]
    assert (advice["plain_memory_bytes"], mib_of(advised()["mem"])) == (32 * MIB, 1728)
    assert (
        "1.66 GiB of this memory only keeps mapped files cached. Without that, --mem=32M"
        in printed(".")
    )


def test_an_srun_with_a_mem_of_its_own_must_still_fit():
    limit = {"memory_bytes": 500 * MIB, "unit_memory_bytes": 500 * MIB, "memory_kind": ENFORCED}
    srun(0, 100, job_memory_bytes=900 * MIB, memory_unit=PER_NODE, **limit)
    assert mib_of(advised()["mem"]) in range(500, 520)
    assert "a --mem of its own (500 MiB)" in printed(".")


@pytest.mark.parametrize(("earlier", "mib"), [(300, 300), (5000, 900 / 1.1), (101, 100)])
def test_an_earlier_command_that_was_not_tracked(earlier, mib):
    step(100, earlier_bytes=earlier * MIB, job_memory_bytes=900 * MIB)
    assert covers(advised()["mem"], mib)
    assert ("was not tracked" in printed(".")) == (earlier > 101)


@pytest.mark.parametrize(
    ("form", "option"),
    [
        ({"gpus_unit": PER_NODE, "unit_gpus": 4, "gpu_type": "h100"}, {"gpus-per-node": "h100:2"}),
        ({"gpus_unit": PER_JOB, "unit_gpus": 4}, {"gpus": "2"}),
        ({"scheduler": ""}, {"gres": "gpu:2"}),
        ({}, {}),
    ],
)
def test_gpus_are_those_that_were_used(form, option):
    step(gpus=(10, 0, 20, 0), node_gpus=4, **form)
    advice = report(".")["advice"]
    assert (advice["gpus"], advice["gpu_memory_bytes"]) == (2, 22 * scenes.GIB)
    assert {key: x for key, x in advised().items() if key[0] == "g"} == option
    assert "used 2 of its 4 GPUs, and needs 22.0 GiB of memory on each" in printed(".")
    assert ("--gres=gpu:2, and keep any type" in printed(".")) == (not option)
    assert suggestions()["gpu-unused"].startswith("Request fewer GPUs")


@pytest.mark.parametrize("how", [{"gpus": (0, 0)}, {"gpus": (10, 0), "ending": {"exit_code": 1}}])
def test_a_job_that_may_have_meant_to_use_its_gpus_keeps_them(how):
    step(node_gpus=2, gpus_unit=PER_NODE, unit_gpus=2, **how)
    assert advised()["gpus-per-node"] == "2"
    assert "fewer" not in suggestions()["gpu-unused"]


def test_a_workstations_idle_gpus_are_not_requested():
    step(gpus=(0, 0), scheduler="", job_id="")
    assert "gres" not in advised()
    assert "ran under no scheduler" in printed(".")


LARGE = {"memory_bytes": 20000 * MIB, "memory_kind": REQUESTED}


def test_memory_that_was_requested_and_not_used():
    step(5, **LARGE)
    assert list(suggestions()) == ["memory-unused"]
    assert "given 19.5 GiB of memory, and needs 32.0 MiB at most" in printed(".")


@pytest.mark.parametrize(
    "how",
    [
        {"mib": 6000},
        {"mapped": 9000},
        {"ending": {"exit_code": 1}},
        {"memory_bytes": 2000 * MIB},
        {"memory_kind": ENFORCED, "scheduler": "docker"},
        {"memory_kind": 4},
    ],
)
def test_memory_that_is_not_known_to_be_wasted(how):
    step(**LARGE | how)
    assert suggestions() == {}


def test_nor_is_memory_that_another_step_needs():
    step(9000, **LARGE)
    step(5, start=100, **LARGE)
    assert suggestions() == {}


def test_a_script_that_cannot_be_seen_keeps_its_nodes():
    step(nodes=20)
    assert (list(suggestions()), "nodes" in advised()) == (["nodes-unused"], False)


def test_nodes_that_were_not_used():
    step(nodes=20, tasks=40, node_tasks=2, launches_beside=0)
    assert list(suggestions()) == ["nodes-unused"]
    assert advised().items() >= {"nodes": "1", "ntasks": "2"}.items()


@pytest.mark.parametrize(
    "how",
    [
        {"launches_beside": 1},
        {"ending": {"exit_code": 1}},
        {"rank": 0, "ranks": 20, "launch": "0"},
        {"seconds": 1},
    ],
)
def test_nodes_that_may_have_been(how):
    step(nodes=20, **{"launches_beside": 0} | how)
    assert (suggestions(), "nodes" in advised()) == ({}, False)


def test_nor_are_those_of_another_step():
    for rank, host in enumerate("ab"):
        step(nodes=2, rank=rank, ranks=2, local_ranks=1, launch="0", host=host)
    step(nodes=2, start=100)
    assert suggestions() == {}


@pytest.mark.parametrize(
    ("seconds", "idle", "said"),
    [(20, 0, "starting up"), (300, 100, "doing nothing"), (300, 5, "#SBATCH")],
)
def test_a_running_job_has_no_advice_while_it_is_young_or_stalled(seconds, idle, said):
    began = scenes.record(
        scenes.spec.START, id="x", host="far", unix_us=int((time.time() - seconds) * 1e6)
    )
    data = scenes.head("x", ["tree memory", "tree cpu_time"]).replace(
        scenes.record(
            scenes.spec.START,
            id="x",
            host="node",
            unix_us=1_700_000_000 * scenes.SECOND,
            command="python\0train.py\0",
        ),
        began,
    )
    for second in range(seconds + 1):
        data += scenes.sample(second, 100 * MIB, 100 * min(second, seconds - idle))
    Path("x.jg").write_bytes(data)
    found = report(".")
    assert (found["outcome"]["kind"], found["advice"]["line"] is None) == (
        "running",
        said[0] != "#",
    )
    assert said in printed(".")
