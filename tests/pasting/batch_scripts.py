"""Batch scripts as people write them, with what their advice must be."""

from dataclasses import dataclass

RUN = "jobgauge run --"
MPIRUN = "mpirun.openmpi --bind-to none"
# Open MPI's own processes, which are part of the need.
MPIRUN_MIB = 10


@dataclass
class Script:
    options: str
    body: str
    mib: int  # that its programs hold on the node at once, or could
    advised: str  # a pattern for the line, between #SBATCH and --time
    hyperthreads: bool = False
    ends: str = "success"  # before the advice is pasted

    def text(self):
        return f"#!/bin/bash\n#SBATCH {self.options} --time=10\nset -e\n{self.body}\n"


MEM = r"--mem=\d+M --cpus-per-task=1"
PER_CPU = r"--mem-per-cpu=\d+M --cpus-per-task=1"
UNEVEN = "sh -c 'exec hog hold $((100 + 200 * OMPI_COMM_WORLD_RANK))'"
REQUEUE = """
if [ -z "$SLURM_RESTART_COUNT" ]; then
    { until [ -e held ]; do sleep 1; done; scontrol requeue $SLURM_JOB_ID; } &
    srun jobgauge run -- sh -c 'hog hold 200; touch held; sleep 100'
else
    srun jobgauge run -- hog hold 50
fi"""

SCRIPTS = {
    "ranks_take_turns": Script("-n2 --mem=600M", f"srun {RUN} hog take_turns 100", 200, MEM),
    "steps": Script("--mem=600M", f"srun {RUN} hog hold 200\nsrun {RUN} hog hold 20", 200, MEM),
    "commands": Script("--mem=600M", f"{RUN} hog hold 200\n{RUN} hog hold 20", 200, MEM),
    "untracked_first": Script("--mem=600M", f"hog hold 200\n{RUN} hog hold 20", 200, MEM),
    "steps_side_by_side": Script(
        "-n2 --mem-per-cpu=400M",
        f"srun --exact -n1 {RUN} hog hold 150 &\nsrun --exact -n1 {RUN} hog hold 140\nwait $!",
        300,
        PER_CPU,
    ),
    "array": Script(
        "--array=0-1%1 --mem=600M", f"{RUN} hog hold $((200 - 180 * SLURM_ARRAY_TASK_ID))", 200, MEM
    ),
    "mpirun_inside": Script("-n4 --mem=900M", f"{RUN} {MPIRUN} hog hold 60", 240 + MPIRUN_MIB, MEM),
    "mpirun_around": Script("-n4 --mem=900M", f"{MPIRUN} {RUN} hog hold 60", 240 + MPIRUN_MIB, MEM),
    "uneven_ranks": Script("-n2 --mem=900M", f"{MPIRUN} {RUN} {UNEVEN}", 400 + MPIRUN_MIB, MEM),
    "per_cpu": Script("-n2 -c2 --mem-per-cpu=300M", f"srun {RUN} hog hold 150", 300, PER_CPU),
    "site_default": Script("-n1", f"{RUN} hog hold 150", 150, PER_CPU),
    "per_gpu": Script(
        "--gres=gpu:2 --mem-per-gpu=400M --cpus-per-gpu=2",
        f"{RUN} hog hold 200",
        200,
        r"--mem-per-gpu=\d+M --cpus-per-gpu=1",
    ),
    "typed_gpus": Script(
        "--gpus-per-node=toy:2 --mem=600M",
        f"srun {RUN} hog hold 200",
        200,
        f"{MEM} --gpus-per-node=toy:2",
    ),
    "two_busy": Script(
        "-c1 --mem=600M", f"{RUN} hog two_busy 150", 150, r"--mem=\d+M --cpus-per-task=2"
    ),
    "requeued": Script("--mem=600M --open-mode=append", REQUEUE, 200, MEM),
    "killed": Script("--mem=160M", f"srun {RUN} hog hold 200", 200, MEM, ends="oom_kill"),
    "one_thread": Script("-c1 --mem-per-cpu=300M", f"{RUN} hog hold 200", 200, PER_CPU, True),
    "one_core": Script(
        "-c2 --mem-per-cpu=300M",
        f"{RUN} hog hold 200",
        200,
        r"--mem-per-cpu=\d+M --cpus-per-task=2",
        True,
    ),
    "threads_as_tasks": Script(
        "-n4 --mem-per-cpu=300M", f"srun {RUN} hog hold 60", 240, PER_CPU, True
    ),
    "no_multithreading": Script(
        "-n2 --hint=nomultithread --mem-per-cpu=300M",
        f"srun {RUN} hog hold 100",
        200,
        PER_CPU,
        True,
    ),
}
