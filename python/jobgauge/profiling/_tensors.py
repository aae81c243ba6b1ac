"""Finds what keeps PyTorch's tensors. The line that makes a tensor is rarely the one to change."""

import contextlib
import dataclasses
import functools
import heapq
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ._lines import Line
from ._reach import DICTS, SEQUENCES, Found, held_by, last_entries, reachable
from ._stepping import Stack, stepping
from ._verdict import Verdict, quote
from ._watch import Watch

# How far inside an entry a tensor is looked for: a list of dicts of tuples, say.
_DEPTH, _WIDTH = 3, 100
# Each is looked at after each line. Those nearest to the function come first.
_MAX_WATCHED = 200
# One call is stepped through for each so many that were measured. Two show a chain.
_CALLS_PER_STEPPED, _MIN_STEPPED = 50, 2
# What a tensor or a graph's node takes at least, without its data.
_LEAST_BYTES = 300
# A Python leak of so many bytes a call comes before tensors that take less.
_LARGE_PYTHON_LEAK = 2048

_CHAIN = (
    "That tensor holds the graphs of all earlier calls: "
    "add up loss.item(), and carry a state over as state.detach()."
)
_GRAPHS = "They hold their graphs: keep loss.item(), or compute them under torch.no_grad()."
_GROWING = "That tensor grows with each call: keep a running sum, or only its last rows."
_TENSORS = "They have no graphs: keep numbers from .item(), or only the last few tensors."


class Keeper(NamedTuple):
    stack: Stack
    advice: str
    amount: Callable[[], int]  # entries or nodes now
    before: int  # and before the call that was stepped through

    def has_grown(self, calls: int) -> bool:
        """Whether it gained something for each of so many calls, that one included."""
        return self.amount() - self.before >= calls


def _tensor_type() -> type | None:
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    return tensor if isinstance(tensor, type) else None


def _node_of(tensor: Any) -> Any:
    try:
        return getattr(tensor, "grad_fn", None)
    except RuntimeError:  # as for a view from no_grad() of a weight that has changed since
        return None


def _newest_tensors(container: Any, tensor: type) -> list[Any]:
    tensors, level = [], last_entries(container, 1)
    for _ in range(_DEPTH + 1):
        tensors += [one for one in level if issubclass(type(one), tensor)]
        records = (one for one in level if not callable(one) and not issubclass(type(one), tensor))
        level = [part for one in records for part in held_by(one)][:_WIDTH]
    return tensors


def _nodes_behind(nodes: Iterable[Any], stop_at: Collection[Any] = ()) -> set[Any]:
    waiting, found = list(nodes), set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in found:
            found.add(node)
            if node not in stop_at:
                waiting += [earlier for earlier, _ in node.next_functions]
    return found


def _with_graphs(everything: Iterable[Found], tensor: type) -> list[tuple[Found, Any]]:
    tensors = (one for one in everything if issubclass(type(one.thing), tensor))
    return [(one, node) for one in tensors if (node := _node_of(one.thing)) is not None]


def _largest(everything: Iterable[Found], tensor: type) -> list[Found]:
    """Of the plain tensors: not those with graphs, nor parameters."""
    plain = (one for one in everything if type(one.thing) is tensor and not _node_of(one.thing))
    return heapq.nlargest(_MAX_WATCHED, plain, key=lambda one: one.thing.numel())


