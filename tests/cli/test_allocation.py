"""Finding what a job was given."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, ROOT, SANITIZED, jobgauge, report, require, state_of, wait_until
from waiting import held, wait_for_samples

CAPTURED = ROOT.parent / "shared/data/cgroups"
GIB = 1 << 30
HETEROGENEOUS = (
    "SLURM_JOB_ID=7 SLURM_HET_SIZE=2 SLURM_MEM_PER_NODE=100"
    " SLURM_MEM_PER_NODE_HET_GROUP_0=100 SLURM_MEM_PER_NODE_HET_GROUP_1=900"
)
V2 = "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
UNIFIED = V2.replace("/sys/fs/cgroup", "/sys/fs/cgroup/unified")
V1 = "".join(
    f"31 20 0:27 / /sys/fs/cgroup/{name} rw - cgroup cgroup rw,{name}\n"
    for name in ("memory", "cpu", "cpuacct", "cpuset")
)


def info(*options, **variables):
    done = jobgauge("info", "--json", *options, program=SANITIZED, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def info_in(mounts, groups, files=None, **variables):
    files = {f"sys/fs/cgroup/{name}": text for name, text in (files or {}).items()}
    for name, text in {"proc/self/mountinfo": mounts, "proc/self/cgroup": groups, **files}.items():
        Path("root", name).parent.mkdir(parents=True, exist_ok=True)
        Path("root", name).write_text(f"{text}\n")
    return info(JOBGAUGE_SYSROOT="root", **variables)


def captured(name, mounts, groups):
    require(CAPTURED.exists(), "the captured cgroup trees beside this checkout")
    shutil.copytree(CAPTURED / name / "sys", "root/sys", copy_function=shutil.copyfile)
    if isinstance(groups, int):
        groups = (CAPTURED / name / f"proc/{groups}/cgroup").read_text()
    return info_in(mounts, groups)


def limits(found):
    return found["allocation"]["memory_bytes"], found["allocation"]["cpus"]


def test_captured_slurm_v2():
    found = captured("slurm-v2", V2, 49276)
    assert (found["job_id"], *limits(found)) == ("4", 1835008000, 1)
    assert found["allocation"]["swap_bytes"] == 1835008000
    assert found["allocation"]["source"] == "cgroup v2 of Slurm job 4"
    expected = {"cpu_time": 0.126686, "usage_bytes": 5660672, "peak_bytes": 7229440, "swap": 0}
    assert expected.items() <= found["cgroup"].items()
    assert found["cgroup"]["usage_bytes"] - found["cgroup"]["memory_cache"] == 5144576
    assert found["cgroup"]["anonymous_bytes"] == 2260992


def test_captured_slurm_v1():
    step = "/slurm/uid_20821/job_10/step_batch"
    found = captured(
        "slurm-v1", V1, f"3:memory:{step}/task_0\n2:cpuacct:{step}/task_0\n1:cpuset:{step}"
    )
    assert (found["job_id"], *limits(found)) == ("10", 2 * GIB, 2)
    expected = {"cpu_time": 0.00771, "usage_bytes": 356352, "peak_bytes": 552960}
    assert expected.items() <= found["cgroup"].items()
    assert (found["cgroup"]["anonymous_bytes"], found["cgroup"]["file_bytes"]) == (311296, 4096)


def test_captured_torque():
    groups = "\n".join(f"1:{c}:/torque/1182724.batch" for c in ("memory", "cpuacct", "cpuset"))
    found = captured("slurm-v1", V1, groups)
    assert (found["job_id"], *limits(found)) == ("1182724.batch", 196755132416, 40)
    expected = {
        "cpu_time": 152995.785583,
        "anonymous_bytes": 82444320768,
        "file_bytes": 109678592,
        "usage_bytes": 82553999360,
        "peak_bytes": 113726775296,
    }
    assert expected.items() <= found["cgroup"].items()


@pytest.mark.parametrize(
    ("pid", "mounts", "scheduler", "limit", "resident", "expected"),
    [
        (
            400,
            V2,
            "kubernetes",
            (None, 0.1),
            44892160,
            {
                "file_bytes": 1044480,
                "cpu_time": 3795.681254,
                "cpu_throttled_time": 0.363166,
                "cpu_pressure": 465.907442,
                "cpu_full_pressure": 463.529433,
                "memory_pressure": 6937.313991,
                "memory_full_pressure": 6934.649214,
                "io_pressure": 17657.662684,
                "io_full_pressure": 17636.95102,
            },
        ),
        (
            200,
            V1,
            "docker",
            (21474836480, 1.5),
            14775123968,
            {"file_bytes": 3206844416, "cpu_throttled_time": 254005.032764},
        ),
        (
            500,
            V2,
            "docker",
            (4294967296, None),
            75247616 + 4038656,
            {"file_bytes": 50835456, "cpu_time": 5531.521992},
        ),
        (
            550,
            V1 + UNIFIED,
            None,
            (None, None),
            3637248 + 2703360,
            {"file_bytes": 7299072, "cpu_time": 151.439967},
        ),
        (100, V1, None, (None, None), None, {"cpu_time": 26778.913419}),
    ],
)
def test_captured_containers(pid, mounts, scheduler, limit, resident, expected):
    found = captured("k8s-docker", mounts, pid)
    assert (found["allocation"]["scheduler"], limits(found)) == (scheduler, limit)
    assert expected.items() <= found["cgroup"].items()
    assert resident in (None, found["cgroup"]["anonymous_bytes"] + found["cgroup"]["mapped_bytes"])


@pytest.mark.parametrize("pid", [300, 2000])
def test_a_pod_whose_files_are_missing_is_unknown_with_a_reason(pid):
    found = captured("k8s-docker", V1 + UNIFIED, pid)
    assert (found["allocation"]["scheduler"], limits(found)) == ("kubernetes", (None, None))
    assert any("not mounted" in gap["reason"] for gap in found["unavailable"])


def test_a_sluid_folder_and_a_step_that_is_tighter_than_its_job():
    job = "system.slice/slurmstepd.scope/sEKNKTV3WPV500"
    files = {
        f"{job}/memory.max": 8 * GIB,
        f"{job}/step_2/user/memory.max": 3 * GIB,
        f"{job}/step_2/user/memory.high": 2 * GIB,
        f"{job}/cpuset.cpus.effective": "0-3,8",
        f"{job}/step_2/user/task_0/memory.max": "max",
    }
    found = info_in(V2, f"0::/{job}/step_2/user/task_0", files, SLURM_JOB_ID="77")
    assert (found["job_id"], *limits(found)) == ("77", 2 * GIB, 5)
    assert found["allocation"]["cgroup"] == f"/{job}"


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("variables", "limit", "expected"),
    [
        ("SLURM_MEM_PER_NODE=100", 4096, 4096),
        ("SLURM_MEM_PER_NODE=3000", 4096, 4096),
        ("SLURM_MEM_PER_CPU=50 SLURM_CPUS_ON_NODE=2", 4096, 4096),
        ("SLURM_MEM_PER_GPU=50 SLURM_GPUS_ON_NODE=2", 4096, 4096),
        ("SLURM_MEM_PER_NODE=8000", 4096, 4096),
        ("SLURM_MEM_PER_NODE=4000", 4200, 4000),  # AllowedRAMSpace=105
        ("SLURM_MEM_PER_NODE=100", 20000, 16384),  # --mem=0
        ("SLURM_MEM_PER_NODE=100", None, 100),  # Only Slurm as a whole has a limit.
    ],
)
def test_slurms_own_cgroup_overrules_a_stale_request(version, variables, limit, expected):
    top, name = ("memory/slurm", "limit_in_bytes") if version == 1 else ("slurm", "max")
    files = {f"{top}/memory.{name}": 15000 * MIB} if not limit else {}
    files[f"{top}/job_7/step_0/memory.{name}"] = limit * MIB if limit else "max"
    Path("root/proc").mkdir(parents=True)
    Path("root/proc/meminfo").write_text(f"MemTotal: {16 << 20} kB\n")
    mounts, group = (V1, "3:memory:") if version == 1 else (V2, "0::")
    variables = dict(pair.split("=") for pair in variables.split())
    found = info_in(mounts, f"{group}/slurm/job_7/step_0", files, SLURM_JOB_ID="7", **variables)
    assert found["allocation"]["memory_bytes"] == expected * MIB


@pytest.mark.parametrize(("name", "cpus"), [("SLURM_CPUS_ON_NODE", 2), ("SLURM_CPUS_PER_TASK", 8)])
def test_and_its_cpuset_a_count_that_may_be_inherited(name, cpus):
    files = {"slurm/job_7/cpuset.cpus.effective": "0-7"}
    found = info_in(V2, "0::/slurm/job_7", files, SLURM_JOB_ID="7", **{name: "2"})
    assert found["allocation"]["cpus"] == cpus


def test_a_namespace_and_a_mount_point_with_a_blank():
    files = {"a b/memory.max": GIB, "a b/memory.current": 0, "a b/cpu.max": "250000 100000"}
    mounts = V2.replace("/sys/fs/cgroup", r"/sys/fs/cgroup/a\040b")
    found = info_in(mounts, "0::/", files, KUBERNETES_SERVICE_HOST="cluster")
    assert (found["allocation"]["scheduler"], limits(found)) == ("kubernetes", (GIB, 2.5))


def test_a_container_whose_mount_starts_at_its_group_and_hides_the_limit():
    mounts = "1 2 0:3 /pod/a:b /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory"
    files = {
        "memory/memory.limit_in_bytes": 9223372036854771712,
        "memory/memory.stat": f"hierarchical_memory_limit {GIB}",
    }
    assert limits(info_in(mounts, "4:memory:/pod/a:b", files)) == (GIB, None)


@pytest.mark.parametrize(
    ("variables", "job", "memory", "cpus"),
    [
        ("SLURM_JOB_ID=7 SLURM_MEM_PER_NODE=512 SLURM_CPUS_ON_NODE=4", "7", 512 * MIB, 4),
        ("SLURM_JOB_ID=7 SLURM_MEM_PER_NODE=2G", "7", 2 * GIB, None),
        ("SLURM_JOB_ID=7 SLURM_MEM_PER_NODE=0", "7", None, None),
        ("SLURM_JOB_ID=7 SLURM_MEM_PER_GPU=100 SLURM_GPUS_ON_NODE=2", "7", 200 * MIB, None),
        (
            "SLURM_JOB_ID=7 SLURM_MEM_PER_CPU=10 SLURM_NODEID=2 SLURM_JOB_CPUS_PER_NODE=72(x2),36",
            "7",
            360 * MIB,
            36,
        ),
        (
            "SLURM_JOB_ID=7 SLURM_MEM_PER_NODE=5 SLURM_MEM_PER_CPU=100 SLURM_CPUS_ON_NODE=4",
            "7",
            400 * MIB,
            4,
        ),
        (f"{HETEROGENEOUS} SLURM_STEP_ID=0", "7", 900 * MIB, None),
        (HETEROGENEOUS, "7", 100 * MIB, None),
        (f"{HETEROGENEOUS} SLURM_STEP_ID=0 SLURM_MEM_PER_NODE_HET_GROUP_1=0", "7", None, None),
        ("PBS_JOBID=12.server NCPUS=3", "12.server", None, 3),
        ("LSB_JOBID=13 LSB_DJOB_NUMPROC=6", "13", None, 6),
        ("JOB_ID=14 NSLOTS=8 SGE_TASK_ID=undefined", "14", None, 8),
        ("JOB_ID=of-some-other-program", None, None, None),
        ("TORCHELASTIC_RUN_ID=run1 RANK=0", "run1", None, None),
    ],
)
def test_a_request_with_no_kernel_limit(variables, job, memory, cpus):
    found = info_in("", "", PATH="", **dict(pair.split("=") for pair in variables.split()))
    assert (found["job_id"], *limits(found)) == (job, memory, cpus)
    assert "ignored" not in str(found["notes"])


@pytest.mark.parametrize(
    "odd",
    [
        "SLURM_MEM_PER_NODE=lots",
        "SLURM_MEM_PER_NODE=99999999999999999",
        "SLURM_JOB_END_TIME=soon",
        "SLURM_JOB_CPUS_PER_NODE=4(x",
        "RANK=-1",
    ],
)
def test_an_odd_variable_is_named_and_the_rest_goes_on(odd):
    name, value = odd.split("=")
    variables = {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "2", "PATH": "", name: value}
    found = info_in("", "", **variables)
    assert limits(found) == (None, 2)
    assert name in found["notes"][0]
    assert name in jobgauge("run", "--", "/bin/true", env=variables).stderr


def test_the_innermost_launcher_gives_the_rank():
    variables = {"SLURM_PROCID": "1", "SLURM_NTASKS": "2"}
    assert info(**variables)["rank"] == 1
    variables |= {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"}
    assert info(**variables)["rank"] == 3
    found = info(RANK="5", WORLD_SIZE="16", LOCAL_RANK="1", **variables)["allocation"]
    assert (found["rank"], found["ranks"], found["local_rank"]) == (5, 16, 1)


def test_the_time_limit_in_the_environment():
    found = info(SLURM_JOB_ID="7", SLURM_JOB_START_TIME="1000", SLURM_JOB_END_TIME="4600")
    assert (found["allocation"]["seconds"], found["allocation"]["ends_at"]) == (3600, 4600)
    unlimited = {"SLURM_JOB_START_TIME": "1000", "SLURM_JOB_END_TIME": str(1000 + 365 * 86400)}
    assert info(SLURM_JOB_ID="7", PATH="", **unlimited)["allocation"]["seconds"] is None


def test_only_rank_0_asks_squeue_and_a_silent_controller_delays_nothing(monkeypatch):
    Path("squeue").write_text("#!/bin/sh\necho $$ >>asked\nexec sleep 600\n")
    Path("squeue").chmod(0o755)
    monkeypatch.setenv("PATH", f"{os.getcwd()}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    for rank in "012":
        monkeypatch.setenv("SLURM_PROCID", rank)
        with held("") as job:
            wait_until(lambda: Path("asked").exists() and Path("asked").read_text())
            wait_for_samples()
        assert (job.returncode, report()["peak_processes"]) == (0, 1)
        shutil.rmtree("jobgauge-runs")
    (pid,) = Path("asked").read_text().split()
    wait_until(lambda: state_of(pid) in (None, "Z"))


@pytest.mark.parametrize("size", ["1G", "1GiB", "1 gb", "1024M", " 1g\r"])
@pytest.mark.parametrize("span", ["1.5h", "01:30:00", "90m"])
def test_limits_that_the_user_gives(size, span):
    found = info("--memory-limit", size, "--time-limit", span)["allocation"]
    assert (found["memory_bytes"], found["seconds"], found["source"]) == (
        GIB,
        5400,
        "--memory-limit",
    )
    assert found["ends_at"] == pytest.approx(time.time() + 5400, abs=60)


def test_info_as_text_says_where_each_figure_came_from():
    text = jobgauge("info", "--memory-limit", "1G").stdout
    assert "1.00 GiB (--memory-limit)" in text
    assert "time limit: no scheduler sets one" in text


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (
            "srun -n 4 --mem=1G -l python a.py -n",
            "`srun -n 4 --mem=1G -l jobgauge run -- python a.py -n`",
        ),
        ("docker run --rm image", "IMAGE jobgauge run -- COMMAND"),
        ("sbatch job.sh", "inside the script"),
        ("docker build .", None),
    ],
)
def test_wrapping_a_client_warns(command, advice):
    name = command.split()[0]
    os.symlink("/bin/true", name)
    done = jobgauge(
        "run", "-q", "--", *command.split(), program=JOBGAUGE, env={"PATH": os.getcwd()}
    )
    assert done.returncode == 0
    assert advice in done.stderr if advice else done.stderr == ""
    assert (report()["advice"]["memory_bytes"] is None) == bool(advice)
