"""Makes a job from a seed: a series of moves, with a hold after each."""

import copy
import random
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from page_model import HUGE_PAGE, MIB, PAGE, Action, Job, Mapping

KINDS = ("lasting", "brief")
LASTING_MS = 200
BRIEF_MS = (0, 0, 0, 0, 0, 0, 2, 10, 30, 80, 300)
MOVES = {"lasting": 14, "brief": 28}
PROCESSES = 8  # as in play.c
NAMES = 256  # as in play_memory.c
# A job has each of these with the chance below, so that there are plain jobs as well as mixed ones.
FEATURES = (
    *("thp", "hugetlb", "shared", "shared_hugetlb", "segment", "memfd", "tmpfs", "fallocate"),
    *("punch", "madv_free", "madv_dontneed", "stride", "exec", "spawn", "thread", "orphan"),
)
FEATURE_CHANCE = 0.55
# Where the machine has no pool of huge pages.
NO_POOL = ("hugetlb", "shared_hugetlb")

Item = TypeVar("Item")


class ImpossibleMoveError(Exception):
    pass


class Generator:
    def __init__(self, seed: int, kind: str, most_mib: int, without: Collection[str]) -> None:
        self.random = random.Random(f"{kind} {seed}")
        self.job = Job()
        self.kind = kind
        self.most_pages = most_mib * MIB // PAGE
        self.last_name = 0
        self.lacks = {name for name in FEATURES if not self.chance(FEATURE_CHANCE)} | {*without}

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def pick(self, items: Sequence[Item]) -> Item:
        allowed = [item for item in items if not (isinstance(item, str) and item in self.lacks)]
        if not allowed:
            raise ImpossibleMoveError
        return self.random.choice(allowed)

    def some(self, processes: list[int]) -> list[int]:
        """One process, or several that are to act at once."""
        if not processes:
            raise ImpossibleMoveError
        count = self.random.randint(1, len(processes)) if self.chance(0.6) else 1
        return sorted(self.random.sample(processes, count))

    def new_name(self) -> int:
        self.last_name += 1
        assert self.last_name < NAMES
        return self.last_name

    def new_size(self, sharers: int = 1) -> int:
        """In whole huge pages, since the kernel keeps all of one that is partly in use."""
        pages = self.most_pages * self.random.uniform(0.05, 0.35) / sharers**0.7
        return max(round(pages / HUGE_PAGE), 1) * HUGE_PAGE

    def part_of(self, size: int) -> tuple[int, int]:
        if self.chance(0.5):
            return 0, size
        count = self.random.randint(1, size // HUGE_PAGE)
        return self.random.randint(0, size // HUGE_PAGE - count) * HUGE_PAGE, count * HUGE_PAGE

    def everyone(self) -> list[int]:
        return sorted(self.job.model.processes)

    def some_mapping(self, *kinds: str) -> tuple[list[int], int, Mapping]:
        found = [
            (process, name, mapping)
            for process in self.everyone()
            for name, mapping in self.job.model.processes[process].mappings.items()
            if not kinds or mapping.kind in kinds
        ]
        _, name, mapping = self.pick(found)
        return self.some([each[0] for each in found if each[1] == name]), name, mapping

    def some_file(self) -> tuple[list[int], int, int]:
        processes = self.job.model.processes
        name = self.pick(sorted({name for each in processes.values() for name in each.files}))
        holders = [process for process in self.everyone() if name in processes[process].files]
        return self.some(holders), name, self.job.model.objects[name].size

    def some_named(self) -> tuple[int, str, int]:
        objects = self.job.model.objects.items()
        return self.pick([(name, each.kind, each.size) for name, each in objects if each.has_name])

    def write(self, processes: list[int], name: int) -> None:
        actions = []
        for process in processes:
            mapping = self.job.model.processes[process].mappings[name]
            first, count = self.part_of(mapping.size)
            way = self.pick(["plain", "plain", "plain", "stride", "thread"])
            has_huge_pages = mapping.kind in ("thp", *NO_POOL)
            stride = self.pick([2, 3, 4, 7, 16]) if way == "stride" and not has_huge_pages else 1
            if way == "thread":
                actions.append(Action(process, "write_in_threads", (name, first, count)))
            else:
                actions.append(Action(process, "write", (name, first, count, stride)))
        self.job.together(actions)

    def start(self, parent: int, verb: str) -> int:
        child = self.pick([number for number in range(PROCESSES) if number not in self.everyone()])
        self.job.do(parent, verb, child)
        return child

    def take(self, processes: list[int]) -> int:
        name, kind = self.new_name(), self.pick(["private", "private", "thp", "hugetlb"])
        self.job.each(processes, kind, name, self.new_size(len(processes)))
        self.write(processes, name)
        return name

    def allocate(self) -> None:
        self.take(self.some(self.everyone()))

    def rewrite(self) -> None:
        self.write(*self.some_mapping()[:2])

    def read(self) -> None:
        # A read of a private hugetlb page takes one from the pool.
        kinds = ("private", "thp", "shared", "shared_hugetlb", "segment", "memfd", "tmpfs")
        processes, name, mapping = self.some_mapping(*kinds)
        self.job.each(processes, "read", name, *self.part_of(mapping.size))

    def free(self) -> None:
        processes, name, _ = self.some_mapping()
        self.job.each(processes, "unmap", name)

    def advise(self) -> None:
        verb = self.pick(["madv_free", "madv_dontneed"])
        shared = ("shared", "memfd", "tmpfs") if verb == "madv_dontneed" else ()
        processes, name, mapping = self.some_mapping("private", "thp", *shared)
        # MADV_FREE passes over a huge page that forks share, and `thp` may get small ones.
        if verb == "madv_free" and mapping.kind == "thp":
            model = self.job.model
            if any(model.shares_pages(model.processes[each].mappings[name]) for each in processes):
                raise ImpossibleMoveError
        self.job.each(processes, verb, name, *self.part_of(mapping.size))

    def fork(self) -> None:
        parent, verb = self.pick(self.everyone()), self.pick(["fork", "fork", "fork", "spawn"])
        for _ in range(self.pick([1, 1, 2, 3, 4])):
            self.start(parent, verb)

    def replace_program(self) -> None:
        self.job.do(self.pick(self.everyone()), self.pick(["exec"]))

    def end(self) -> None:
        parents = {process.parent for process in self.job.model.processes.values()}
        spared = {0} | (parents if "orphan" in self.lacks else set())
        self.job.end(self.some([process for process in self.everyone() if process not in spared]))

    def go_on_in_thread(self) -> None:
        verb = self.pick(["thread"]) + self.pick(["", "_and_end"])
        self.job.do(self.pick(self.everyone()), verb)

    def share(self) -> None:
        kind = self.pick(["shared", "shared_hugetlb", "segment", "memfd", "tmpfs"])
        process, name, size = self.pick(self.everyone()), self.new_name(), self.new_size()
        self.job.do(process, kind, name, size)
        if kind in ("memfd", "tmpfs") and self.chance(0.6):
            self.job.do(process, self.pick(["pwrite", "fallocate"]), name, *self.part_of(size))
            return
        mapping = name
        if kind in ("segment", "memfd", "tmpfs"):
            mapping = self.new_name()
            self.job.do(process, "attach" if kind == "segment" else "map", mapping, size, name)
        # As most programs do, so that nothing is left behind.
        if kind in ("segment", "tmpfs") and self.chance(0.4):
            self.job.do(process, "remove" if kind == "segment" else "unlink", name)
        if kind in ("memfd", "tmpfs") and self.chance(0.4):
            self.job.do(process, "close", name)
        self.write([process], mapping)

    def change_file(self) -> None:
        processes, name, size = self.some_file()
        verb = self.pick(["pwrite", "fallocate", "punch"])
        self.job.each(processes, verb, name, *self.part_of(size))

    def map_file(self) -> None:
        processes, name, size = self.some_file()
        mapping = self.new_name()
        self.job.each(processes, "map", mapping, size, name)
        self.write(processes, mapping)

    def close(self) -> None:
        processes, name, _ = self.some_file()
        self.job.each(processes, "close", name)

    def open_by_name(self) -> None:
        name, kind, size = self.some_named()
        processes = self.job.model.processes
        chosen = self.some([each for each in self.everyone() if name not in processes[each].files])
        mapping = self.new_name()
        if kind == "tmpfs":
            self.job.each(chosen, "open", name)
        self.job.each(chosen, "attach" if kind == "segment" else "map", mapping, size, name)
        self.job.each(chosen, "read", mapping, *self.part_of(size))

    def unlink(self) -> None:
        name, kind, _ = self.some_named()
        self.job.do(self.pick(self.everyone()), "remove" if kind == "segment" else "unlink", name)

    def spike(self) -> None:
        processes = self.some(self.everyone())
        self.job.each(processes, "unmap", self.take(processes))

    def brief_children(self) -> None:
        parent, verb = self.pick(self.everyone()), self.pick(["fork", "spawn"])
        children = [self.start(parent, verb) for _ in range(self.pick([1, 1, 2, 4]))]
        self.take(children)
        self.job.end(children)

    def top_the_peak(self) -> None:
        """Only the peak is judged, so this brings out an error in the state that was reached."""
        missing = self.job.truth * 1.1 - self.job.levels[-1].needed
        process, name = self.pick(self.everyone()), self.new_name()
        size = (int(missing) // PAGE // HUGE_PAGE + 1) * HUGE_PAGE
        self.job.do(process, "private", name, size)
        self.job.do(process, "write", name, 0, size, 1)

    def attempt(self, move: Callable[[], None]) -> bool:
        model, count, name = copy.deepcopy(self.job.model), len(self.job.steps), self.last_name
        try:
            move()
            added = self.job.levels[count:]
            if all(level.needed + level.lazy <= self.most_pages * PAGE for level in added):
                return True
        except ImpossibleMoveError:
            pass
        self.job.model, self.last_name = model, name
        del self.job.steps[count:], self.job.levels[count:]
        return False

    def random_move(self) -> None:
        weights = {
            **{self.allocate: 4, self.rewrite: 5, self.read: 1, self.free: 3, self.advise: 3},
            **{self.fork: 4, self.replace_program: 1, self.end: 2, self.go_on_in_thread: 1},
            **{self.share: 4, self.change_file: 2, self.map_file: 2, self.close: 3},
            **{self.open_by_name: 2, self.unlink: 1},
            **({self.spike: 4, self.brief_children: 3} if self.kind == "brief" else {}),
        }
        self.random.choices(list(weights), list(weights.values()))[0]()


def generate(
    seed: int,
    kind: str,
    *,
    most_mib: int = 640,
    without: Collection[str] = NO_POOL,
    late_seconds: float = 0,
    after_move: Sequence[tuple[str, int]] | None = None,
) -> Job:
    """`after_move` replaces the hold after each move with other actions of process 0."""
    generator = Generator(seed, kind, most_mib, without)
    job = generator.job

    def hold() -> None:
        milliseconds = LASTING_MS if kind == "lasting" else generator.pick(BRIEF_MS)
        for verb, number in [("hold", milliseconds)] if after_move is None else after_move:
            job.do(0, verb, number)

    if late_seconds:
        job.do(0, "hold", round(late_seconds * 1000))
    generator.allocate()
    hold()
    for _ in range(MOVES[kind] - 1):
        while not generator.attempt(generator.random_move):
            pass
        hold()
    if generator.chance(0.6) and generator.attempt(generator.top_the_peak):
        hold()
    job.clean_up()
    return job
