"""What reports make of a recording's peak: its source, parts and bounds, alone and over ranks."""

import json
import random
from pathlib import Path

import pytest

import scenes
import spec
from collecting import KILL, PEAK, record
from harness import MIB, SANITIZED, jobgauge, report

SERIES = ["memory", "memory_shared", "shm_used", "memory_peak", "memory_possible_peak"]
SERIES += ["cpu_time", "main memory", "memory_largest_process"]
FILES = "in files in memory (tmpfs, memfd)"
ENFORCED = {"memory_bytes": 300 * MIB, "memory_kind": 1, "memory_source": "cgroup v2"}


def recording(
    levels, *, name="job", peak=0, possible=0, largest=0, group=None, start=(), **allocation
):
    """A level is MiB, or those with the shared ones among them and the unmapped among those."""
    series = [each if " " in each else f"tree {each}" for each in SERIES]
    parts = [scenes.head(name, series + ["cgroup memory"] * bool(group), **allocation)]
    if start:
        known = {"id": name, "host": "node", "unix_us": 1_700_000_000 * scenes.SECOND}
        parts[0] = parts[0].replace(
            record(spec.START, **known, command="python\0train.py\0"),
            record(spec.START, **known | start),
        )
    for time, level in enumerate(levels):
        held, shared, unmapped = (*level, 0)[:3] if isinstance(level, tuple) else (level, 0, 0)
        peak = max(peak, held)
        values = [held, shared, unmapped, peak, max(peak, possible), 0, held, largest or peak]
        values += [group[time]] if group else []
        parts.append(scenes.sample(time, *(value * MIB for value in values)))
    return b"".join(parts)


def made_of(source="processes", shared=0, tmpfs=0, huge=0, objects=()):
    """An object is its inode, the MiB that count here, and all its MiB."""
    lines = "".join(f"1 {inode} {own << 10} {whole << 10}\n" for inode, own, whole in objects)
    parts = {"shared_kib": shared << 10, "tmpfs_kib": tmpfs << 10, "huge_kib": huge << 10}
    return record(PEAK, source=source, objects=lines, **parts)


def save(levels, rest, name="job", how=None, **options):
    ending = scenes.end(len(levels) - 1, **how or {})
    Path(f"{name}.jg").write_bytes(recording(levels, name=name, **options) + rest + ending)


def save_ranks(*ranks, **common):
    """Each is its levels, its record of the peak and perhaps options of its own."""
    for rank, (levels, rest, *own) in enumerate(ranks):
        who = {"scheduler": "slurm", "job_id": "7", "rank": rank, "ranks": len(ranks)}
        save(levels, rest, f"rank{rank}", **who | common | dict(*own))


def checked():
    found = report(".")
    for memory in (each["memory"] for each in [found, *found["ranks"]]):
        peak = memory["peak_bytes"]
        assert memory["sampled_peak_bytes"] <= peak <= memory["possible_peak_bytes"]
        assert max(memory["largest_process_bytes"], memory["shared_peak_bytes"]) <= peak
        if memory["source"] != "process_tree":
            assert sum(memory["peak_parts"].values()) == pytest.approx(peak, abs=4)
    for key in ("peak_bytes", "sampled_peak_bytes", "mean_bytes"):
        assert found["main"]["memory"][key] <= found["memory"][key]
    return found


def bounds(found):
    return [found["memory"][f"{key}peak_bytes"] / MIB for key in ("sampled_", "", "possible_")]


def parts(found):
    every = found["memory"]["peak_parts"]
    return {key.removesuffix("_bytes"): size / MIB for key, size in every.items() if size}


def is_advised(found, mib):
    return mib <= found["advice"]["memory_bytes"] / MIB <= 1.3 * mib + 32


def text():
    done = jobgauge("report", ".", program=SANITIZED)
    assert (done.returncode, done.stderr) == (0, "")
    return " ".join(done.stdout.split())


