"""Real jobs that grow or fork: which of them leak or copy, and which only look as if they did.

The verdicts are on replayed recordings: see replay.py.
"""

import re
import subprocess
import sys
from pathlib import Path

from harness import JOBGAUGE, ROOT, report

GROWTH = ROOT / "tests/workloads/growth"
PEERS = ROOT / "build/peers/bin/python"


def python(*words, interpreter=sys.executable):
    return [interpreter, GROWTH / "jobs.py", *words]


def findings(recorded, commands, *options, prepare=()):
    """Runs the jobs three at a time, each in a folder of its name."""

    def live():
        for command in prepare:
            subprocess.run(command, check=True)
        names = list(commands)
        for first in range(0, len(names), 3):
            running = []
            for name in names[first : first + 3]:
                Path(name).mkdir()
                command = [JOBGAUGE, "run", "-q", "-o", "job.jg", *options, "--", *commands[name]]
                running.append(subprocess.Popen(command, cwd=name))
            assert [process.wait() for process in running] == [0] * len(running)

    recorded(live)
    # A loaded machine adds findings about its cores and its disk.
    return {
        name: {
            finding["name"]: finding
            for finding in report(f"{name}/job.jg")["findings"]
            if finding["name"] in ("memory-leak", "copy-on-write")
        }
        for name in commands
    }


def having(found, finding):
    return {name for name in found if finding in found[name]}


def test_a_leak_is_kept_until_the_exit_and_keeps_reserving(recorded):
    leaks = {"leak", "leak_in_thread", "leak_in_one_buffer", "leak_beside_a_reserve"}
    leaks |= {"leak_segments", "leak_and_exit_slowly"}
    healthy = {"free_and_sleep", "free_and_compute", "fill_segment", "fill_in_forks"}
    jobs = {name: python(name) for name in sorted(leaks | healthy | {"fill_page_cache"})}
    found = findings(recorded, jobs | {"fill_array": python("fill_array", interpreter=PEERS)})
    assert having(found, "memory-leak") == leaks
    assert re.search("check_leaks|that line's loop", found["leak"]["memory-leak"]["suggestion"])


def test_a_short_script_that_never_returns_to_a_line_is_no_leak(recorded):
    found = findings(
        recorded, {name: python(name) for name in ("build_in_stages", "leak_in_four_rounds")}
    )
    assert having(found, "memory-leak") == {"leak_in_four_rounds"}


def test_a_heap_that_fills_with_garbage_is_no_leak(recorded):
    java = ["java", "-cp", ".."]
    found = findings(
        recorded,
        {
            "java": [*java, "-Xms1g", "-Xmn800m", "Heap", "churn"],
            "java leak": [*java, "-Xms16m", "-XX:+UseSerialGC", "-Xmn4m", "Heap", "leak"],
            "node": ["node", "--initial-old-space-size=1000", GROWTH / "heap.js", "churn"],
            "node leak": ["node", GROWTH / "heap.js", "leak"],
            "go": ["env", "GOGC=off", "GOMEMLIMIT=1GiB", "../heap", "churn"],
            "go leak": ["../heap", "leak"],
            "r": ["Rscript", "--min-vsize=1G", GROWTH / "heap.R", "churn"],
            "r leak": ["Rscript", GROWTH / "heap.R", "leak"],
            "python leak": ["env", "GOGC=off", "R_VSIZE=1G", *python("leak")],
        },
        prepare=[
            ["javac", "-d", ".", GROWTH / "Heap.java"],
            ["go", "build", "-o", "heap", GROWTH / "heap.go"],
        ],
    )
    tips = {"java": "in Java", "node": "never freed", "go": "never freed", "r": "in R"}
    tips["python"] = "in Python|in that line's loop"
    assert having(found, "memory-leak") == {f"{language} leak" for language in tips}
    for language, tip in tips.items():
        assert re.search(tip, found[f"{language} leak"]["memory-leak"]["suggestion"])


def test_a_fork_that_takes_fresh_memory_copies_nothing(recorded):
    copying = {"fork_and_count", "fork_and_overwrite"}
    fresh = {"fork_and_allocate", "fork_and_both_allocate", "fork_and_refill", "fork_and_outlive"}
    fresh |= {"fork_and_replace", "fork_and_reuse_heap"}
    found = findings(recorded, {name: python(name) for name in sorted(copying | fresh)})
    assert having(found, "copy-on-write") == copying
    assert "NumPy" in found["fork_and_count"]["copy-on-write"]["suggestion"]


def test_the_alert_on_growth_spares_a_job_that_fills_its_reserve(recorded):
    names = ["leak", "fill_segment", "fill_in_forks"]
    findings(recorded, {name: python(name) for name in names}, "--threshold", "memory-growth=3s")
    alerts = {name: [x["name"] for x in report(f"{name}/job.jg")["alerts"]] for name in names}
    assert [name for name in names if "memory-growth" in alerts[name]] == ["leak"]
