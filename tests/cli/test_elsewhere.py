"""Work that runs outside the job's process tree. tests/system/test_elsewhere.py has a real Slurm,
and tests/unit/test_clients.c the command lines."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spec
from harness import JOBGAUGE, jobgauge, report, require, started, wait_until
from lockstep import for_samples

ALLOCATION = 8
# In the place of ssh: it runs the other host's command here.
AGENT = 'while [ "${1#-}" != "$1" ]; do shift; done; shift; sh -c "$*"; exit'
SEEN = for_samples(3)
OPEN_MPI = "mpirun.openmpi --oversubscribe --mca oob_tcp_if_include lo --mca plm_rsh_agent agent"
HYDRA = "mpiexec.hydra -iface lo -launcher ssh -launcher-exec bin/agent"


@pytest.fixture(autouse=True)
def own_programs(monkeypatch):
    Path("bin").mkdir()
    Path("bin/jobgauge").symlink_to(JOBGAUGE)
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}:{os.environ['PATH']}")
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
    monkeypatch.setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")


def program(name, script=SEEN):
    """Stands in for a client, since its daemon is not here."""
    Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
    Path("bin", name).chmod(0o755)


def fields_of(kind):
    (path,) = Path("jobgauge-runs").glob("*.jg")
    records = spec.records(path.read_bytes())
    return [payload.fields() for found, payload, _ in records if found == kind]


def run(*command):
    """Returns the warnings, and the notes on work elsewhere by their topic."""
    done = jobgauge("run", "-q", "--", *command)
    assert done.returncode == 0, done.stderr
    notes = {note["topic"].decode(): note["text"].decode() for note in fields_of(spec.NOTE)}
    warnings = [line for line in done.stderr.splitlines() if line.startswith("jobgauge: warning")]
    return warnings, {key: notes[key] for key in notes.keys() & {"elsewhere", "partly recorded"}}


def assert_warns(command, text):
    warnings, notes = run(*command)
    assert warnings == [f"jobgauge: warning: {notes['elsewhere']}"]
    assert text in notes["elsewhere"]
    assert report()["advice"]["memory_bytes"] is None


def test_a_client_behind_wrappers_is_named_before_the_start():
    program("srun")
    command = ["env", "A=b", "nice", "timeout", "1h", "srun", "-n2", "app"]
    assert_warns(
        command, "not the job's: use `env A=b nice timeout 1h srun -n2 jobgauge run -- app`"
    )


@pytest.mark.parametrize(
    "command",
    [
        ["sh", "-c", "srun -n2 app; srun -n3 other; true"],
        ["sh", "-c", f"{SEEN}; exec env srun -n2 app"],
        [sys.executable, "-c", "import os; os.system('sh -c \"srun -n2 app; true\"; true')"],
    ],
    ids=["twice", "by exec", "deep"],
)
def test_a_client_among_the_processes_is_named_once(command):
    program("srun")
    assert_warns(command, "/srun -n2 jobgauge run -- app`")


def test_the_advice_has_no_secrets_or_control_characters():
    program("srun")
    Path("script").write_text("srun app --api-key hunter2hunter2 '\x1b[2J'; true")
    (warning,), notes = run("sh", "script")
    assert "hunter2" not in warning + notes["elsewhere"]
    assert "\x1b" not in warning


def test_ssh_counts_if_it_lasts():
    program("ssh", f"sleep 1; {SEEN}")
    assert_warns(["sh", "-c", "ssh host app; true"], "`ssh [OPTIONS] HOST jobgauge run -- COMMAND`")


def test_errands_are_no_work_however_long_they_take():
    for name in ("srun", "sbatch", "ssh", "docker"):
        program(name, f"sleep 1; {SEEN}")
    program("git", "ssh host some-server; true")
    errands = "srun --version & sbatch next.sh & docker ps & docker run -d database & git fetch &"
    assert run("sh", "-c", f"{errands} ssh host rsync --server . a & wait") == ([], {})
    assert report()["advice"]["memory_bytes"] > 0


def test_a_daemon_among_the_processes_keeps_the_work_here():
    program("flux")
    program("flux-broker-0", "flux run app; true")
    assert run("flux-broker-0") == ([], {})


@pytest.mark.parametrize("script", ["srun jobgauge run -- app", "srun jobgauge run -- app; true"])
def test_ranks_that_record_themselves_get_a_note_and_no_warning(script):
    program("srun")
    warnings, notes = run("sh", "-c", script)
    assert (warnings, list(notes)) == ([], ["elsewhere"])
    assert "recordings of its own" in notes["elsewhere"]


def test_a_step_that_does_not_record_itself_is_still_named():
    program("srun")
    (warning,), notes = run("sh", "-c", "srun jobgauge run -- app; srun other; true")
    assert "jobgauge run -- other`" in warning
    assert notes.keys() == {"elsewhere", "partly recorded"}


@pytest.mark.parametrize(
    ("command", "text"),
    [
        (f"{OPEN_MPI} -n 2", None),
        (f"{OPEN_MPI} -H localhost:1,127.0.0.2:2 -n 3", "2 of its 3 ranks on other nodes"),
        (f"{OPEN_MPI} -H localhost:1,127.0.0.2:2 -n 1", None),  # a daemon there, but no rank
        (f"{HYDRA} -n 2", None),
        (f"{HYDRA} -hosts localhost,127.0.0.2 -n 2", "started ranks on other nodes"),
        ("mpiexec.hydra -launcher fork -hosts localhost,127.0.0.2 -iface lo -n 2", None),
    ],
)
def test_a_real_mpirun(command, text):
    require(shutil.which(command.split()[0]), command.split()[0])
    program("agent", AGENT)
    words = f"{command} {SEEN}".split()
    if text:
        assert_warns(words, text)
    else:
        assert run(*words) == ([], {})


@pytest.mark.parametrize(
    ("nodes", "job", "command", "is_beside"),
    [
        ("2", "7", "srun ray start", True),
        ("2", "7", "ssh node2 dask worker", True),
        ("2", "7", "gcs_server", True),
        ("2", "7", "srun --version", False),
        ("2", "8", "srun ray start", False),
        ("1", "7", "srun ray start", False),
    ],
)
def test_a_launcher_beside_the_command(nodes, job, command, is_beside):
    def variables(job):
        # Other tests run at the same time, and need another job.
        return os.environ | {"SLURM_JOB_ID": f"{os.getpid()}{job}", "SLURM_JOB_NUM_NODES": nodes}

    program(command.split()[0], ": >ready; read end")
    program("squeue", "")
    with started(command.split(), env=variables(job), stdin=subprocess.PIPE):
        wait_until(Path("ready").exists)
        assert jobgauge("run", "--", "true", env=variables("7")).returncode == 0
    assert (fields_of(ALLOCATION)[-1].get("launches_beside") == 1) == is_beside
