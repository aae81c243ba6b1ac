"""Pastes the advice into real jobs of HTCondor, Grid Engine and Flux, and submits them again.

With RECORD=1, what each scheduler told its job is kept for tests/cli/test_schedulers.py.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, ROOT, report, require

DEBIAN = ROOT / "build/schedulers"
# Run in a job, it saves the scheduler's variables and the files that they name.
CAPTURE = r"""
import json, os, re, sys
from pathlib import Path

OURS = "_CONDOR_(JOB_AD|MACHINE_AD)|FLUX_(JOB|TASK|ENCL).*|PMI_(RANK|SIZE)|CUDA_VISIBLE_DEVICES"
OURS += "|JOB_.*|N(SLOTS|HOSTS)|PE|PE_HOSTFILE|QUEUE|RESTARTED|SGE_(TASK.*|ACCOUNT|ROOT|JOB_.*)"
OURS += "|OMPI_COMM.*|PMIX_(NAMESPACE|RANK)"

def variables_of(pid):
    words = Path(f"/proc/{pid}/environ").read_text().split("\0")
    return {k: v for k, _, v in (w.partition("=") for w in words) if re.fullmatch(OURS, k)}

def status(pid, key):
    return re.search(f"{key}:\t(.*)", Path(f"/proc/{pid}/status").read_text())[1]

pid, own = os.getpid(), variables_of("self")
while pid and not status(pid, "Name").startswith("flux-broker"):
    pid = int(status(pid, "PPid"))
