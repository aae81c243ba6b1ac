"""What each scheduler and launcher tells a job, and the line that the job is then advised."""

import json
import math
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, ROOT, SANITIZED, jobgauge, report

HOST = socket.gethostname()
V2 = "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw"


def parsed(variables):
    if isinstance(variables, dict):
        return variables
    return dict(pair.split("=", 1) for pair in variables.split())


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{text}\n")


def under(name, *words):
    """The start of a command that stays the ancestor of the rest, under a launcher's name."""
    if not Path(name).exists():
        Path(name).symlink_to(shutil.which("sh"))
    return [f"./{name}", "-c", f'shift {len(words)}; "$@"; exit', name, *words]


def info(variables, ancestor=(), root="root"):
    """The allocation, with the job's id and the notes, on a machine that has only `root`."""
    command = [*ancestor, SANITIZED, "info", "--json"]
    variables = {"PATH": "", "JOBGAUGE_SYSROOT": root} | parsed(variables)
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    found = json.loads(done.stdout)
    notes = [note for note in found["notes"] if "meminfo" not in note]
    return found["allocation"] | {"job_id": found["job_id"], "notes": notes}


def advised(variables, *command, ancestor=()):
    """The line for an idle job, with "{m}" for all of its MiB, and that number."""
    shutil.rmtree("jobgauge-runs", ignore_errors=True)
    variables = {"PATH": "", "JOBGAUGE_SYSROOT": "root"} | parsed(variables)
    words = [*ancestor, JOBGAUGE, "run", "--", *(command or ["/bin/sleep", "0.05"])]
    done = subprocess.run(words, env=variables, capture_output=True, text=True, check=True)
    advice = report()["advice"]
    assert f"\n{advice['line']}\n" in done.stderr
    mib = advice["memory_bytes"] // MIB
    # A stalled machine can make even this job take over a minute.
    minutes = advice["seconds"] // 60
    line = (
        advice["line"].replace(f"00:{minutes:02}:00", "{t}").replace(f"-W 0:{minutes:02}", "-W {t}")
    )
    line = re.sub(f"(?<=limit=){minutes}m|(?<= = ){minutes * 60}$", "{t}", line)
    return line, mib


def assert_line(found, expected):
    """`expected` has {m} for the advised MiB, {m2} for twice that, and {m_4} for a quarter."""
    line, mib = found
    sizes = {"m": mib, "m2": 2 * mib, "m_2": math.ceil(mib / 2), "m_4": math.ceil(mib / 4)}
    for name, size in sizes.items():
        expected = expected.replace(f"{{{name}}}", str(size))
    assert line == expected


def holds(found, **expected):
    return {key: found[key] for key in expected} == expected


def captured(name):
    """What a real scheduler set for a job and for its Flux broker, with their files made here."""
    scene = json.loads((ROOT / f"tests/data/schedulers/{name}.json").read_text())
    write({f"node{path}": "\n".join(lines) for path, lines in scene["files"].items()})

    def moved(variables):
        if "FLUX_JOB_TMPDIR" in variables:
            Path(f"node{variables['FLUX_JOB_TMPDIR']}").mkdir(parents=True, exist_ok=True)
        return {k: f"{os.getcwd()}/node{v}" if v[0] == "/" else v for k, v in variables.items()}

    return moved(scene["variables"]), moved(scene["broker"])


# Ranks

BATCH = "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NTASKS=4 SLURM_TASKS_PER_NODE=4"
STEP = (
    "SLURM_JOB_ID=7 SLURM_PROCID=1 SLURM_LOCALID=0 SLURM_STEP_ID=3 SLURM_STEP_NUM_TASKS=2"
    " SLURM_STEP_TASKS_PER_NODE=1(x2) SLURM_TASKS_PER_NODE=1(x2)"
)
OPEN_MPI = (
    "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 OMPI_COMM_WORLD_LOCAL_RANK=1"
    " OMPI_COMM_WORLD_LOCAL_SIZE=4 PMIX_NAMESPACE=964165633"
)
TORCHRUN = "RANK=5 WORLD_SIZE=8 LOCAL_WORLD_SIZE=4 MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none"
FLUX_TASK = "FLUX_JOB_ID=ƒ9 FLUX_TASK_RANK=2 FLUX_JOB_SIZE=6 FLUX_JOB_NNODES=2 PMI_RANK=2"


