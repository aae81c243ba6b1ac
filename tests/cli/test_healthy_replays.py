"""The recordings of healthy real programs get no finding, and sound advice. See tests/healthy."""

from pathlib import Path

import pytest

from harness import MIB
from healthy_programs import PROGRAMS
from healthy_runs import FULL_RUNS, LOADS, unpack_kept
from healthy_verdicts import faults_in, reports_in
from scenes import alert, end, head, sample


def test_no_kept_run_has_a_fault():
    unpack_kept(Path())
    runs = {f"{load}-{run + 1}" for load in LOADS for run in range(FULL_RUNS)}
    faults = []
    for program in PROGRAMS:
        reports = reports_in(Path(program))
        if missing := runs - reports.keys():
            faults.append(f"{program} lacks {len(missing)} of its {len(runs)} runs")
        faults += [f"{program} {fault}" for fault in faults_in(reports)]
    assert not faults, "\n".join(faults)


def job(seconds=100, cores=1, others=2, mib_a_second=0, alerts=b"", exit_code=0):
    series = ["tree memory", "tree memory_peak", "tree cpu_cores", "tree cpu_time", "host cpu_time"]
    data = head("job", series)
    for time in range(seconds + 1):
        memory, cpu = MIB * (100 + mib_a_second * time), 100 * cores
        data += sample(time, memory, memory, cpu, cpu * time, (cpu + 100 * others) * time)
    return data + alerts + end(seconds, exit_code=exit_code)


FAULTS = {
    "took only 1.0 s": {"seconds": 1},
    "ended with failure": {"exit_code": 1},
    "a neighbour of only 0.0 cores": {"others": 0},
    "memory-leak": {"mib_a_second": 10},
    "alert memory-warning": {"alerts": alert(5, "Memory is at 85% of its limit.")},
    "is advised 2 cores": {"cores": 2},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_checks_can_fail(fault):
    Path("idle-1.jg").write_bytes(job())
    Path("busy-1.jg").write_bytes(job(**FAULTS[fault]))
    (found,) = faults_in(reports_in(Path()))
    assert found.startswith("busy-1")
    assert fault in found