@pytest.mark.parametrize("source", ["cgroup", "processes", "inferred"])
def test_the_last_record_gives_the_source_and_the_parts(source):
    last = made_of(source, shared=100, tmpfs=512, huge=200)
    save([10, (1000, 612, 512), 10], made_of("inferred", shared=5) + last)
    found = checked()
    assert found["memory"]["source"] == source
    assert parts(found) == {"private": 188, "shared": 100, "tmpfs": 512, "huge": 200}
    named = f"100 MiB in shared memory, 512 MiB {FILES} and 200 MiB in huge pages"
    assert f"of which {named}" in text()
    assert named in scenes.data_in(scenes.page_of("job.jg"))["headline"]["meters"][1]["details"]


def test_a_little_shared_memory_is_not_named():
    save([(500, 20)] * 3, made_of(shared=20))
    assert "of which" not in text()


def test_files_in_memory_count_once_in_new_and_old_recordings():
    save([(520, 512, 512)] * 3, made_of(tmpfs=512))
    assert is_advised(checked(), 520)
    assert "/dev/shm" not in text()
    save([(8, 0, 512)] * 3, b"")
    old = checked()
    assert is_advised(old, 520)
    assert (old["memory"]["source"], old["memory"]["peak_parts"]) == ("process_tree", None)
    assert "/dev/shm 512 MiB of files" in text()


@pytest.mark.parametrize("rank", [{}, {"rank": 1, "ranks": 2}])
def test_a_small_process_is_killed_for_filling_a_memfd(rank):
    sizes = {"used_kib": 250 << 10, "held_kib": 250 << 10, "limit_kib": 300 << 10, "size_kib": 156}
    victim = {"pid": 7, "name": "shapes", "had_sigkill": 1, "counted_by": "cgroup"}
    kill = record(KILL, time_us=2 * scenes.SECOND, count=1, **sizes, **victim)
    rest = made_of("cgroup", tmpfs=299) + kill
    save([1, (250, 249, 249), 0], rest, how={"signal": 9}, peak=300, **ENFORCED, **rank)
    found = checked()
    assert (found["outcome"]["kind"], found["outcome"]["confidence"]) == ("oom_kill", "certain")
    assert f"The peak of 300 MiB included 299 MiB {FILES}." in found["outcome"]["evidence"]
    assert found["advice"]["memory_bytes"] >= 450 * MIB
    assert "peak 300 MiB of 300 MiB (100%)" in text()
    assert "/dev/shm" not in text()


@pytest.mark.parametrize(("source", "kind"), [("cgroup", "oom_kill"), ("inferred", "failure")])
def test_a_child_that_no_reading_saw_fills_the_jobs_own_cgroup(source, kind):
    sizes = {"used_kib": 1 << 10, "held_kib": 1 << 10, "limit_kib": 300 << 10}
    kill = record(KILL, time_us=2 * scenes.SECOND, count=1, counted_by="cgroup", **sizes)
    ending = {"how": {"exit_code": 137}, "peak": 299, "largest": 1}
    save([1, 1, 0], made_of(source) + kill, **ending, **ENFORCED)
    assert checked()["outcome"]["kind"] == kind


@pytest.mark.parametrize(
    ("level", "subject", "hint"),
    [
        (lambda mib: (50 + mib, 20, 20), "Memory", "check_leaks"),
        (lambda mib: (50 + mib, mib, 0), "Shared memory", "segments"),
        (lambda mib: (50 + mib, mib, mib), "Files in memory (tmpfs, memfd)", "Delete"),
    ],
)
def test_a_leak_is_named_for_what_grows(level, subject, hint):
    save([level(5 * second) for second in range(100)], made_of())
    (leak,) = (each for each in checked()["findings"] if each["name"] == "memory-leak")
    assert leak["message"].startswith(f"{subject} grew steadily by ")
    assert hint in leak["suggestion"]


@pytest.mark.parametrize("mib", [1, 27, 100, 130, 1000, 2100, 70_000])
def test_advice_stays_near_a_peak_that_is_sure(mib):
    save([mib] * 3, made_of())
    assert is_advised(checked(), mib)
    assert checked()["notes"] == []