@pytest.mark.parametrize("step", ["", "-5", "4294967291", "batch", "-6", "4294967290", "-4"])
def test_a_slurm_script_is_no_rank(step):
    variables = parsed(f"{BATCH} SLURM_STEP_ID={step}")
    assert holds(info(variables), rank=None, ranks=None, notes=[])
    done = jobgauge("run", "--", "/bin/true", env=variables)
    assert "rank" not in done.stderr
    assert report()["missing_ranks"] == []
    assert jobgauge("check", "--max-memory", "1G").returncode == 0


def test_nor_is_a_script_that_a_task_submitted():
    write({"root/proc/self/cgroup": "0::/slurm/job_7/step_batch", "root/proc/self/mountinfo": V2})
    Path("root/sys/fs/cgroup/slurm/job_7/step_batch").mkdir(parents=True)
    assert holds(info(STEP), rank=None, local_ranks=None)


@pytest.mark.parametrize(
    ("variables", "rank", "ranks", "local_ranks", "launch"),
    [
        (STEP, 1, 2, 1, "3"),
        (f"{STEP} PMI_RANK=1 PMI_SIZE=2", 1, 2, 1, "3"),  # --mpi=pmi2
        (f"{STEP} PALS_RANKID=1 PALS_APID=99", 1, 2, 1, "3"),  # --mpi=cray_shasta
        (f"{STEP} RANK=0 WORLD_SIZE=2 MASTER_PORT=1", 1, 2, 1, "3"),  # exported before srun
        (f"{BATCH} SLURM_STEP_ID=-5 {OPEN_MPI}", 5, 8, 4, "964165633"),
        (f"{STEP} PMI_RANK=1 {OPEN_MPI}", 5, 8, 4, "964165633"),
        (f"{STEP} {TORCHRUN}", 5, 8, 4, "29500:3"),
        (f"{STEP} SLURM_STEP_NUM_TASKS=1 {TORCHRUN}", 5, 8, 4, "29500"),  # an srun for each node
        (f"{BATCH} {TORCHRUN} TORCHELASTIC_RUN_ID=41", 5, 8, 4, "29500:41"),
        (
            f"{TORCHRUN} LOCAL_WORLD_SIZE=8"
            " TORCHELASTIC_ERROR_FILE=/tmp/torchelastic_x/none_k2j4h6g8/attempt_0/5/error.json",
            5,
            8,
            8,
            "29500:k2j4h6g8",
        ),
        ("PALS_RANKID=5 PALS_LOCAL_SIZE=4 PALS_APID=a-b", 5, None, 4, "a-b"),
        ("PMI_RANK=5 PMI_SIZE=8 PMI_LOCAL_SIZE=4 PALS_RANKID=5 PALS_APID=a-b", 5, 8, 4, "a-b"),
        (f"{STEP} {FLUX_TASK}", 2, 6, 3, "ƒ9"),
        (f"{OPEN_MPI} {FLUX_TASK}", 2, 6, 3, "ƒ9"),
        (f"{STEP} FLUX_ENCLOSING_ID=ƒ8", None, None, None, None),
        ("_CONDOR_JOB_AD=ad _CONDOR_PROCNO=1 _CONDOR_NPROCS=3", 1, 3, 1, None),
    ],
)
def test_the_rank_and_its_launch(variables, rank, ranks, local_ranks, launch):
    found = info(variables)
    assert holds(found, rank=rank, ranks=ranks, local_ranks=local_ranks, launch=launch), found


def test_open_mpi_5_on_a_host_with_a_long_name():
    names = {
        info(f"{OPEN_MPI} PMIX_NAMESPACE=prterun-{'n' * 60}-{pid}@1")["launch"] for pid in "12"
    }
    assert len(names) == 2


def test_the_step_of_mpiruns_daemons_does_not_count_the_tasks():
    assert info(f"{STEP} {OPEN_MPI}")["node_tasks"] == 4
    hydra = f"{STEP} PMI_RANK=1 PMI_SIZE=4 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=4"
    assert info(hydra, under("hydra_pmi_proxy"), root="")["node_tasks"] == 4


@pytest.mark.parametrize("slurm", [f"{BATCH} SLURM_STEP_ID=-5", STEP])
def test_hydras_launch_is_the_same_on_every_node(slurm):
    variables = f"{slurm} PMI_RANK=5 PMI_SIZE=8 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=4"
    proxy = under("hydra_pmi_proxy", "--control-port", "node1:40123")
    assert holds(info(variables, proxy, root=""), rank=5, local_ranks=4, launch="hydra:40123")


# PBS


