"""Finds what keeps PyTorch's tensors. The line that makes a tensor is rarely the one to change."""

import dataclasses
import gc
import sys
from collections import deque
from collections.abc import Callable
from types import FrameType
from typing import Any

from ._lines import Line, is_in_library
from ._verdict import Verdict, quote

_CONTAINERS = (list, dict, deque)
# How far inside an entry a tensor is looked for: a list of dicts of tuples, say.
_DEPTH = 3
_DETACH = "keep loss.item() or loss.detach(), or compute it under torch.no_grad()."


def _ends_in_tensor(container: Any, tensor: type) -> bool:
    level = [next(reversed(container.values() if type(container) is dict else container))]
    for _ in range(_DEPTH):
        if any(issubclass(type(one), tensor) for one in level):
            return True
        level = gc.get_referents(
            *(one for one in level if issubclass(type(one), (*_CONTAINERS, tuple)))
        )
    return False


def _count_graph_nodes(tensor: type) -> int:
    gc.collect()
    tensors = [one for one in gc.get_objects() if issubclass(type(one), tensor)]
    waiting, nodes = [getattr(one, "grad_fn", None) for one in tensors], set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in nodes:
            nodes.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return len(nodes)


def _lines_that_grow(call: Callable[[], object], containers: list[Any]) -> dict[int, Line]:
    """Steps through a call. For each container that it lengthens, by index: the user's line."""
    lengths = [len(one) for one in containers]
    lines: dict[int, Line] = {}
    running: list[Line] = []

    def step(frame: FrameType, event: str, _: object) -> Any:
        here = frame.f_code.co_filename, frame.f_lineno
        if is_in_library(here) or frame.f_globals.get("__package__") == __package__:
            return None
        for index, container in enumerate(containers):
            if len(container) > lengths[index] and running:
                lines[index] = running[-1]
            lengths[index] = len(container)
        if event == "call":
            running.append(here)
        elif event == "return":
            running.pop()
        else:
            running[-1] = here
        return step

    earlier = sys.gettrace()
    sys.settrace(step)
    try:
        call()
    finally:
        sys.settrace(earlier)
    return lines


def explain(verdict: Verdict, call: Callable[[], object]) -> Verdict:
    """Adds the lines that keep tensors, and whether their graphs stay, from one more call."""
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    if verdict.kind not in ("native", "gpu") or not isinstance(tensor, type):
        return verdict
    containers = [
        one
        for one in gc.get_objects()
        if type(one) in _CONTAINERS
        and len(one) > verdict.calls // 2
        and _ends_in_tensor(one, tensor)
    ]
    nodes = _count_graph_nodes(tensor)
    lines = list(dict.fromkeys(_lines_that_grow(call, containers).values()))
    notes = [f"  Keeps tensors: {quote(line)}" for line in lines]
    if _count_graph_nodes(tensor) > nodes:
        cause = "They hold their graphs" if lines else "Graphs pile up, as with `total += loss`"
        notes.append(f"  {cause}: {_DETACH}")
    headline, *rest = verdict.explanation.split("\n")
    if notes and verdict.where:
        notes.append("  The memory that stays was allocated at:")
    where = dict.fromkeys([*(f"{path}:{number}" for path, number in lines), *verdict.where])
    return dataclasses.replace(
        verdict, explanation="\n".join([headline, *notes, *rest]), where=list(where)
    )
