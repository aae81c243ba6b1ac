"""Many recordings, one job."""

import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import spec
from collecting import ALLOCATION, FAILURE, ending, head, record, samples, whole
from harness import (
    JOBGAUGE,
    MARKER,
    MIB,
    RESUME_RECORDER,
    SANITIZED,
    SHAPE,
    STOP_RECORDER,
    jobgauge,
    phases_of,
    report,
)
from lockstep import for_samples
from scenarios import h200, install, say, until_held, uuid

MARK = f"{JOBGAUGE} mark"


def launch(scripts, size=None, environment=None, **variables):
    """Runs a rank for each script that is not None, side by side. Returns all that they print."""
    common = (environment or os.environ) | {"WORLD_SIZE": str(size or len(scripts))} | variables
    ranks = [
        subprocess.Popen(
            [JOBGAUGE, "run", "--", "sh", "-c", script],
            env=common | {"RANK": str(rank)},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank, script in enumerate(scripts)
        if script is not None
    ]
    return "".join(rank.communicate()[1] for rank in ranks)


def until_written(name):
    return f"until [ -s {name} ]; do sleep 0.02; done"


def together(*scripts):
    """No rank begins before all have started, or ends before all are done."""

    def meet(name):
        waits = [until_written(f"{name}{rank}") for rank in range(len(scripts))]
        return "; ".join([f"echo >{name}$RANK", *waits])

    return [f"{meet('begun')}; {script}; {meet('done')}" for script in scripts]


def move(rank, host, seconds=0):
    """Rewrites a rank's recording as that of another host, whose clock reads this much later."""
    (path,) = [Path(x["path"]) for x in report()["ranks"] if x["rank"] == rank]
    data = path.read_bytes()
    (_, start, _), (_, _, rest), *_ = spec.records(data)
    fields = start.fields()
    fields |= {"host": host.encode(), "unix_us": fields["unix_us"] + int(seconds * 1e6)}
    path.write_bytes(spec.HEADER + spec.record(spec.START, spec.fields(**fields)) + data[rest:])


def blame():
    outcome = report()["outcome"]
    return outcome["rank"], outcome["exit_code"], outcome["confidence"]


def test_a_phase_that_one_rank_missed_has_no_cpu_time_or_memory_over_all():
    step = f"{MARK} begin step; sleep 0.6; {MARK} end"
    launch([step, f"{STOP_RECORDER} {step}; {RESUME_RECORDER}"])
    (phase,) = report()["phases"]
    figures = ("count", "cpu_seconds", "peak_memory_bytes", "added_memory_bytes")
    assert [phase[name] for name in figures] == [2, None, None, None]


def test_ranks_add_up_and_their_node_counts_once():
    launch(together(f"{MARKER} nested", f"{MARKER} nested", f"{SHAPE} steady 300"))
    found = report()
    each = [report(rank["path"]) for rank in found["ranks"]]
    assert [rank["rank"] for rank in found["ranks"]] == [0, 1, 2]
    assert (found["outcome"]["kind"], found["hosts"], found["missing_ranks"]) == ("success", 1, [])
    assert found["memory"]["peak_bytes"] == pytest.approx(700 * MIB, rel=0.01)
    assert found["cpu"]["seconds"] == pytest.approx(
        sum(x["cpu"]["seconds"] for x in each), abs=1e-5
    )
    in_cgroup = [x["cgroup"]["peak_memory_bytes"] or 0 for x in each]
    assert (found["cgroup"]["peak_memory_bytes"] or 0) == max(in_cgroup)
    assert found["advice"]["memory_bytes"] > 700 * MIB
    spread = found["spread"]["peak_memory_bytes"]
    assert (spread["max_rank"], round(spread["median"] / MIB, -1)) == (2, 200)
    assert phases_of(found)["work"]["count"] == 2
    assert phases_of(found)["work"]["cpu_seconds"] == pytest.approx(0.6, abs=0.02)
    assert "3 on 1 host" in jobgauge("report").stdout
    assert re.search(r"\n +2 +\S+ +finished", jobgauge("report", "-p").stdout)
    assert len(json.loads(jobgauge("list", "--json").stdout)) == 1

    move(2, "other")
    found = report()
    assert (found["hosts"], round(found["memory"]["peak_bytes"] / MIB, -1)) == (2, 700)
    assert 400 * MIB < found["advice"]["memory_bytes"] < 500 * MIB


def test_a_gpu_that_all_ranks_see_counts_once():
    cards = [h200(used=3000, util=50, watts=400), h200()]
    listed = say("0.compute=$(cat pid0):1000 $(cat pid1):2000")
    work = f"{listed}; {until_held(1000)}; {until_held(2000)}; {for_samples(6)}"
    scripts = [f"echo $$ >pid$RANK; {script}" for script in together(work, work)]
    launch(scripts, environment=install(cards), CUDA_VISIBLE_DEVICES="0,1")
    found = report()
    used, idle = found["gpus"]
    assert (used["uuid"], idle["uuid"]) == (uuid(0), uuid(1))
    assert (used["peak_memory_bytes"], used["shared"]) == (3000 * MIB, False)
    assert used["mean_util_percent"] <= 50
    assert used["mean_power_watts"] == pytest.approx(400)
    assert re.search(r"2 GPUs .*, 1 not used", jobgauge("report").stdout)


def test_a_copy_and_a_nested_recording_are_not_counted_again():
    launch(together(*[f"{JOBGAUGE} run -q -- {SHAPE} steady 100"] * 2))
    shutil.copy(next(Path("jobgauge-runs").glob("*.jg")), "jobgauge-runs/copy.jg")
    found = report()
    assert [rank["nested"] for rank in found["ranks"]] == [False, False, True, True]
    assert found["memory"]["peak_bytes"] == pytest.approx(200 * MIB, rel=0.02)


@pytest.mark.parametrize(
    ("skew", "confidence"),
    [(0, "certain"), (-3600, "probable"), (-2, "probable"), (3600, "certain")],
)
def test_the_first_failure_is_found_whatever_the_clocks_say(recorded, skew, confidence):
    first, then = f"{MARK} begin step; sleep 0.4; echo >failed; exit 7", until_written("failed")
    recorded(lambda: launch([f"{then}; sleep 0.5; exit 1", first, f"{then}; sleep 0.6; kill $$"]))
    move(0, "early", skew)
    assert blame() == (1, 7, confidence)
    assert report()["outcome"]["phase"] == "step"
    assert report()["wall_seconds"] < 2.5
    assert "first in rank 1" in jobgauge("report").stdout


def test_a_host_that_began_late_is_not_taken_for_one_with_a_wrong_clock(recorded):
    recorded(lambda: launch(["sleep 1.5; exit 1", None]) + launch([None, "sleep 0.05; exit 2"]))
    move(1, "late")
    assert blame()[:2] == (0, 1)


def test_a_rank_that_fell_silent_before_the_others_failed_is_the_cause(recorded):
    recorded(lambda: launch(["sleep 1; exit 1", "sleep 1"]))
    path = Path(report()["ranks"][1]["path"])
    places = [at for kind, _, at in spec.records(path.read_bytes()) if kind == spec.SAMPLE]
    path.write_bytes(path.read_bytes()[: places[2]])
    outcome = report()["outcome"]
    assert (outcome["kind"], outcome["rank"]) == ("unknown", 1)


@pytest.mark.parametrize("host", ["node", "elsewhere"])
def test_a_rank_that_fell_silent_just_before_another_failed_is_named_too(host):
    start = int(time.time() - 10) * 10**6
    for rank, rest in enumerate([samples(range(10)) + ending(1), samples([1] * 9)]):
        data = head(f"r{rank}", {"rank": rank, "ranks": 2}, unix_us=10**15 + rank * 200_000)
        if host == "elsewhere":  # and so lately that it seems to run
            data = head(f"r{rank}", {"rank": rank, "ranks": 2}, unix_us=start, host=f"n{rank}")
        Path(f"{rank}.jg").write_bytes(data + rest)
    outcome = report(".")["outcome"]
    assert (outcome["rank"], outcome["confidence"]) == (0, "probable")
    assert "Rank 1 on n" in outcome["evidence"][1]
    assert "may have died first" in jobgauge("report", ".").stdout


def test_launches_of_one_host_each_stay_apart_though_they_share_a_port():
    for order, (rank, host) in enumerate([(0, "a"), (0, "b"), (1, "a"), (1, "b")]):
        allocation = {"rank": rank, "ranks": 2, "local_ranks": 2, "launch": "29500"}
        data = whole(f"r{order}", allocation=allocation, host=host, unix_us=10**15 + order)
        Path(f"{order}.jg").write_bytes(data)
    jobs = json.loads(jobgauge("list", ".", "--json").stdout)
    assert [(len(job["ranks"]), job["hosts"]) for job in jobs] == [(2, 1), (2, 1)]


@pytest.mark.parametrize("is_nested", [False, True])
def test_with_a_launcher_on_each_node_the_rank_is_the_launchers_not_the_node(is_nested):
    for node, name in enumerate("ab"):
        data = head(name, {"rank": node, "ranks": 2}, host=name) + samples(range(5))
        if node == 1 and not is_nested:
            data += record(FAILURE, time_us=4_000_000, rank=5, is_fatal=1, exception="ValueError")
        Path(f"{name}.jg").write_bytes(
            data + record(spec.END, time_us=(9 - 4 * node) * 10**6, exit_code=1)
        )
    if is_nested:
        inner = head("inner", {"rank": 5, "ranks": 8}, host="b", enclosing_id="b")
        Path("inner.jg").write_bytes(inner + record(spec.END, time_us=4_000_000, exit_code=1))
    outcome = report(".")["outcome"]
    assert outcome["rank"] == 5
    assert "rank 5 of those" in outcome["evidence"][1]


def test_stragglers_and_missing_ranks_are_named(recorded):
    def rank(seconds):
        return f"{MARK} begin forward; sleep {seconds}; {MARK} end; sleep {1.6 - seconds}"

    scripts = [rank(0.1), None, None, rank(1.5), rank(0.1), rank(0.1) + "; sleep 1.5"]
    recorded(lambda: launch(scripts, size=7))
    found = report()
    assert found["missing_ranks"] == [1, 2, 6]
    assert [straggler["rank"] for straggler in found["stragglers"]] == [3, 5]
    text = jobgauge("report").stdout
    assert (
        "3 of 7 ranks are missing from these figures: no recording was read for ranks 1-2, 6."
        in text
    )
    assert 'in "forward", against' in text


def test_a_lone_rank_lacks_the_others_unless_it_was_asked_for_alone():
    launch([None, "true", None])
    assert report()["missing_ranks"] == [0, 2]
    assert report(report()["recording"]["path"])["missing_ranks"] == []


@pytest.mark.parametrize("damaged", [{0}, {1}, {0, 1, 2}])
def test_damage_to_any_rank_is_told_and_no_budget_is_met(damaged):
    for rank in range(3):
        start = head(f"rank{rank}", {"job_id": "7", "rank": rank, "ranks": 3}) + samples([5, 6])
        Path(f"{rank}.jg").write_bytes(start + (b"junk" * 9 if rank in damaged else b"") + ending())
    notes = " ".join(report(".")["notes"])
    assert ("The recording is damaged" in notes) == (0 in damaged)
    assert ("1.jg" in notes) == (1 in damaged)
    assert "(damaged)" in jobgauge("list", ".").stdout
    assert jobgauge("check", "--max-time", "1h", ".").returncode == 2


def test_a_note_of_any_rank_is_told_once():
    for rank in range(3):
        notes = record(spec.NOTE, time_us=0, topic="io", text="No I/O.")
        notes += record(spec.NOTE, time_us=0, topic="gpu0", text="GPU lost.") if rank else b""
        start = head(f"rank{rank}", {"job_id": "7", "rank": rank, "ranks": 3})
        Path(f"{rank}.jg").write_bytes(start + notes + samples([5, 6]) + ending())
    assert report(".")["notes"] == ["No I/O.", "Rank 1 on node: GPU lost."]


@pytest.mark.parametrize("early", ["a.jg", "z.jg"])
def test_of_two_copies_the_longer_counts(early):
    Path(early).write_bytes(head("job") + samples([5]))
    Path("m.jg").write_bytes(head("job") + samples([5, 6]) + ending())
    found = report(".")
    assert (found["outcome"]["kind"], found["memory"]["peak_bytes"]) == ("success", 6)


def test_commands_without_ranks_in_one_allocation_are_jobs_of_their_own():
    for command in ("false", "true"):
        jobgauge("run", "--", command, env=os.environ | {"PBS_JOBID": "7.head"})
    assert (report()["job_id"], report()["outcome"]["kind"]) == ("7.head", "success")


def test_attempts_launches_and_other_jobs_stay_apart(recorded):
    def run():
        launch(["false", "true", None])
        time.sleep(0.5)
        launch([None, None, "true"])
        launch(["true", "true", None])
        launch([None, None, "true"], MASTER_PORT="29501")
        jobgauge("run", "--", "true")
        jobgauge("run", "--", "true")

    recorded(run)
    jobs = json.loads(jobgauge("list", "--json", program=SANITIZED).stdout)
    assert [len(job["ranks"]) for job in jobs] == [2, 3, 1, 1, 1]
    for job in jobs[2:]:
        os.remove(job["recording"]["path"])
    assert (report()["outcome"]["kind"], len(report()["ranks"])) == ("success", 3)


def test_workers_of_one_name_merge_and_those_that_took_turns_do_not_add_their_peaks():
    named = os.environ | {"JOBGAUGE_JOB_ID": "sweep"}
    for _ in range(2):
        jobgauge("run", "--", "dd", "if=/dev/zero", "of=/dev/null", "bs=100M", "count=1", env=named)
    found = report()
    assert (found["job_id"], len(found["ranks"])) == ("sweep", 2)
    assert found["memory"]["peak_bytes"] == pytest.approx(100 * MIB, rel=0.05)
    assert found["wall_seconds"] > sum(rank["wall_seconds"] for rank in found["ranks"])


def test_the_order_of_paths_does_not_matter():
    launch(["sleep 0.3; exit 1", "exit 2", f"{MARKER} nested"])
    paths = sorted(map(str, Path("jobgauge-runs").glob("*.jg")))
    assert report(*paths) == report(*reversed(paths)) == report()


def test_a_thousand_ranks_print_one_summary():
    printed = ""
    for first in range(0, 1000, 50):
        scripts = ["true" if first <= rank < first + 50 else None for rank in range(1000)]
        printed += launch(scripts)
    assert (printed.count("finished in"), len(printed.splitlines()) < 20) == (1, True)
    assert "rank 0 of 1000" in printed
    assert len(json.loads(jobgauge("report", "--json").stdout)["ranks"]) == 1000


def test_of_many_that_fail_the_first_speaks_and_so_again_in_the_next_attempt():
    scripts = [f"echo >begun$RANK; {until_written('spoken')}; exit 1"] * 20
    first = "; ".join([*(until_written(f"begun{rank}") for rank in range(20)), "exit 5"])
    for pause in (0, 1):
        time.sleep(pause)  # Sooner, it might be a late rank of the same attempt.
        subprocess.run("rm -f begun* spoken", shell=True, check=True)
        with ThreadPoolExecutor() as pool:
            rest = pool.submit(launch, scripts, size=21)
            printed = launch([None] * 20 + [first])
            Path("spoken").write_text("\n")
        printed += rest.result()
        assert printed.count("failed with exit code") == printed.count("exit code 5") == 1
        assert "rank 20 of 21" in printed


@pytest.mark.parametrize(
    ("groups", "kind", "mib"), [("aa", 1, 300), ("ab", 1, 400), ("aa", 2, 400)]
)
def test_peaks_add_up_to_no_more_than_the_kernel_allowed(groups, kind, mib):
    for rank, group in enumerate(groups):
        given = {"job_id": b"7", "rank": rank, "ranks": 2, "local_ranks": 2}
        limit = {"cgroup": group.encode(), "memory_bytes": 300 * MIB, "memory_kind": kind}
        Path(f"{rank}.jg").write_bytes(
            spec.HEADER
            + spec.record(spec.START, spec.fields(id=b"%d" % rank, unix_us=10**15))
            + spec.record(ALLOCATION, spec.fields(**given, **limit))
            + spec.series(0, b"memory", b"tree")
            + spec.series(1, b"cpu_time", b"tree", b"seconds", 1)
            + spec.key_sample(10**6, 200 * MIB, 1)
            + spec.record(spec.END, spec.fields(time_us=10**6, exit_code=0))
        )
    assert report(".")["memory"]["peak_bytes"] == mib * MIB
    alone = jobgauge("report", "0.jg").stdout
    assert "peak 200 MiB of 300 MiB, a limit that the node's ranks share\n" in alone
    assert "\n#SBATCH --mem=" in alone
    assert "   7   " in jobgauge("list", ".").stdout
