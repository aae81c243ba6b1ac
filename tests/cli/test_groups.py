"""`list --group-by`: counts, waste, and one request that fits every run."""

import time
from pathlib import Path

import pytest

import spec
from collecting import KILL, record
from harness import MIB, report
from listing import column, groups, listed, task
from scenes import GIB, SECOND
from submitting import BEGAN, ENFORCED, PER_CPU, PER_GPU, PER_JOB, PER_TASK, covers, options_in

ARRAY = {"array_id": "50"}


def request_of(group):
    return options_in(group["advice"]["line"])


def test_the_request_takes_each_figure_from_the_run_that_needs_most():
    task(0, 1000, name="a")
    task(1, 700, name="a", cores=3)
    task(2, 800, name="a", seconds=160)
    task(3, 50, name="b")
    found = groups("name")
    request = request_of(found["a"])
    assert covers(request["mem"], 1000)
    assert (request["cpus-per-task"], request["time"]) == ("3", "00:04:00")
    assert (found["a"]["count"], found["a"]["failed"], found["a"]["outliers"]) == (3, 0, [])
    assert not found["a"]["advice"]["lower_bound"]
    spread = found["a"]["spread"]["peak_memory_bytes"]
    assert spread == {"min": 700 * MIB, "median": 800 * MIB, "max": 1000 * MIB}
    assert covers(request_of(found["b"])["mem"], 50)
    assert found["a"]["advice"]["line"] in listed("-g", "name", ".").stdout.splitlines()


def test_a_killed_run_is_a_lower_bound():
    limit = {"memory_bytes": 500 * MIB, "memory_kind": ENFORCED}
    sizes = dict.fromkeys(("used_kib", "limit_kib", "held_kib"), 500 << 10)
    kill = record(KILL, time_us=100 * SECOND, count=1, had_sigkill=1, counted_by="cgroup", **sizes)
    task(0, 400, **ARRAY, **limit)
    task(1, 500, **ARRAY, **limit, extra=kill, ending={"signal": 9})
    group = groups("array")["50"]
    assert (group["failed"], group["advice"]["lower_bound"]) == (1, True)
    assert group["advice"]["memory_bytes"] >= 750 * MIB
    assert "request at least this" in listed("-g", "array", ".").stdout
    assert "1 run hit its limit" in group["advice"]["notes"][0]


def test_an_array_that_lacks_tasks_is_a_lower_bound():
    task(0, **ARRAY, array_index=0, array_tasks=2)
    assert groups("array")["50"]["advice"]["lower_bound"]
    task(1, **ARRAY, array_index=1, array_tasks=2)
    assert not groups("array")["50"]["advice"]["lower_bound"]


def test_outliers_are_named_with_what_the_rest_need():
    for index in range(10):
        task(index, 100 + index, name="a")
    large = task(10, 900, name="a", labels={"sample": "x"})
    slow = task(11, 100, name="a", seconds=3000)
    group = groups("name")["a"]
    assert [each["path"] for each in group["outliers"]] == [f"./{large}", f"./{slow}"]
    assert covers(request_of(group)["mem"], 900)
    rest = options_in(group["advice_without_outliers"]["line"])
    assert (covers(rest["mem"], 109), rest["time"]) == (True, "00:03:00")
    text = listed("-g", "name", ".").stdout
    assert f"{large} (job 110, sample=x) used 900 MiB" in text
    assert f"The other 10 need: {group['advice_without_outliers']['line']}" in text


@pytest.mark.parametrize("sizes", [(100, 200, 300, 400, 500), (1, 1, 1, 9), (100, 100, 900)])
def test_no_outlier_in_an_even_spread_below_the_least_request_or_among_few(sizes):
    for index, mib in enumerate(sizes):
        task(index, mib, name="a")
    assert groups("name")["a"]["outliers"] == []


def test_who_wastes_what():
    hour = {"seconds": 3600}
    task(0, 7 * 1024, user="ada", account="x", cores=4, gpus=(1, 0, 0), **hour)
    task(1, 1024, user="bo", account="x", **hour)
    task(2, 1024, user="bo", cores=2, **hour)
    found = groups("user")
    assert list(found) == ["bo", "ada"]
    assert found["bo"]["wasted"] == {"core_hours": 5, "gpu_hours": None, "gib_hours": 14}
    assert found["ada"]["wasted"] == {"core_hours": 0, "gpu_hours": 2, "gib_hours": 1}
    assert column("group", ".", "-g", "user", "--sort", "wasted_gpu_hours", "-n", "1") == ["ada"]
    assert {key: group["count"] for key, group in groups("account").items()} == {"x": 2, None: 1}


def test_commands_side_by_side_in_one_job_reserve_its_cores_once():
    for index in range(3):
        task(index, 1024, job_id="7", start=0, seconds=3600, user="ada")
    assert groups("user")["ada"]["wasted"] == {"core_hours": 1, "gpu_hours": None, "gib_hours": 5}