@pytest.mark.parametrize(
    ("options", "mib"),
    [
        ({}, 800),
        ({"local_ranks": 4}, 3200),
        ({"owns_cgroup": 1, "group": [1100] * 3}, 1800),
        ({"owns_cgroup": 1, "group": [200] * 3, "local_ranks": 2}, 1600),
        (ENFORCED, 300),
        (ENFORCED | {"memory_kind": 2}, 800),
    ],
)
def test_advice_starts_from_the_upper_bound(options, mib):
    save([100] * 3, made_of("inferred"), peak=200, possible=800, **options)
    found = checked()
    assert is_advised(found, mib)
    fell, doubt = found["notes"]
    assert "between samples, which saw 100 MiB" in fell
    assert "as high as 800 MiB" in doubt
    assert "memory 10% over its upper bound" in text()


def test_no_process_is_larger_than_its_job():
    series = ["tree memory", "main memory", "main memory_peak", "tree memory_largest_process"]
    rows = b"".join(scenes.row(["java"], [pid, 1, 0, 1, 1525 << 10, 1]) for pid in (0, 7))
    sample = scenes.sample(1, 572 * MIB, *[1525 * MIB] * 3)
    rest = made_of() + spec.record(spec.PROCESSES, rows) + scenes.end(1)
    Path("job.jg").write_bytes(scenes.head("job", series) + sample + rest)
    found = report(".")
    figures = [found["memory"][key] for key in ("largest_process_bytes", "possible_peak_bytes")]
    figures += [found[key][0]["peak_memory_bytes"] for key in ("processes", "process_names")]
    assert {*figures, found["main"]["memory"]["peak_bytes"]} == {572 * MIB}


def user(counted, inode=9, **options):
    """A rank with 10 MiB of its own, and a window of 300."""
    peak = made_of(shared=counted, objects=[(inode, counted, 300)])
    return [(10 + counted, counted)] * 5, peak, options


@pytest.mark.parametrize("local", [{}, {"local_ranks": 2}])
@pytest.mark.parametrize("counted", [(300, 300), (150, 150), (300, 150), (150, 300), (200, 200)])
def test_a_common_window_counts_once(counted, local):
    save_ranks(*map(user, counted), **local)
    found = checked()
    assert bounds(found) == [20 + max(counted), 320, 320]
    assert parts(found) == {"private": 20, "shared": 300}
    assert found["memory"]["shared_peak_bytes"] == 300 * MIB
    assert found["memory"]["mean_bytes"] == pytest.approx(320 * MIB, abs=4)
    assert is_advised(found, 320)
    assert "peak 320 MiB" in text()


def test_a_rank_alone_cannot_tell_that_its_window_is_common():
    save_ranks(user(300), user(300), local_ranks=2)
    assert is_advised(report("rank0.jg"), 320)
    Path("rank1.jg").unlink()
    assert is_advised(report("rank0.jg"), 620)


@pytest.mark.parametrize("local", [{}, {"local_ranks": 4}])
def test_each_pair_of_ranks_has_a_window(local):
    save_ranks(user(300), user(300), user(300, 8), user(300, 8), **local)
    assert bounds(checked()) == [640] * 3
    assert is_advised(checked(), 640)


@pytest.mark.parametrize(("local_ranks", "mib"), [(3, 1100), (4, 2100)])
def test_only_a_rank_without_a_recording_is_taken_to_be_like_the_largest(local_ranks, mib):
    save_ranks(*(([size] * 3, made_of()) for size in (50, 1000, 50)), local_ranks=local_ranks)
    assert is_advised(checked(), mib)


def test_ranks_without_a_recording_may_have_another_window():
    save_ranks(user(300), user(300), local_ranks=4)
    assert is_advised(checked(), 640)


@pytest.mark.parametrize(
    ("other", "sampled"),
    [
        ({"inode": 8}, 620),
        ({"host": "other"}, 620),
        ({"start": {"boot_id": "other"}}, 620),
        ({"start": {"unix_us": 1_700_000_005 * scenes.SECOND}}, 310),
    ],
)
def test_objects_are_common_only_on_one_machine_at_one_time(other, sampled):
    save_ranks(user(300), user(300, **other))
    assert bounds(checked()) == [sampled, 620, 620]