def pbs(hosts, script=None, variables=""):
    write({"spool/aux/12.server": "\n".join(hosts.replace("own", HOST).split())})
    if script:
        write({"spool/mom_priv/jobs/12.server.SC": f"#!/bin/sh\n{script}\ntrue\n#PBS -l mem=1gb"})
    return f"PBS_JOBID=12.server PBS_NODEFILE=spool/aux/12.server {variables}"


TORQUE = "PBS_VERSION=TORQUE-6.1.3 PBS_NUM_PPN=1"


@pytest.mark.parametrize(
    ("hosts", "script", "variables", "cpus", "line"),
    [
        ("own", None, "NCPUS=8", 8, "select=1:ncpus=1:mem={m}mb"),
        (
            "own own b b",
            None,
            "NCPUS=8 CUDA_VISIBLE_DEVICES=GPU-a,GPU-b",
            8,
            "select=2:ncpus=2:mpiprocs=2:mem={m}mb:ngpus=2 -l place=scatter",
        ),
        (
            "own b own b",
            "#PBS -q a -lselect=2:ncpus=8:mpiprocs=2:ompthreads=3:ngpus=4:model=rome:mem=9gb\n"
            "#PBS -l place=scatter:excl,walltime=1:00:00\n#PBS -l select=9:other=1",
            "NCPUS=3",
            8,
            "select=2:ncpus=2:mpiprocs=2:ompthreads=1:mem={m}mb:ngpus=4:model=rome",
        ),
        (
            "own own own own",
            "#PBS -l 'select=4:ncpus=2'",
            "NCPUS=2",
            8,
            "select=1:ncpus=4:mpiprocs=4:mem={m}mb",
        ),
        (
            "own own b",
            None,
            "NCPUS=1",
            2,
            "select=1:ncpus=2:mpiprocs=2:mem={m}mb+1:ncpus=1:mem={m}mb -l place=scatter",
        ),
        ("own", "#PBS -l select=1:ncpus=64", "NCPUS=4", 4, "select=1:ncpus=1:mem={m}mb"),
        (
            "own",
            "#PBS -l ncpus=4,ngpus=1\n#PBS -l mem=8gb",
            "NCPUS=4 CUDA_VISIBLE_DEVICES=0",
            4,
            "ncpus=1,mem={m}mb,ngpus=1",
        ),
        ("own", "#PBS -l select=1:a=$(b):c=1", "NCPUS=1", 1, "select=1:ncpus=1:mem={m}mb:c=1"),
        (
            "own b",
            "#PBS -l select=1:host=a+1:host=b:ngpus=2",
            "NCPUS=1",
            1,
            "select=2:ncpus=1:mem={m}mb:ngpus=2 -l place=scatter",
        ),
        ("own own own", None, TORQUE, 3, "nodes=1:ppn=1 -l mem={m}mb"),
        (
            "b.lan b.lan own.lan own.lan",
            "#PBS -l nodes=2:ppn=2:gpus=1:k80,mem=4gb",
            f"{TORQUE} PBS_GPUFILE=gpus",
            2,
            "nodes=2:ppn=2:gpus=1:k80 -l mem={m2}mb",
        ),
        (
            "own own b b",
            "#PBS -l nodes=2:ppn=2,pmem=1gb",
            TORQUE,
            2,
            "nodes=2:ppn=2 -l pmem={m_2}mb",
        ),
    ],
)
def test_pbs(hosts, script, variables, cpus, line):
    write({"gpus": f"b-gpu-node-gpu0\n{HOST}-gpu1"})
    variables = pbs(hosts, script, variables)
    assert info(variables)["cpus"] == cpus
    assert_line(advised(variables), f"#PBS -l {line} -l walltime={{t}}")


def test_torques_time_limit_counts_from_the_start_of_the_job():
    variables = pbs("own", variables=f"{TORQUE} PBS_WALLTIME=3600")
    start = int(time.time()) - 1000
    os.utime("spool/aux/12.server", (start, start))
    assert holds(info(variables), seconds=3600, ends_at=start + 3600)


def test_a_node_file_that_is_a_pipe_is_left_alone():
    os.mkfifo("nodes")
    assert holds(info("PBS_JOBID=1 PBS_NODEFILE=nodes NCPUS=2"), cpus=2, nodes=None)


