"""What jobgauge makes of a real kernel's limits and a real Slurm, as an ordinary user."""

import json
import os
import re

import pytest

from lines import mark_of

MIB = 1 << 20
RECORDER = "jobgauge-record"


def evidence(report):
    return " ".join(report["outcome"]["evidence"])


def alerts(report):
    return [alert["name"] for alert in report["alerts"] if alert["level"] != "info"]


def findings(report):
    return [finding["name"] for finding in report["findings"]]


def verdict(report):
    return report["outcome"]["kind"], report["outcome"]["confidence"]


def victims(guest, name):
    if name.startswith("slurm-"):
        return guest.victims(f"job_{guest.report(name)['job_id']}")
    return guest.victims({"ancestor": "outer"}.get(name, name))


def test_the_kernel_killed_whom_each_scene_is_about(guest):
    expected = {
        **{name: ["hog"] for name in ("oom", "ancestor", "sudden", "shell", "timeout", "ranks")},
        **{name: ["hog"] for name in ("slurm-oom", "slurm-rank1")},
        "recorder-too": [RECORDER, "hog"],
        "phases": ["marker"],
        "worker": ["worker"],
        "sigkill": [],
    }
    assert {name: victims(guest, name) for name in expected} == expected


@pytest.mark.parametrize("name", ["oom", "ancestor", "slurm-oom", "recorder-too"])
def test_an_oom_kill_is_explained(guest, name):
    found, printed = guest.report(name), guest.text(f"{name}.err")
    if RECORDER in victims(guest, name):
        assert (verdict(found), found["recording"]["ended"]) == (("oom_kill", "probable"), False)
        assert "as it does when jobgauge is killed with the job" in evidence(found)
        assert "jobgauge report" in printed
    else:
        assert (verdict(found), found["outcome"]["signal"]) == (("oom_kill", "certain"), 9)
        assert f"hog (pid {found['processes'][0]['pid']})" in evidence(found)
        assert "was killed by the kernel: out of memory" in printed
    assert f"limit was 100 MiB (cgroup {guest.version}" in evidence(found)
    assert re.search(r"grew [\d.]+ MiB/s for the last .* in 1 hog process", evidence(found))
    assert "memory-warning" in alerts(found)
    assert found["last_largest_processes"][0]["memory_bytes"] > 60 * MIB
    assert found["advice"]["lower_bound"]
    assert found["advice"]["memory_bytes"] >= 150 * MIB


def test_the_jobs_status_comes_through_without_a_recorder(guest):
    assert guest.status("recorder-too") == 128 + 9


@pytest.mark.parametrize("name", ["sudden", "shell"])
def test_so_is_one_without_warning(guest, name):
    assert verdict(guest.report(name)) == ("oom_kill", "certain")


def test_a_worker_was_the_victim_and_the_job_exited_0(guest):
    found = guest.report("worker")
    assert (guest.status("worker"), found["outcome"]["exit_code"]) == (0, 0)
    assert verdict(found) == ("oom_kill", "certain")
    assert "worker (pid" in evidence(found)


def test_the_phase_of_the_kill_is_named_even_if_the_recorder_died_too(guests):
    for version, name in [("v1", "phases"), ("v2", "phases"), ("v2", "marked")]:
        found = guests[version].report(name)
        assert (found["outcome"]["kind"], found["outcome"]["phase"]) == ("oom_kill", "train")
        load, train = (phase["peak_memory_bytes"] / MIB for phase in found["phases"])
        assert 10 <= load < 12 < 85 < train < 100


def test_the_ranks_of_a_real_srun_merge_and_the_killed_one_is_the_cause(guest):
    found = guest.report("slurm-rank0", "slurm-rank1")
    assert (found["outcome"]["kind"], found["outcome"]["rank"]) == ("oom_kill", 1)
    assert ([rank["rank"] for rank in found["ranks"]], found["missing_ranks"]) == ([0, 1], [])
    assert found["cgroup"]["peak_memory_bytes"] < 160 * MIB


def test_a_sigkill_near_the_limit_is_no_oom_kill(guest):
    found = guest.report("sigkill")
    assert verdict(found) == ("signal", "certain")
    assert "counted no OOM kill" in evidence(found)


def test_the_whole_group_was_killed(guests):
    found = guests["v2"].report("whole")
    assert not found["recording"]["ended"]
    assert RECORDER in guests["v2"].victims("whole")
    assert verdict(found) == ("oom_kill", "probable")
    assert "the kernel kills everything at once" in evidence(found)
    assert "in 1 hog process" in evidence(found)


