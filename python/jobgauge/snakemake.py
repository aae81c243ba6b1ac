"""Records every job of a Snakemake workflow, with its rule as the name and its wildcards as labels.

    import jobgauge.snakemake  # in the Snakefile

Snakemake has no public hook around a job: `shell.prefix` and `shell.executable` are not told the
rule, and plugins do not see the command. So this wraps the function that runs a job, and the
`Popen` with which `shell()` starts it. Rules, commands and their hashes stay as they are. Every
executor reads the Snakefile again where the job runs, and so imports this there too.
"""

import contextlib
import functools
import importlib
import inspect
import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from . import _command

__all__: list[str] = []

_log = logging.getLogger("jobgauge")

_LONGEST_LABEL_BYTES = 1000  # `run` refuses a longer value
_TRIAL_SECONDS = 30


class _Job(NamedTuple):
    rule: str
    labels: dict[str, str]
    variables: dict[str, str]


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


def _run_words(rule: str, labels: dict[str, str]) -> list[str]:
    options = [f"--label={key}={value}" for key, value in labels.items()]
    return [_command.PATH, "run", "--quiet", f"--name={rule}", *options]


@functools.cache
def _can_record(rule: str, wildcards: tuple[str, ...]) -> bool:
    """Tries it first, since a `run` that cannot start or refuses a label would fail the rule."""
    words = _run_words(rule, dict.fromkeys(wildcards, ""))
    # With Slurm's variables, the trial would ask the controller about the job.
    variables = {key: value for key, value in os.environ.items() if not key.startswith("SLURM_")}
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            subprocess.run(
                [*words, "--gpus=none", f"--output={folder}/trial.jg", "--", "/bin/sh", "-c", ":"],
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_TRIAL_SECONDS,
                check=True,
            )
    except (OSError, subprocess.SubprocessError) as error:
        reason = getattr(error, "stderr", None) or error
        _log.warning("jobgauge does not record rule %s: %s", rule, str(reason).partition("\n")[0])
        return False
    return True


class _RecordedShell(subprocess.Popen[Any]):
    def kill(self) -> None:
        """Snakemake kills the rest of a failed group, and `run` cannot pass SIGKILL on."""
        if self.poll() is not None:
            return
        with contextlib.suppress(OSError, IndexError):
            # The first child is the command. `run` then records its death, and dies likewise.
            children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
            os.kill(int(children[0]), signal.SIGKILL)
            return
        super().kill()


class _Subprocess:
    """Stands in for the module `subprocess`, only within `snakemake.shell`."""

    def __getattr__(self, name: str) -> Any:
        return getattr(subprocess, name)

    def Popen(self, command: Any, **options: Any) -> subprocess.Popen[Any]:
        job = _job.get()
        # Snakemake reads the output only of its own questions, such as for a Python's version.
        is_work = options.get("shell") and options.get("stdout") != subprocess.PIPE
        if job and is_work and _can_record(job.rule, tuple(job.labels)):
            shell = options.get("executable") or "/bin/sh"
            words = [*_run_words(job.rule, job.labels), "--", shell, "-c", command]
            variables = {**(options.get("env") or os.environ), **job.variables}
            changes: dict[str, Any] = {"shell": False, "executable": None, "env": variables}
            with contextlib.suppress(OSError):
                return _RecordedShell(words, **options | changes)
        return subprocess.Popen(command, **options)


def _label(value: object) -> str:
    return os.fsdecode(os.fsencode(str(value))[:_LONGEST_LABEL_BYTES])


def _watch(arguments: dict[str, Any], stack: contextlib.ExitStack) -> None:
    """Records the job until `stack` closes. `arguments` are those of `run_wrapper`."""
    rule = arguments["job_rule"]
    labels = {key: _label(value) for key, value in arguments["wildcards"].items()}
    if not rule.is_run:
        # A shadow rule runs in a folder that is deleted afterwards.
        folder = os.path.abspath(os.environ.get("JOBGAUGE_DIR") or "jobgauge-runs")
        variables = {"JOBGAUGE_DIR": folder} if arguments["shadow_dir"] else {}
        stack.callback(_job.reset, _job.set(_Job(rule.name, labels, variables)))
    # A `run:` block works in this process, whose figures are the job's only if Snakemake started
    # it for that job alone. It then passes --force-use-threads.
    elif not rule.workflow.is_main_process and rule.workflow.execution_settings.use_threads:
        from ._run import track

        # Its stacks would have the lines of Snakemake's translation, not those of the Snakefile.
        stack.enter_context(track(name=rule.name, labels=labels, stacks=False))


def _recording(run_job: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(run_job)

    @functools.wraps(run_job)
    def run_recorded_job(*args: Any, **kwargs: Any) -> Any:
        with contextlib.ExitStack() as stack:
            try:
                _watch(signature.bind(*args, **kwargs).arguments, stack)
            except Exception as error:
                _log.warning("jobgauge does not record this job: %r", error)
            return run_job(*args, **kwargs)

    return run_recorded_job


def _install() -> None:
    try:
        executor: Any = importlib.import_module("snakemake.executors.local")
        shell: Any = importlib.import_module("snakemake.shell")
        run_job, _ = _recording(executor.run_wrapper), shell.sp
    except (ImportError, AttributeError) as error:
        _log.warning("jobgauge cannot record the jobs of this release of Snakemake: %s", error)
    else:
        executor.run_wrapper, shell.sp = run_job, _Subprocess()


if "snakemake" in sys.modules:
    _install()