@pytest.mark.parametrize(
    ("variables", "job_id", "array_id", "index"),
    [
        ("PBS_JOBID=12[3].s PBS_JOBNAME=a PBS_QUEUE=q PBS_ACCOUNT=p", "12[3].s", "12[].s", 3),
        (
            "PBS_JOBID=12[0].s PBS_ARRAYID=0 PBS_JOBNAME=a-0 PBS_QUEUE=q PBS_ACCOUNT=p",
            "12[0].s",
            "12[].s",
            0,
        ),
        (
            "LSB_JOBID=13 LSB_JOBINDEX=3 LSB_JOBNAME=a[3] LSB_QUEUE=q LSB_PROJECT_NAME=p",
            "13[3]",
            "13",
            3,
        ),
        (
            "LSB_JOBID=13 LSB_JOBINDEX=0 LSB_JOBNAME=a LSB_QUEUE=q LSB_PROJECT_NAME=p",
            "13",
            None,
            None,
        ),
        (
            "JOB_ID=14 NSLOTS=1 SGE_TASK_ID=undefined JOB_NAME=a QUEUE=q SGE_ACCOUNT=p",
            "14",
            None,
            None,
        ),
    ],
)
def test_who_a_job_is(variables, job_id, array_id, index):
    found = info(variables)
    assert holds(found, job_id=job_id, array_id=array_id, array_index=index), found
    assert holds(found, job_name="a", partition="q", account="p", notes=[]), found


# LSF


@pytest.mark.parametrize(
    ("hosts", "variables", "cpus", "line"),
    [
        ("own 4", "", 4, '-n 1 -R "span[hosts=1] rusage[mem={m}MB]"'),
        ("b 4 own 4 ", "", 4, '-n 8 -R "span[ptile=4] rusage[mem={m}MB/host]"'),
        ("own 1 b 3", "", 1, '-n 4 -R "span[ptile=2] rusage[mem={m2}MB/host]"'),
        (
            "own 2 b 2",
            "LSB_EFFECTIVE_RSRCREQ=rusage[mem=9.00/task]",
            2,
            '-n 4 -R "span[ptile=2] rusage[mem={m_2}MB/task]"',
        ),
        (
            "own 2",
            "LSB_EFFECTIVE_RSRCREQ=affinity[core(4)*1]",
            8,
            '-n 2 -R "span[hosts=1] rusage[mem={m}MB/host] affinity[core(1)]"',
        ),
        (
            "own 2",
            "CUDA_VISIBLE_DEVICES=0,1 LSB_CG_MEMLIMIT=0x40000000",
            2,
            '-n 1 -R "span[hosts=1] rusage[mem={m}MB]" -M {m}MB -hl -gpu "num=2"',
        ),
    ],
)
def test_lsf(hosts, variables, cpus, line):
    variables = parsed(f"LSB_JOBID=13 LSB_DJOB_NUMPROC=99 {variables}")
    variables["LSB_MCPU_HOSTS"] = hosts.replace("own", HOST)
    assert info(variables)["cpus"] == cpus
    assert_line(advised(variables), f"#BSUB {line} -W {{t}}")


@pytest.mark.parametrize("hosts", ["a", "a 0", "a 4 b", "a 99999999999999999999"])
def test_an_odd_list_of_hosts_is_named_and_passed_over(hosts):
    found = info({"LSB_JOBID": "13", "LSB_DJOB_NUMPROC": "6", "LSB_MCPU_HOSTS": hosts})
    assert (found["cpus"], "LSB_MCPU_HOSTS" in found["notes"][0]) == (6, True)


# Grid Engine


def test_captured_grid_engine():
    variables, _ = captured("grid_engine")
    found = info(variables)
    assert holds(found, job_id="1.3", array_id="1", array_index=3, cpus=2, restarts=0), found
    assert holds(found, job_name="sweep", account="physics", partition="main.q"), found
    assert_line(advised(variables), "#$ -pe threads 2 -l virtual_free={m_2}M,h_rt={t},gpu=1")


