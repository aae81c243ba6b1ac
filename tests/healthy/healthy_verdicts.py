"""What must hold of a healthy program's reports.

Each check takes the reports of one program by their runs' names, such as `busy-3`, and gives a
sentence for each fault.
"""

import json

from harness import jobgauge

# No rule looks at a shorter job, so it would pass whatever the rules say.
SHORTEST_FINDING_SECONDS = 2
# A neighbour that got less did not compete with the job.
LEAST_NEIGHBOUR_CORES = 0.5
# A program that uses less on an idle machine gains little from a second core.
EDGE_CORES = 1.2


def reports_in(folder):
    """Without the sanitizers, whose start would take most of the time."""
    reports = {}
    for path in sorted(folder.glob("*.jg")):
        done = jobgauge("report", "--json", path)
        assert done.returncode == 0, done.stderr
        reports[path.stem] = json.loads(done.stdout)
    return reports


def others_cores(report):
    return (report["host"]["cpu_seconds"] - report["cpu"]["seconds"]) / report["wall_seconds"]


def unfit_runs(reports):
    """Those whose silence would prove nothing."""
    for run, report in reports.items():
        if report["outcome"]["kind"] != "success":
            yield f"{run} ended with {report['outcome']['kind']}"
        if report["wall_seconds"] <= SHORTEST_FINDING_SECONDS:
            yield f"{run} took only {report['wall_seconds']:.1f} s"
        if run.startswith("busy") and others_cores(report) < LEAST_NEIGHBOUR_CORES:
            yield f"{run} had a neighbour of only {others_cores(report):.1f} cores"


def false_alarms(reports):
    """Every finding tells the user to change the job, so none is right beside a neighbour."""
    for run, report in reports.items():
        for finding in report["findings"]:
            yield " ".join([f"{run}: {finding['name']}:", finding["message"], *finding["evidence"]])
        for alert in report["alerts"]:
            if alert["level"] in ("warning", "critical"):
                yield f"{run}: alert {alert['name']}: {alert['message']}"


def too_little_memory(reports):
    for run, report in reports.items():
        advised, peak = report["advice"]["memory_bytes"], report["memory"]["peak_bytes"]
        if advised < peak:
            yield f"{run} is advised {advised} bytes for a peak of {peak}"


def cores_changed_by_neighbour(reports):
    """A program on the edge between two figures may get either."""
    cores = {run: report["advice"]["cpus"] for run, report in reports.items()}
    idle = {cores[run] for run in cores if run.startswith("idle")}
    used = [reports[run]["cpu"]["mean_cores"] for run in cores if run.startswith("idle")]
    if used and max(used) < EDGE_CORES and idle == {2}:
        idle.add(1)
    for run in cores:
        if idle and cores[run] not in idle:
            yield f"{run} is advised {cores[run]} cores, and idle runs {sorted(idle)}"


CHECKS = (unfit_runs, false_alarms, too_little_memory, cores_changed_by_neighbour)


def faults_in(reports):
    return [fault for check in CHECKS for fault in check(reports)]
