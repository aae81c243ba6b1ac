"""What a script of `play` holds after each step, worked out page by page: the oracle.

A set of pages is an integer with a bit for each. Mappings, segments and files are named by numbers.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

PAGE = 4096
MIB = 1 << 20
HUGE_PAGE = 2 * MIB // PAGE


class Action(NamedTuple):
    process: int
    verb: str
    numbers: tuple[int, ...]

    def __str__(self) -> str:
        return " ".join(map(str, [self.process, self.verb, *self.numbers]))


class Level(NamedTuple):
    needed: int  # bytes that the kernel cannot drop: the definition of the peak
    lazy: int  # more bytes, which were given back with MADV_FREE and are still there
    hugetlb: int  # the part of `needed` that is in the pool of huge pages
    processes: int


@dataclass
class Object:
    """A shared segment or a file in memory."""

    kind: str
    size: int
    has_name: bool = False
    filled: int = 0


@dataclass
class Mapping:
    kind: str
    size: int
    object: int | None = None
    # The private pages, by the write that made them. A fork has the same until either one writes.
    copies: dict[int, int] = field(default_factory=dict)
    lazy: int = 0


@dataclass
class Process:
    parent: int | None
    mappings: dict[int, Mapping] = field(default_factory=dict)
    files: set[int] = field(default_factory=set)


def page_set(first: int, count: int, stride: int = 1) -> int:
    steps = -(-count // stride)
    return ((1 << steps * stride) - 1) // ((1 << stride) - 1) << first


class Model:
    def __init__(self) -> None:
        self.processes = {0: Process(None)}
        self.objects: dict[int, Object] = {}
        self.writes = 0

    def apply(self, action: Action) -> None:
        process = self.processes[action.process]
        words: list[Any] = [action.verb, *action.numbers]
        match words:
            case "fork", child:
                mappings = {name: replace(each) for name, each in process.mappings.items()}
                self.processes[child] = Process(action.process, mappings, set(process.files))
            case "spawn", child:
                self.processes[child] = Process(action.process)
            case ("exec",):
                self.processes[action.process] = Process(process.parent)
            case ("exit",):
                del self.processes[action.process]
                for other in self.processes.values():
                    other.parent = None if other.parent == action.process else other.parent
            case "private" | "thp" | "hugetlb" | "dataset" as kind, name, size:
                process.mappings[name] = Mapping(kind, size)
            case "shared" | "shared_hugetlb" as kind, name, size:
                self.objects[name] = Object(kind, size)
                process.mappings[name] = Mapping(kind, size, name)
            case "segment", name, size:
                self.objects[name] = Object("segment", size, has_name=True)
            case "memfd" | "tmpfs" as kind, name, size:
                self.objects[name] = Object(kind, size, has_name=kind == "tmpfs")
                process.files.add(name)
            case "map" | "attach", name, size, shared:
                process.mappings[name] = Mapping(self.objects[shared].kind, size, shared)
            case "unmap", name:
                del process.mappings[name]
            case "open", name:
                process.files.add(name)
            case "close", name:
                process.files.remove(name)
            case "unlink" | "remove", name:
                self.objects[name].has_name = False
            case "pwrite" | "fallocate", name, first, count:
                self.objects[name].filled |= page_set(first, count)
            case "punch", name, first, count:
                self.objects[name].filled &= ~page_set(first, count)
            case "reap" | "thread" | "thread_and_end" | "hold" | "samples" | "print", *_:
                pass
            case verb, name, *where:
                self.touch(verb, process.mappings[name], page_set(*where))
        self.objects = {name: each for name, each in self.objects.items() if self.is_kept(name)}

    def touch(self, verb: str, mapping: Mapping, pages: int) -> None:
        assert verb in ("read", "write", "write_in_threads", "madv_dontneed", "madv_free"), verb
        if mapping.object is not None:
            # Even a read fills a hole, and a page that leaves the page table stays in the object.
            if verb != "madv_dontneed":
                self.objects[mapping.object].filled |= pages
        elif verb == "madv_free":
            # A page that forks share is needed until the last of them has given it back.
            for own in mapping.copies.values():
                mapping.lazy |= own & pages
        elif verb != "read":  # which gets the page of zeros
            mapping.copies = {write: own & ~pages for write, own in mapping.copies.items()}
            mapping.lazy &= ~pages
            if verb != "madv_dontneed":
                self.writes += 1
                mapping.copies[self.writes] = pages

    def mappings(self) -> list[Mapping]:
        return [each for process in self.processes.values() for each in process.mappings.values()]

    def shares_pages(self, mapping: Mapping) -> bool:
        return any(
            own & other.copies.get(write, 0)
            for other in self.mappings()
            if other is not mapping
            for write, own in mapping.copies.items()
        )

    def is_kept(self, name: int) -> bool:
        return (
            self.objects[name].has_name
            or any(name in process.files for process in self.processes.values())
            or any(mapping.object == name for mapping in self.mappings())
        )

    def level(self) -> Level:
        present: dict[tuple[str, int], int] = defaultdict(int)
        needed: dict[tuple[str, int], int] = defaultdict(int)
        for mapping in self.mappings():
            for write, pages in mapping.copies.items():
                present[mapping.kind, write] |= pages
                needed[mapping.kind, write] |= pages & ~mapping.lazy
        for name, each in self.objects.items():
            present[each.kind, name] = needed[each.kind, name] = each.filled

        def total(sets: dict[tuple[str, int], int], kind: str = "") -> int:
            return PAGE * sum(pages.bit_count() for key, pages in sets.items() if kind in key[0])

        lazy = total(present) - total(needed)
        return Level(total(needed), lazy, total(needed, "hugetlb"), len(self.processes))


class Job:
    """A script, and the level after each of its steps.

    The actions of a step run at once. They must all raise the level or all lower it, and end alike
    in any order. The job's peak is then the level after some step.
    """

    def __init__(self) -> None:
        self.model = Model()
        self.steps: list[tuple[Action, ...]] = []
        self.levels: list[Level] = []

    def together(self, actions: list[Action]) -> None:
        for action in actions:
            self.model.apply(action)
        self.steps.append(tuple(actions))
        self.levels.append(self.model.level())

    def do(self, process: int, verb: str, *numbers: int) -> None:
        self.together([Action(process, verb, numbers)])

    def each(self, processes: list[int], verb: str, *numbers: int) -> None:
        self.together([Action(process, verb, numbers) for process in processes])

    def end(self, processes: list[int]) -> None:
        parents = {self.model.processes[process].parent for process in processes}
        self.each(processes, "exit")
        if waiting := [process for process in self.model.processes if process in parents]:
            self.each(waiting, "reap")

    def clean_up(self) -> None:
        if others := [process for process in self.model.processes if process != 0]:
            self.end(others)
        for name, each in list(self.model.objects.items()):
            if each.has_name:
                self.do(0, "remove" if each.kind == "segment" else "unlink", name)

    @property
    def truth(self) -> int:
        return max((level.needed for level in self.levels), default=0)

    @property
    def script(self) -> str:
        return "".join(";".join(map(str, step)) + "\n" for step in self.steps)

    def __str__(self) -> str:
        lines = zip(self.levels, self.script.splitlines(), strict=True)
        return "\n".join(f"{level.needed / MIB:8.1f} MiB  {line}" for level, line in lines)