def test_a_recorder_that_outlives_the_group_is_certain(guests):
    found = guests["v2"].report("spared")
    assert set(guests["v2"].victims("spared")) == {"hog"}
    assert verdict(found) == ("oom_kill", "certain")
    assert "in 1 hog process" in evidence(found)


def test_a_leaking_job_saves_itself(guest):
    found = guest.report("saved")
    assert (guest.status("saved"), guest.text("saved.out")) == (0, "saved\n")
    assert found["outcome"]["kind"] == "success"
    assert alerts(found) == ["memory-forecast", "memory-warning", "memory-critical"]


def test_of_several_ranks_only_the_victim_is_called_killed(guest):
    reports = [guest.report(f"rank{rank}") for rank in range(3)]
    assert [found["outcome"]["kind"] for found in reports] == ["success", "oom_kill", "signal"]
    assert ["neighbour" in evidence(found) for found in reports] == [True, False, True]
    assert reports[1]["outcome"]["rank"] == 1
    assert all("memory-warning" in alerts(found) for found in reports)
    assert guest.text("ranks.log") == "ran\n"


def test_the_same_under_slurm(guest):
    assert guest.report("slurm-rank1")["outcome"]["kind"] == "oom_kill"
    assert guest.report("slurm-rank0")["outcome"]["kind"] == "success"


def test_reading_files_at_the_limit_raises_no_alert(guest):
    found = guest.report("reader")
    assert found["cgroup"]["peak_cache_bytes"] > 50 * MIB
    assert (found["outcome"]["kind"], found["alerts"]) == ("success", [])
    assert found["advice"]["memory_bytes"] < 60 * MIB


@pytest.mark.parametrize(
    ("name", "alert"),
    [("thrash", "thrashing"), ("shm", "memory-warning"), ("throttled", "cpu-throttled")],
)
def test_an_alert_is_raised_once(guest, name, alert):
    assert alerts(guest.report(name)).count(alert) == 1
    assert f"jobgauge: {alert}: " in guest.text(f"{name}.err")


@pytest.mark.parametrize(
    ("name", "finding", "close"),
    [("thrash", "thrashing", "reader"), ("throttled", "cpu-throttled", "unthrottled")],
)
def test_a_finding_needs_a_limit_that_bites_and_replaces_its_alert(guest, name, finding, close):
    found = guest.report(name)
    assert findings(found) == [finding]
    assert found["findings"][0]["message"] in guest.text(f"{name}.err")
    assert f", {finding}: " not in guest.text(f"{name}.err")
    assert finding not in findings(guest.report(close))


def test_the_leak_before_a_kill_is_told_once(guest):
    leak = guest.report("timeout")["findings"][0]
    assert (leak["name"], leak["cost_percent"]) == ("memory-leak", 100)
    assert guest.text("timeout.err").count("Memory grew") == 1


def test_throttling_and_pressure_are_recorded(guest):
    found = guest.report("throttled")
    assert found["allocation"]["cpus"] == 0.2
    assert found["cgroup"]["throttled_seconds"] > 1
    pressure = guest.report("thrash")["cgroup"]["memory_pressure_seconds"]
    assert pressure is None if guest.version == "v1" else pressure > 0


def test_info_and_monitor_show_the_cgroup(guest):
    for name in ["info"] + ["namespace"] * (guest.version == "v2"):
        allocation = json.loads(guest.text(f"{name}.out"))["allocation"]
        assert (allocation["memory_bytes"], allocation["cpus"]) == (200 * MIB, 0.5)
    lines = [json.loads(line) for line in guest.text("monitor.out").splitlines()]
    values = {(line["device"], line["name"]): line["value"] for line in lines}
    assert values["system", "ram_util"] == pytest.approx(0.5, abs=0.03)
    assert 0 <= values["job", "cpu_util"] <= 1


@pytest.mark.parametrize("name", ["plain", "forks", "files", "dataset"])
def test_a_job_resubmitted_with_our_advice_finishes(guest, name):
    first, again = guest.report(name), guest.report(f"{name}-again")
    assert again["allocation"]["memory_bytes"] == first["advice"]["memory_bytes"] <= 1.3 * 200 * MIB
    assert again["outcome"]["kind"] == "success"
    assert "thrashing" not in alerts(again) + findings(again)
    assert again["cgroup"]["refault_bytes"] < 5 * MIB


def test_slurm_takes_the_advice_as_it_is(guest):
    first, again = guest.report("slurm-plain"), guest.report("slurm-again")
    assert again["outcome"]["kind"] == "success"
    assert again["allocation"]["memory_bytes"] == first["advice"]["memory_bytes"] <= 1.3 * 200 * MIB
    assert again["allocation"]["seconds"] == first["advice"]["seconds"]