@pytest.mark.parametrize(
    ("variables", "line"),
    [
        ("NSLOTS=1", "-l mem_free={m}M,h_rt={t}"),
        ("NSLOTS=4 PE=smp", "-pe smp 1 -l mem_free={m}M,h_rt={t}"),
        ("NSLOTS=4 PE=mpi_4", "-pe mpi_4 4 -l mem_free={m_4}M,h_rt={t}"),
        ("NSLOTS=4 PE=`reboot`", "-l mem_free={m_4}M,h_rt={t}"),
        ("NSLOTS=6 PE=orte PE_HOSTFILE=hosts", "-pe orte 6 -l mem_free={m_2}M,h_rt={t}"),
        ("NSLOTS=4 PE=smp SGE_JOB_SPOOL_DIR=large", "-pe smp 4 -l mem_free={m_4}M,h_rt={t}"),
        (
            "NSLOTS=2 PE=smp SGE_JOB_SPOOL_DIR=small",
            "-pe smp 2 -l mem_free={m_2}M,h_rt={t} -l h_vmem={m_2}M",
        ),
        ("NSLOTS=1 JOB_SCRIPT=./script", "-l m_mem_free={m}M,h_rt={t},arch=lx-amd64,tmp=1G"),
    ],
)
def test_grid_engine(variables, line):
    script = "#$ -l m_mem_free=1G,arch=lx-amd64 -soft -l ssd=1\n#$ -l fast\n#$ -hard -l tmp=1G,a=;b"
    hosts = f"b 4 q@b UNDEFINED\n{HOST} 1 q@a UNDEFINED\n{HOST} 1 r@a UNDEFINED"
    write({"hosts": hosts, "script": script})
    write({"large/config": "h_vmem=1G\ns_vmem=INFINITY", "small/config": "h_vmem=1M"})
    assert_line(advised(f"JOB_ID=14 {variables}"), f"#$ {line}")


def test_a_job_that_runs_mpirun_keeps_its_slots():
    found = advised("JOB_ID=14 NSLOTS=4 PE=smp", *under("mpirun"), "/bin/sleep", "0.05")
    assert_line(found, "#$ -pe smp 4 -l mem_free={m_4}M,h_rt={t}")


# HTCondor and Flux


def test_captured_htcondor():
    variables, _ = captured("htcondor")
    found = info(variables)
    assert holds(found, job_id="1.1", array_id="1", array_index=1, restarts=0, rank=None), found
    assert holds(found, user="tester", account="physics", job_name="sweep"), found
    assert holds(found, memory_bytes=1024 * MIB, cpus=4, seconds=600, node_gpus=2), found
    lines = ["cpus = 1", "memory = {m}MB", "gpus = 2"]
    expected = "".join(f"request_{line}\n" for line in lines) + "allowed_execute_duration = {t}"
    assert_line(advised(variables), expected)


def test_an_ad_with_an_expression_and_no_slot():
    ad = 'clusterid = 5\nProcId = 0\nTotalSubmitProcs = 1\nRequestCpus = 2\nJobBatchName = "a \\"b"'
    write({"ad": f"{ad}\nRequestMemory = 2 * MemoryUsage"})
    found = info("_CONDOR_JOB_AD=ad")
    assert holds(found, job_id="5.0", array_id=None, cpus=2, memory_bytes=None, job_name='a "b')
    assert_line(advised("_CONDOR_JOB_AD=ad"), "request_cpus = 1\nrequest_memory = {m}MB")


@pytest.mark.parametrize(
    ("name", "start", "nodes", "rank"),
    [("flux_script", "# flux:", 1, None), ("flux_step", "#FLUX:", 2, 0)],
)
def test_captured_flux_batch_job(name, start, nodes, rank):
    variables, of_broker = captured(name)
    hidden = [f"--unset={name}" for name in of_broker]
    broker = [*under("flux-broker-0"), shutil.which("env"), *hidden, "JOBGAUGE_SYSROOT="]
    broker += [f"{name}={value}" for name, value in variables.items()]
    found = info(of_broker, broker)
    assert holds(found, scheduler="flux", job_id=of_broker["FLUX_JOB_ID"], nodes=nodes, rank=rank)
    line, _ = advised(of_broker, ancestor=broker)
    cores = r"--cores-per-slot=\d+"
    assert re.fullmatch(
        f"{start} --nodes={nodes} --nslots={nodes} {cores} --time-limit={{t}}", line
    )


def test_a_flux_job_that_is_no_script():
    line = "flux run --nodes=2 --ntasks=6 --cores-per-task=1 --gpus-per-task=1 --time-limit={t}"
    assert_line(advised(f"{FLUX_TASK} FLUX_TASK_RANK=0 CUDA_VISIBLE_DEVICES=0,1,2"), line)


@pytest.mark.parametrize(("left", "seconds"), [("596", 596), ("4294967295", None), ("", None)])
def test_flux_is_asked_for_the_time_limit(left, seconds):
    write({"bin/flux": f'#!/bin/sh\n[ "$*" = "job timeleft" ] && echo {left}'})
    Path("bin/flux").chmod(0o755)
    assert info("FLUX_JOB_ID=ƒ9 PATH=bin")["seconds"] == seconds


