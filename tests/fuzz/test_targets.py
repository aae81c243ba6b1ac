"""Each target takes its kept findings, and then what libFuzzer makes of them and of the seeds.

It tries the same inputs every time, unless $SECONDS_EACH lets it explore.
"""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest
import seeds
import stack_seeds

from harness import ROOT, unshared

BUILD = ROOT / "build-fuzz"
LONGEST_BYTES = {
    "units": 80,
    "kernel": 6000,
    "marks": 8000,
    "upload": 12000,
    "recording": 12000,
    "stacks": 6000,
}
INPUTS = {
    "units": 100_000,
    "kernel": 3000,
    "marks": 1500,
    "upload": 1500,
    "recording": 400,
    "stacks": 8000,
}
# A hang is told by the clock on the wall, which runs on while a busy machine leaves us waiting.
OPTIONS = ["-timeout=100", "-close_fd_mask=3", "-print_final_stats=1"]
ENVIRONMENT = {"UBSAN_OPTIONS": "print_stacktrace=1", "ASAN_OPTIONS": "quarantine_size_mb=32"}


def cpu_seconds_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(name, *arguments, seconds=None):
    """Returns its log. With `seconds`, it is stopped after that much CPU time."""
    log = BUILD / f"{name}.log"
    command = [BUILD / f"tests/fuzz/fuzz_{name}", *OPTIONS, *arguments]
    if not seeds.IS_EXPLORING:
        # Its own pid steers it, so that must be the same each time. As pid 1 it could not abort.
        alone = unshared("--net", "--pid", "--kill-child", "--mount-proc")
        command = [*alone, "sh", "-c", '"$@"; exit', "sh", *command]
    with (
        open(log, "w") as out,
        subprocess.Popen(command, stderr=out, env=os.environ | ENVIRONMENT) as fuzzer,
    ):
        try:
            while fuzzer.returncode is None:
                try:
                    fuzzer.wait(0.2)
                except subprocess.TimeoutExpired:
                    is_due = seconds is not None and cpu_seconds_of(fuzzer.pid) >= seconds
                    if is_due and "INITED" in log.read_text(errors="replace"):
                        fuzzer.send_signal(signal.SIGUSR1)
        finally:
            fuzzer.kill()
    said = log.read_text(errors="replace")
    if fuzzer.returncode != 0:
        lines = [line for line in said.splitlines() if not re.match(r"#\d|Running|Executed", line)]
        pytest.fail("\n".join([*lines[-80:], f"The whole log is {log}"]), pytrace=False)
    return said


@pytest.mark.parametrize("name", LONGEST_BYTES)
def test_target(name):
    kept = ROOT / "tests/fuzz/findings" / name
    findings = sorted(kept.glob("*"))
    if findings:
        assert fuzz(name, *findings).count("Executed ") == len(findings)

    inputs = [*findings]
    for number, seed in enumerate(getattr(seeds, name)()):
        inputs.append(Path(f"seed{number}"))
        inputs[-1].write_bytes(seed)
    options = [
        f"-seed={os.environ.get('FUZZ_SEED', '1')}",
        f"-max_len={LONGEST_BYTES[name]}",
        f"-artifact_prefix={BUILD}/{name}-",
        f"-seed_inputs={','.join(map(str, inputs))}",
    ]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    if seeds.IS_EXPLORING:
        corpus = BUILD / "corpus" / name
        corpus.mkdir(parents=True, exist_ok=True)
        options += ["-entropic_scale_per_exec_time=1", corpus]
        said = fuzz(name, *options, seconds=int(os.environ["SECONDS_EACH"]))
    else:
        said = fuzz(name, *options, f"-runs={INPUTS[name]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    tried = re.findall(r"number_of_executed_units: (\d+)", said)[-1]
    edges = re.findall(r" cov: (\d+)", said)[-1]
    print(f"{name}: {len(findings)} findings replayed; {tried} inputs in {seconds:.0f} s", end="")
    print(f" of CPU time reached {edges} edges")


def test_the_seeds_of_stacks_are_read_to_the_end():
    """Or else the fuzzer would try no more than the first check."""
    for seed, wanted in stack_seeds.with_answers():
        Path("seed").write_bytes(seed)
        done = subprocess.run(
            [BUILD / "tests/fuzz/fuzz_stacks", "seed"],
            env=os.environ | {"FUZZ_TELLS": "1"},
            capture_output=True,
            text=True,
            check=True,
        )
        assert set(done.stdout.splitlines()) == set(wanted.splitlines())