def test_the_request_of_an_array_covers_all_the_steps_of_a_task():
    for index in range(2):
        shared = ARRAY | {"job_id": str(index), "array_index": index}
        task(index, 300, **shared, start=0, name="left")
        task(index, 400, **shared, start=0, name="right")
        task(index, 100, **shared, start=100, seconds=500, name="sum")
    line = groups("array")["50"]["advice"]["line"]
    assert line == report("--job", "50", ".")["advice"]["line"]
    assert (covers(options_in(line)["mem"], 700), options_in(line)["time"]) == (True, "00:13:00")


def test_steps_of_a_workflow_in_one_job_are_advised_each_for_itself():
    batch = {"job_id": "7", "is_batch": 1, "job_unix_us": BEGAN * SECOND}
    task(0, 2000, name="align", seconds=3000, **batch)
    task(1, 100, name="count", start=3000, seconds=40, **batch)
    request = request_of(groups("name")["count"])
    assert (covers(request["mem"], 100), request["time"]) == (True, "00:01:00")
    assert request_of(groups("name", ".", "--name", "count")["count"]) == request
    assert request_of(groups("job")["7"])["time"] == "01:04:00"


def test_memory_for_each_cpu_fits_a_run_that_had_more_cpus():
    by_cpu = {"memory_unit": PER_CPU, "cpus_unit": PER_TASK, "unit_memory_bytes": 2 * GIB}
    task(0, 4000, name="a", unit_cpus=4, **by_cpu)
    task(1, 100, name="a", unit_cpus=1, centicores=100, **by_cpu)
    request = request_of(groups("name")["a"])
    assert (request["cpus-per-task"], covers(request["mem-per-cpu"], 4000)) == ("1", True)


@pytest.mark.parametrize("is_gres", [False, True])
def test_memory_for_each_gpu_fits_runs_with_fewer_gpus(is_gres):
    for index, (mib, gpus) in enumerate([(100, 4), (4000, 1)]):
        counted = {} if is_gres else {"gpus_unit": PER_JOB, "unit_gpus": gpus}
        task(index, mib, name="a", memory_unit=PER_GPU, node_gpus=gpus, gpus=[1] * gpus, **counted)
    task(2, name="a")
    request = request_of(groups("name")["a"])
    assert request.get("gpus") == (None if is_gres else "4")
    assert covers(request["mem-per-gpu"], 4000 if is_gres else 1000)


def test_the_request_covers_what_a_young_run_has_used_so_far():
    task(0, 100, name="a", seconds=10)
    young = Path(task(1, 900, name="a", seconds=55, start=int(time.time()) - BEGAN))
    *_, (_, _, end) = spec.records(young.read_bytes())
    young.write_bytes(young.read_bytes()[:end])
    group = groups("name")["a"]
    assert (group["running"], group["advice"]["lower_bound"]) == (1, True)
    assert covers(request_of(group)["mem"], 900)
    assert groups("name", young)["a"]["advice"]["memory_bytes"] is None


def test_a_filter_does_not_part_the_attempts_of_a_job():
    task(0, 400, name="a", job_id="7", seconds=900, ending={"exit_code": 1})
    task(1, 20, name="a", job_id="7", start=1000, restarts=1)
    line = groups("name", ".", "--outcome", "success")["a"]["advice"]["line"]
    assert line == report("--job", "7", ".")["advice"]["line"]


def test_the_line_has_the_form_of_the_scheduler():
    task(0, name="a", scheduler="kubernetes")
    assert groups("name")["a"]["advice"]["line"].startswith("resources: {requests: {cpu: 1,")


def test_runs_without_a_name_go_by_their_program_and_labels_make_groups():
    task(0, words=["/a/python3", "-u", "x/train.py", "1"], labels={"lr": 1})
    task(1, words=["sh", "-c", "env A=1 nice -n 5 python3.12 train.py 2"], labels={"lr": 2})
    task(2, words=["python3", "-m", "score"], labels={"lr": 2})
    task(3, words=["timeout", "10", "/opt/sim", "a.py"], labels={"lr": 2})
    counts = [{key: each["count"] for key, each in groups(by).items()} for by in ("name", "lr")]
    assert counts == [{"train.py": 2, "score": 1, "sim": 1}, {"1": 1, "2": 3}]


def test_the_profile_has_the_groups_that_can_be_rules():
    task(0, 100, name="align", cores=2)
    task(1, 100, name="no: rule")
    task(3, words=["snakemake"])
    megabytes = -(-groups("name")["align"]["advice"]["memory_bytes"] // 10**6)
    assert listed("-f", "snakemake", ".").stdout == (
        'set-threads:\n  "align": 2\n'
        f'set-resources:\n  "align": {{mem_mb: {megabytes}, runtime: 4}}\n'
    )
    task(2, 100, name="align", scheduler="", job_id="")
    assert f"mem_mb: {megabytes + 269}," in listed("-f", "snakemake", ".").stdout