SLURMS = "slurm/job_7/step_0"
SLOT = "htcondor/condor_var_lib_condor_execute_slot1_2@node1"


@pytest.mark.parametrize(
    ("variables", "group", "job", "source"),
    [
        ("_CONDOR_JOB_AD=ad", SLOT, "5.0", "HTCondor job 5.0"),
        ("_CONDOR_JOB_AD=ad SLURM_JOB_ID=7", SLURMS, "5.0", "Slurm job 7"),
        ("_CONDOR_JOB_AD=ad SLURM_JOB_ID=7", f"{SLURMS}/{SLOT}", "5.0", "HTCondor job 5.0"),
        ("_CONDOR_JOB_AD=elsewhere SLURM_JOB_ID=7", SLURMS, "7", "Slurm job 7"),
        ("FLUX_JOB_ID=ƒ9", SLURMS, "ƒ9", "Slurm job 7"),
        ("FLUX_JOB_ID=ƒ9 FLUX_JOB_TMPDIR=elsewhere SLURM_JOB_ID=7", SLURMS, "7", "Slurm job 7"),
        ("FLUX_JOB_ID=ƒ9", "app.slice/imp-shell-3-f9.service", "ƒ9", "Flux job ƒ9"),
        ("FLUX_ENCLOSING_ID=ƒ9", "app.slice/imp-shell-3-f8.service", "ƒ9", "Flux job f8"),
    ],
)
def test_the_innermost_scheduler_has_the_job_but_perhaps_not_the_cgroup(
    variables, group, job, source
):
    write({"ad": "ClusterId = 5\nProcId = 0", f"root/sys/fs/cgroup/{group}/memory.max": 99 * MIB})
    write({"root/proc/self/cgroup": f"0::/{group}", "root/proc/self/mountinfo": V2})
    found = info(variables)
    assert holds(found, job_id=job, memory_bytes=99 * MIB, source=f"cgroup v2 of {source}"), found


# Containers and users


@pytest.mark.parametrize(
    ("gpus", "limit"), [("all", ""), ("none", ""), ("GPU-a,GPU-b", ", nvidia.com/gpu: 2")]
)
def test_kubernetes(gpus, limit):
    line = (
        f"resources: {{requests: {{cpu: 1, memory: {{m}}Mi}}, limits: {{memory: {{m}}Mi{limit}}}}}"
    )
    assert_line(advised(f"KUBERNETES_SERVICE_HOST=x NVIDIA_VISIBLE_DEVICES={gpus}"), line)


@pytest.mark.parametrize(
    ("driver", "variables", "end"),
    [
        ("amdgpu", "KUBERNETES_SERVICE_HOST=x HIP_VISIBLE_DEVICES=0", "Mi, amd.com/gpu: 1}}"),
        ("amdgpu", "HIP_VISIBLE_DEVICES=0", "--cpus=1 --device=/dev/kfd --device=/dev/dri"),
        ("ast", "NVIDIA_VISIBLE_DEVICES=2,3", "--cpus=1 --gpus=2"),
        ("ast", "NVIDIA_VISIBLE_DEVICES=all CUDA_VISIBLE_DEVICES=3", "--cpus=1 --gpus=all"),
        ("ast", "", "m --cpus=1"),
    ],
)
def test_a_container_keeps_its_gpus(driver, variables, end):
    card = "root/sys/class/drm/card0/device"
    write({f"{card}/uevent": f"DRIVER={driver}", f"{card}/mem_info_vram_total": 1 << 30})
    write({"root/proc/self/cgroup": "0::/docker/1f", "root/proc/self/mountinfo": V2})
    write({"root/sys/fs/cgroup/docker/1f/memory.max": "max"})
    assert advised(variables)[0].endswith(end)


@pytest.mark.parametrize(
    ("local", "variables", "user"),
    [
        ("own", "USER=caller", "own"),
        ("own", "", "own"),
        ("", "USER=remote", "remote"),
        ("", "LOGNAME=remote", "remote"),
        ("", "USER=other", None),
        ("", "USER=caller SUDO_USER=caller SUDO_UID=4000000", None),
        ("", "", None),
    ],
)
def test_the_user_is_named_truly_or_not_at_all(local, variables, user):
    own = f"{local}:x:{os.getuid()}:0::/:/bin/sh" if local else ""
    write({"root/etc/passwd": f"other:x:{os.getuid() + 1}:0::/:/bin/sh\n+\n{own}"})
    assert info(variables)["user"] == user