broker = variables_of(pid) if pid else {}
paths = [Path(v, n) for v in [*own.values(), *broker.values()] for n in ("", "config", "script")]
files = {str(p): p.read_text().splitlines() for p in paths if p.is_absolute() and p.is_file()}
scene = {"variables": own, "broker": broker, "files": files}
Path(sys.argv[1]).write_text(json.dumps(scene, indent=0, sort_keys=True, ensure_ascii=False) + "\n")
"""
WORK = "jobgauge run -- shape steady 100"


@pytest.fixture(autouse=True)
def installed():
    require(os.getuid() == 0, "root")
    subprocess.run([ROOT / "tools/schedulers"], check=True)
    Path("capture.py").write_text(CAPTURE)


def beside(scheduler, script):
    command = [ROOT / "tests/soak/in-schedulers", scheduler, script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def submitted(scheduler, command, name, text):
    """Runs the job. Returns its report, having set its recordings aside."""
    Path(name).write_text(text)
    Path(name).chmod(0o755)
    beside(scheduler, command)
    found = report("jobgauge-runs")
    assert (found["outcome"]["kind"], found["missing_ranks"]) == ("success", [])
    Path("jobgauge-runs").rename(f"runs-{len(list(Path().glob('runs-*')))}")
    return found


def keep(name):
    scene = Path("scene").read_text()
    if os.environ.get("RECORD"):
        (ROOT / "tests/data/schedulers" / f"{name}.json").write_text(scene)
    return json.loads(scene)


def test_htcondor():
    Path("job.sh").write_text(f"#!/bin/sh\npython3 capture.py scene\n[ $1 = 0 ] || {WORK}\n")
    Path("job.sh").chmod(0o755)
    head = (
        "executable = job.sh\narguments = $(Process)\nlog = log\nrequirements = true\n"
        "environment = PATH=/usr/local/bin:/usr/bin\naccounting_group = physics\n"
        "batch_name = sweep\nrequest_cpus = 4\nrequest_memory = 1000MB\nrequest_gpus = 2\n"
        "allowed_execute_duration = 600\n"
    )
    # With both GPUs each, the two jobs run one after the other.
    command = "rm -f log; condor_submit job.sub; condor_wait log"
    first = submitted("htcondor", command, "job.sub", f"{head}queue 2\n")
    keep("htcondor")
    given = first["allocation"]
    assert (first["job_id"], given["array_id"], given["user"]) == ("1.1", "1", "tester")
    assert (given["memory_bytes"], given["cpus"], given["seconds"]) == (1024 * MIB, 4, 600)

    lines = first["advice"]["line"]
    given = submitted("htcondor", command, "job.sub", f"{head}{lines}\nqueue 2\n")["allocation"]
    assert first["advice"]["memory_bytes"] <= given["memory_bytes"] <= 256 * MIB
    assert (given["cpus"], given["node_gpus"], given["seconds"]) == (1, 2, 60)


MPI = "jobgauge run -- mpirun -n 2 shape steady 50"


@pytest.mark.parametrize(
    ("name", "directives", "work", "slots"),
    [
        ("serial", "-l h_rt=600", WORK, 1),
        ("threads", "-pe threads 4 -l mem_free=400M", WORK, 1),
        ("array", "-t 3-3 -N sweep -A physics -pe threads 2 -l gpu=1,virtual_free=200M", WORK, 2),
        # The job needs more address space than one slot has.
        ("address", "-pe threads 4 -l h_vmem=80M", WORK, 4),
        ("mpi", "-pe threads 2", MPI, 2),
    ],
    ids=["serial", "threads", "array", "address", "mpi"],
)
@pytest.mark.parametrize("paste", ["below", "instead"])
def test_grid_engine(name, directives, work, slots, paste):
    body = f"#$ -cwd -j y -o out\npython3 capture.py scene\nqstat -j $JOB_ID >granted\n{work}\n"
    command = "qsub -sync y job.sh"
    first = submitted("grid_engine", command, "job.sh", f"#$ {directives}\n{body}")
    if name == "array":
        keep("grid_engine")
        assert (first["job_id"], first["allocation"]["array_index"]) == ("1.3", 3)

    kept = f"#$ {directives}\n" if paste == "below" else ""
    second = submitted("grid_engine", command, "job.sh", f"{kept}{first['advice']['line']}\n{body}")
    assert second["allocation"]["cpus"] == slots
    granted = Path("granted").read_text()
    mib = int(re.search(r"(?:mem|virtual)_free=(\d+)M", granted)[1])
    assert 0 <= mib * slots - first["advice"]["memory_bytes"] // MIB < slots
    assert ("gpu=1" in granted, "h_vmem=80M" in granted) == (name == "array", name == "address")


@pytest.fixture
def flux():
    require((DEBIAN / "usr/local/bin/flux").exists(), f"Flux in {DEBIAN}/usr/local")
    # Two brokers stand for two nodes.
    return lambda command: f"flux start --test-size=2 sh -ec '{command}'"


@pytest.mark.parametrize(
    ("name", "directive", "launch", "nodes", "ranks"),
    [
        ("flux_script", "# flux: -N1 -n2 -t 10m", "", 1, None),
        ("flux_step", "#FLUX: -N2 -n4 -t 10m", "flux run -N2 -n4", 2, 4),
    ],
)
def test_flux_batch(flux, name, directive, launch, nodes, ranks):
    command = flux("flux job attach $(flux batch --output=out job.sh)")
    capture = "sh -c '[ ${FLUX_TASK_RANK:-0} != 0 ] || python3 capture.py scene'"
    body = f"flux job timeleft >left\n{launch} {capture}\n{launch} {WORK}\n"
    first = submitted("none", command, "job.sh", f"#!/bin/sh -e\n{directive}\n{body}")
    assert first["job_id"] == keep(name)["variables"]["FLUX_ENCLOSING_ID"]
    pasted = f"#!/bin/sh -e\n{directive}\n{first['advice']['line']}\n{body}"
    given = submitted("none", command, "job.sh", pasted)["allocation"]
    assert (given["scheduler"], given["nodes"], given["ranks"]) == ("flux", nodes, ranks)
    assert int(Path("left").read_text()) <= first["advice"]["seconds"] < 600
    assert 0 < given["seconds"] <= first["advice"]["seconds"] + 2


def test_flux_run(flux):
    command = flux("./job.sh")
    first = submitted("none", command, "job.sh", f"#!/bin/sh\nflux run -n1 -c2 {WORK}\n")
    line = first["advice"]["line"]
    given = submitted("none", command, "job.sh", f"#!/bin/sh\n{line} {WORK}\n")["allocation"]
    assert (first["allocation"]["cpus"], given["cpus"]) == (2, 1)


def launches_in(text):
    """The ranks of each launch, from the output of `jobgauge info --json`."""
    launches = {}
    for name in Path().glob(text):
        found = json.loads(name.read_text())["allocation"]
        launches.setdefault(found["launch"], []).append((found["rank"], found["ranks"]))
    return [sorted(ranks) for ranks in launches.values()]


@pytest.mark.parametrize(
    "launcher",
    [
        "mpiexec.hydra -iface lo -n 2",
        "mpiexec.hydra -iface lo -launcher fork -hosts 127.0.0.1,127.0.0.2 -n 2",
        "mpirun.openmpi --allow-run-as-root --oversubscribe -n 2",
        "mpirun --map-by :oversubscribe -n 2",  # Open MPI 5
    ],
)
def test_each_launch_of_a_real_launcher_has_a_name_of_its_own(launcher):
    is_debian_13 = launcher.startswith("mpirun ")
    program = "jobgauge" if is_debian_13 else JOBGAUGE
    once = f"{launcher} sh -c '{program} info --json >rank-$$; true'"
    if is_debian_13:
        beside("none", f"{once}; {once}")
    else:
        script = f"ip link set lo up; {once}; {once}"
        subprocess.run(["unshare", "--net", "sh", "-ec", script], check=True, timeout=120)
    assert launches_in("rank-*") == [[(0, 2), (1, 2)]] * 2