def test_under_slurm_the_peak_is_the_cgroups(guest):
    """The squeue that we run there is no stranger."""
    assert guest.report("slurm-plain")["memory"]["source"] == "cgroup"


def test_the_slurm_allocation(guest):
    found = json.loads(guest.text("slurm-info.out"))
    allocation = found["allocation"]
    assert [allocation[key] for key in ("memory_bytes", "cpus", "seconds")] == [300 * MIB, 1, 300]
    assert allocation["source"] == f"cgroup {guest.version} of Slurm job {found['job_id']}"


def test_a_slurm_time_limit_is_recognised(guest):
    found = guest.report("slurm-time")
    assert verdict(found) == ("time_limit", "certain")
    assert found["allocation"]["seconds"] == 60
    assert alerts(found) == ["time-limit"]
    assert found["advice"]["lower_bound"]
    assert found["advice"]["seconds"] > 60


def test_a_cancel_is_named_and_blames_no_rank(guest):
    found = guest.report("slurm-cancelled")
    assert (verdict(found), found["outcome"]["rank"]) == (("interrupted", "certain"), None)
    assert (len(found["ranks"]), found["advice"]["lower_bound"]) == (2, True)
    assert guest.text("slurm-cancelled.err").count("was interrupted: cancelled") == 1


def test_a_job_is_suspended_and_then_preempted(guest):
    found = guest.report("slurm-preempted")
    assert "Slurm says that the job was preempted" in evidence(found)
    # Slurm lets a job run on for 2 s of the 4, unless SIGTSTP stops it.
    assert 1 < found["suspended_seconds"] < 6
    assert (alerts(found), found["findings"]) == ([], [])


def test_a_script_without_exec_is_cancelled(guest):
    """Whether the summary and the last records get out before SIGKILL is a race."""
    os.utime(guest.folder / "slurm-script.jg", (1e9, 1e9))
    found = guest.report("slurm-script")
    assert verdict(found) == ("signal", "probable")
    assert "`exec`" in evidence(found)


@pytest.mark.parametrize("name", ["frozen", "frozen-alone"])
def test_a_frozen_cgroup_is_a_suspension(guest, name):
    assert guest.report(name)["suspended_seconds"] == pytest.approx(2, abs=0.6)


def test_wrapping_srun_warns(guest):
    assert "`srun --mem 50M -n1 jobgauge run -- true`" in guest.text("client.err")


def test_a_wrapper_that_passes_the_signal_on_is_not_the_victim(guest):
    assert "and hog (pid" in evidence(guest.report("timeout"))


def test_a_limit_that_is_raised_is_followed(guest):
    assert alerts(guest.report("resized")) == []


# Python jobs of an ordinary user under Yama: see line-scenes and yama-scenes. They are in this file
# because each file that uses `guests` may boot them anew.


@pytest.mark.parametrize(
    ("name", "mark"), [("worker", "leak"), ("whole", "leak"), ("sudden", "sudden")]
)
def test_the_victim_is_named_with_the_line_that_grew(guests, name, mark):
    guest = guests["v2"]
    os.utime(guest.folder / f"line-{name}.jg", (1e9, 1e9))  # or it may pass for running
    found = guest.report(f"line-{name}")
    where = found["outcome"]["where"]
    assert found["outcome"]["kind"] == "oom_kill"
    assert where["added_bytes"] > 40 * MIB
    assert where["age_seconds"] < 3
    for place in (where, found["code"]["peak"]):
        assert (
            mark_of(place | {"file": os.path.join(os.path.dirname(__file__), "line_job.py")})
            == mark
        )


def test_the_summary_says_it_under_the_verdict(guests):
    """The verdict has two forms, since the kernel may kill the parent too."""
    summary = guests["v2"].text("line-worker.err")
    _, verdict, rest = summary.partition("the kernel: out of memory")
    assert verdict, summary
    assert " in __getitem__, " in rest.split("\n")[1]


def test_the_kernel_logged_no_refusal(guests):
    assert "ptrace attach of" not in guests["v2"].text("line-kernel.log")


@pytest.mark.parametrize("name", ["track", "scope-2", "scope-3"])
def test_the_stacks_of_every_interpreter_are_read(guests, name):
    assert guests["v2"].text(f"yama-{name}.out") == "all were read\n"
    assert "stacks" not in " ".join(map(str, guests["v2"].report(f"yama-{name}")["notes"]))


def test_a_listener_of_another_user_gets_no_descriptor(guests):
    assert guests["v2"].text("yama-listeners.out") == "other 0\nsame 1\n"
