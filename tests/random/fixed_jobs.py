"""Scripts that are written out rather than drawn: a neighbour, and brief shapes late in a job."""

from page_model import MIB, PAGE, Job

# More than the longest time between two samples.
QUIET_MS = 1200


def pages(mib: int) -> int:
    return mib * MIB // PAGE


def take(job: Job, processes: list[int], name: int, mib: int, kind: str = "private") -> None:
    job.each(processes, kind, name, pages(mib))
    job.each(processes, "write", name, 0, pages(mib), 1)


def neighbour_script(mib: int) -> str:
    """For an hour it forks, and fills and frees each kind of shared memory in turn."""
    job = Job()

    def fork_for_a_while() -> None:
        for _ in range(10):
            job.do(0, "fork", 1)
            job.end([1])
            job.do(0, "hold", 25)

    take(job, [0], 1, mib, "shared")
    fork_for_a_while()
    job.do(0, "unmap", 1)
    for kind in ("memfd", "tmpfs"):
        job.do(0, kind, 2, pages(mib))
        job.do(0, "pwrite", 2, 0, pages(mib))
        fork_for_a_while()
        job.do(0, "close", 2)
    job.do(0, "segment", 3, pages(mib))
    job.do(0, "attach", 4, pages(mib), 3)
    job.do(0, "write", 4, 0, pages(mib), 1)
    job.clean_up()
    fork_for_a_while()
    job.do(0, "unmap", 4)
    return job.script * 3600


def workers_spike_together(job: Job, late_ms: int) -> None:
    workers = [1, 2, 3, 4]
    for worker in workers:
        job.do(0, "fork", worker)
    job.do(0, "hold", late_ms)
    take(job, workers, 1, 64)
    job.each(workers, "unmap", 1)
    job.do(0, "hold", QUIET_MS)


def spike_below_an_earlier_mark(job: Job, late_ms: int) -> None:
    take(job, [0], 1, 300)
    job.do(0, "hold", 900)
    job.do(0, "unmap", 1)
    job.do(0, "fork", 1)
    take(job, [1], 2, 256)
    job.do(0, "hold", late_ms)
    take(job, [0], 3, 256)
    job.do(0, "unmap", 3)
    job.do(0, "hold", QUIET_MS)


def ends_with_a_file_mapped(job: Job, late_ms: int) -> None:
    take(job, [0], 1, 64)
    job.do(0, "hold", late_ms)
    job.do(0, "dataset", 2, pages(1024))
    job.do(0, "read", 2, 0, pages(1024))


def brief_program(job: Job, late_ms: int) -> None:
    take(job, [0], 1, 256)
    job.do(0, "hold", late_ms)
    job.do(0, "fork", 1)
    job.do(1, "exec")
    take(job, [1], 2, 128)
    job.end([1])
    job.do(0, "hold", QUIET_MS)


def arenas_freed_lazily(job: Job, late_ms: int) -> None:
    job.do(0, "hold", late_ms)
    for arena in range(1, 5):
        take(job, [0], arena, 128)
        job.do(0, "hold", 200)
        job.do(0, "madv_free", arena, 0, pages(128))
    job.do(0, "hold", QUIET_MS)


LATE_SHAPES = {
    shape.__name__: shape
    for shape in (
        workers_spike_together,
        spike_below_an_earlier_mark,
        ends_with_a_file_mapped,
        brief_program,
        arenas_freed_lazily,
    )
}


def late_shape(name: str, late_seconds: float) -> Job:
    job = Job()
    LATE_SHAPES[name](job, round(late_seconds * 1000))
    job.clean_up()
    return job