class _Suspects:
    """The containers of tensors and the tensors with graphs, and the line that changes each."""

    def __init__(self, roots: Sequence[object], tensor: type, is_after_leak: bool) -> None:
        self._roots, self._tensor = roots, tensor
        everything = list(reachable(roots))
        self._containers = [
            one
            for one, _ in everything
            if type(one) in (*SEQUENCES, *DICTS)
            and getattr(one, "maxlen", None) is None
            and _newest_tensors(one, tensor)
        ]
        self._lengths = [len(one) for one in self._containers]
        self._first_lengths = self._lengths.copy()
        with_graphs = _with_graphs(everything, tensor)
        self._unchanged = with_graphs[:_MAX_WATCHED]
        self._places: dict[int, int] = {}
        for found in _largest(everything, tensor) if is_after_leak else ():
            if found.holder and id(found.thing) in (ids := [*map(id, held_by(found.holder.thing))]):
                self._places[id(found)] = ids.index(id(found.thing))
                self._unchanged.append((found, None))
        self._old_nodes = {node for _, node in with_graphs}
        self._nodes_before = len(_nodes_behind(self._old_nodes))
        self._lengthened: dict[int, Stack] = {}
        self._replaced: list[tuple[Found, Any, Stack]] = []

    def __bool__(self) -> bool:
        return bool(self._containers or self._unchanged)

    def after_line(self, stack: Stack) -> None:
        if (lengths := list(map(len, self._containers))) != self._lengths:
            for index, (before, now) in enumerate(zip(self._lengths, lengths, strict=True)):
                if now > before:
                    self._lengthened[index] = stack
            self._lengths = lengths
        held: dict[int, set[int]] = {}

        def is_held(holder: object, thing: object) -> bool:
            if id(holder) not in held:
                held[id(holder)] = set(map(id, held_by(holder)))
            return id(thing) in held[id(holder)]

        watched, self._unchanged = self._unchanged, []
        for found, node in watched:
            if _node_of(found.thing) is node and all(is_held(*link) for link in found.links()):
                self._unchanged.append((found, node))
            else:
                self._replaced.append((found, node, stack))

    def chains(self) -> Iterator[Keeper]:
        """A variable is one if the graph of its new tensor leads to that of its old one."""
        if not self._replaced:
            return
        roots, tensor = self._roots, self._tensor

        def ends() -> set[Any]:
            return {node for _, node in _with_graphs(reachable(roots), tensor)}

        def length(node: Any) -> int:
            """A graph that spans only two calls, as for a difference, lets go of the old node."""
            nodes = _nodes_behind(ends())
            return len(nodes) if node in nodes else 0

        linked = _nodes_behind(ends() - self._old_nodes, stop_at=self._old_nodes)
        for _, node, stack in self._replaced:
            if node in linked:
                yield Keeper(stack, _CHAIN, functools.partial(length, node), self._nodes_before)

    def growing(self) -> Iterator[Keeper]:
        """Tensors that have given way to a longer one, as with `torch.cat`."""
        for found, _, stack in self._replaced:
            if (place := self._places.get(id(found))) is not None and found.holder:
                now = held_by(found.holder.thing)[place : place + 1]
                if now and issubclass(type(now[0]), self._tensor):
                    yield Keeper(stack, _GROWING, now[0].numel, found.thing.numel())

    def containers(self) -> Iterator[Keeper]:
        """Those with graphs first, and then the largest."""
        ranked = []
        for index, stack in self._lengthened.items():
            container = self._containers[index]
            if tensors := _newest_tensors(container, self._tensor):
                has_graphs = any(_node_of(one) is not None for one in tensors)
                advice, before = _GRAPHS if has_graphs else _TENSORS, self._first_lengths[index]
                rank = has_graphs, sum(one.numel() for one in tensors)
                ranked.append((rank, Keeper(stack, advice, container.__len__, before)))
        return (keeper for _, keeper in sorted(ranked, key=lambda pair: pair[0], reverse=True))


@contextlib.contextmanager
def finding_keepers(
    roots: Sequence[object], keepers: list[Keeper], *, is_after_leak: bool = False
) -> Iterator[bool]:
    """Steps through the block, and then adds to `keepers`. Gives whether anything is suspect."""
    tensor = _tensor_type()
    if tensor is None or not (suspects := _Suspects(roots, tensor, is_after_leak)):
        yield False
        return
    with stepping(suspects.after_line):
        yield True
    keepers += [*suspects.chains(), *suspects.containers(), *suspects.growing()]


def step_through(
    call: Callable[[], object], roots: Sequence[object], verdict: Verdict
) -> list[Keeper]:
    """After a check. It takes a few more calls, since not each may keep a tensor."""
    keepers: list[Keeper] = []
    times = max(verdict.calls // _CALLS_PER_STEPPED, _MIN_STEPPED)
    with finding_keepers(roots, keepers, is_after_leak=bool(verdict.leaks)) as is_suspect:
        for _ in range(times if is_suspect else 0):
            call()
    return [one for one in keepers if one.has_grown(1) and one.amount() >= times]


def explain(verdict: Verdict, keepers: Sequence[Keeper], watch: Watch) -> Verdict:
    """Adds the lines that keep tensors. In a short check, they also decide that there is a leak."""
    is_unseen = not verdict.leaks and watch.is_too_short_for_tensors()
    if is_unseen and (most := max((one.amount() for one in keepers), default=0)) >= watch.calls:
        verdict = watch.verdict_on_piling_tensors(_LEAST_BYTES * most / watch.calls)
    if verdict.kind not in ("python", "native", "gpu") or not keepers:
        return verdict
    by_line: dict[Line, Keeper] = {}
    for keeper in keepers:
        by_line.setdefault(keeper.stack[-1], keeper)
    notes = []
    for line, keeper in by_line.items():
        notes.append(f"  Keeps {'graphs' if keeper.advice is _CHAIN else 'tensors'}: {quote(line)}")
        notes += [f"    called from {quote(caller)}" for caller in keeper.stack[-2:-1]]
        notes.append(f"  {keeper.advice}")
    places = [f"{path}:{number}" for path, number in by_line]
    headline, *allocations, caveat = verdict.explanation.split("\n")
    if verdict.kind == "python" and (verdict.bytes_per_call or 0) >= _LARGE_PYTHON_LEAK:
        text, where = [*allocations, *notes], [*verdict.where, *places]
    else:
        title = ["  The memory that stays was allocated at:"] if verdict.where else []
        text, where = [*notes, *title, *allocations], [*places, *verdict.where]
    return dataclasses.replace(
        verdict, explanation="\n".join([headline, *text, caveat]), where=list(dict.fromkeys(where))
    )
