"""What holds for any recording that is cut short, and for any set of ranks."""

import json
import shutil
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import spec
from collecting import ALERT, FAILURE, head, record
from harness import JOBGAUGE, MIB, jobgauge, report


def quick_report(*paths):
    """Without the sanitizers, which the fuzzers have."""
    done = jobgauge("report", "--json", *paths)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_every_prefix_of_a_real_recording_knows_no_less_than_a_shorter_one():
    script = f"{JOBGAUGE} mark begin a; {JOBGAUGE} mark gauge b 1; exit 3"
    jobgauge("run", "-o", "job.jg", "--", "sh", "-c", script)
    data = Path("job.jg").read_bytes()
    before = (0, 0, 0)
    for kind, _, offset in spec.records(data):
        for size in (offset, offset + 3) if kind != spec.SERIES else ():
            Path("cut.jg").write_bytes(data[:size])
            found = quick_report("cut.jg")
            assert found["outcome"]["exit_code"] is None
            assert found["recording"]["damaged_bytes"] == size - offset
            now = (
                found["recorder"]["samples"],
                found["memory"]["peak_bytes"],
                len(found["phases"]),
            )
            now = tuple(figure or 0 for figure in now)
            assert all(a >= b for a, b in zip(now, before, strict=True))
            before = now
    whole = report("job.jg")
    assert before == (whole["recorder"]["samples"], whole["memory"]["peak_bytes"], 1)


# Few values of each, since it is ties that an order could decide.
RANKS = st.fixed_dictionaries(
    {
        "rank": st.sampled_from([None, 0, 1, 2]),
        "host": st.sampled_from(["a", "b"]),
        "late": st.integers(0, 1),
        "mebibytes": st.lists(st.sampled_from([1, 3, 700]), min_size=1, max_size=3),
        "exit_code": st.sampled_from([None, 0, 0, 1, 2]),
        "extra": st.sampled_from(
            [
                b"",
                record(ALERT, name="memory-warning", level="warning", time_us=1, message="full"),
                spec.record(FAILURE, spec.fields(kind=b"gpu_oom", is_fatal=1, time_us=1)),
                spec.record(spec.PROCESSES, b"\1x" + b"".join(map(spec.signed, range(1, 7)))),
            ]
        ),
    }
)


def recording_of(number, rank, host, late, mebibytes, exit_code, extra):
    allocation = {"name": "one job"} | ({} if rank is None else {"rank": rank, "ranks": 4})
    data = head(f"id{number}", allocation, host=host, unix_us=(1_700_000_000 + late) * 10**6)
    data += spec.series(1, b"cpu_time", b"tree", b"seconds", kind=1, divisor=7)
    for second, size in enumerate(mebibytes):
        data += spec.key_sample(second * 10**6, size * MIB, second * (number + 1))
    end = record(spec.END, time_us=len(mebibytes) * 10**6, exit_code=exit_code or 0)
    return data + extra + (b"" if exit_code is None else end)


@settings(max_examples=60)
@given(st.lists(RANKS, min_size=2, max_size=5), st.data())
def test_a_merge_is_the_same_in_any_order(ranks, data):
    shutil.rmtree("job", ignore_errors=True)
    Path("job").mkdir()
    paths = [f"job/{number}.jg" for number in range(len(ranks))]
    for number, rank in enumerate(ranks):
        Path(paths[number]).write_bytes(recording_of(number, **rank))

    def jobs_of(paths):
        done = jobgauge("list", "--json", *paths)
        assert done.returncode == 0, done.stderr
        return sorted(json.loads(done.stdout), key=lambda job: job["recording"]["id"])

    jobs = jobs_of(paths)
    assert sum(len(job["ranks"]) for job in jobs) == len(ranks)
    assert jobs_of(data.draw(st.permutations(paths))) == jobs