def test_a_window_counts_once_on_each_node():
    save_ranks(*(user(300, host=host) for host in "aabb"))
    assert bounds(checked()) == [640] * 3
    assert is_advised(checked(), 320)
    assert "peak 640 MiB, on all hosts together" in text()
    assert "Fullest peak 320 MiB, on host" in text()


@pytest.mark.parametrize("local", [{}, {"local_ranks": 2}])
def test_ranks_may_hold_most_after_their_window_is_gone(local):
    levels, peak, _ = user(300)
    save_ranks(*[(levels + [290] * 5, peak)] * 2, **local)
    found = checked()
    assert bounds(found) == [580, 580, 620]
    assert is_advised(found, 580)


def test_peaks_at_different_times_are_no_lower_bound():
    early, late = [10, 400, 400, 10, 10, 10, 10], [10, 10, 10, 10, 400, 400, 10]
    save_ranks((early, made_of("cgroup")), (late, made_of("processes")))
    found = checked()
    assert (bounds(found), found["memory"]["source"]) == ([410, 800, 800], "processes")
    assert "410 MiB at once" in found["notes"][0]


def test_shared_memory_that_no_peak_names_may_be_common():
    window = [(310, 300)] * 3
    save_ranks(([400, 400, *window, 10, 10], made_of()), ([10, 10, *window, 400, 400], made_of()))
    assert bounds(checked())[0] == 410


def test_a_brief_common_peak_is_found_in_a_long_job():
    def levels(seed):
        noise = random.Random(seed)
        return [500 if 3000 <= i < 3004 else 100 + noise.randrange(20) for i in range(5000)]

    save_ranks(*((levels(seed), made_of()) for seed in range(3)))
    assert bounds(checked()) == [1500] * 3


@pytest.mark.parametrize("seed", range(10))
def test_the_bounds_of_random_ranks_hold(seed):
    """Each has private memory that comes and goes, and maps some of three common objects."""
    chance = random.Random(seed)
    sizes = {inode: chance.randrange(1, 300) for inode in range(3)}
    ranks, private, used = [], [], set()
    for _ in range(chance.randrange(2, 6)):
        objects = [(i, size, size) for i, size in sizes.items() if chance.random() < 0.6]
        used |= set(objects)
        shared = sum(size for _, size, _ in objects)
        private.append([mib for _ in range(100) for mib in [chance.randrange(1, 200)] * 3])
        levels = [(mib + shared, shared) for mib in private[-1]]
        ranks.append((levels, made_of(shared=shared, objects=objects)))
    save_ranks(*ranks, **{"local_ranks": len(ranks)} if seed % 2 else {})
    truth = max(map(sum, zip(*private, strict=True))) + sum(size for _, size, _ in used)
    found = checked()
    sampled, _, possible = bounds(found)
    assert 0.8 * truth <= sampled <= truth <= possible <= found["advice"]["memory_bytes"] / MIB


def test_a_limit_does_not_hold_back_huge_pages():
    rank = [400] * 3, made_of(huge=390)
    save_ranks(rank, rank, cgroup="job", **ENFORCED)
    assert bounds(checked()) == [800] * 3


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"source": scenes.HOSTILE, "shared_kib": -5, "tmpfs_kib": "many", "objects": 7},
        dict.fromkeys(("shared_kib", "tmpfs_kib", "huge_kib"), 2**63 - 1),
        {"objects": f"1 9 {'9' * 40} 0\n" * 3},
        {"objects": "".join(f"1 {inode} 90000 1\n" for inode in range(9000))},
        {"objects": "1 9 -4 5\n1 9\n\0\xff x"},
    ],
)
def test_a_senseless_record_is_harmless(fields):
    save_ranks(*[([100] * 3, record(PEAK, **fields))] * 2)
    found = checked()
    assert found["memory"]["source"] == "inferred"
    assert bounds(found)[0] >= 100
    assert bounds(found)[1:] == [200, 200]
    assert is_advised(found, 200)
    assert "onerror" not in text() + json.dumps(found)
