"""Healthy real programs get no finding, idle or beside a busy neighbour. See tests/healthy."""

import pytest

from healthy_programs import PROGRAMS
from healthy_runs import LATEST, LOADS, chosen, record
from healthy_verdicts import faults_in, others_cores, reports_in


@pytest.mark.parametrize("program", chosen("HEALTHY_PROGRAMS", PROGRAMS))
def test_a_healthy_program_is_left_in_peace(program):
    for load in chosen("HEALTHY_LOAD", LOADS):
        record(program, load)
    # With those of an earlier soak under the other load, if only one load was chosen.
    reports = reports_in(LATEST / program)
    for run, report in reports.items():
        print(
            f"\n{program} {run}: {report['wall_seconds']:.1f} s on "
            f"{report['cpu']['mean_cores']:.1f} cores; others used {others_cores(report):.1f}",
            end=" ",
        )
    faults = faults_in(reports)
    assert not faults, "\n".join([f"in {LATEST / program}", *faults])
