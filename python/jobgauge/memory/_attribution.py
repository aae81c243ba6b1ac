"""Which of the job's tensors hold the blocks of PyTorch's allocator, and what they are called."""

import contextlib
import gc
import html
import warnings
from collections.abc import Iterator
from typing import Any

from .._native import format_size

Storage = dict[str, Any]

MAX_NAMES = 8

_PAGE = """<!doctype html>
<meta charset="utf-8">
<title>{title}</title>
<style>
body {{ font: 15px system-ui, sans-serif; margin: 2em; color-scheme: light dark }}
td, th {{ padding: .2em .8em; text-align: left }}
meter {{ width: 10em }}
</style>
<h1>{title}</h1>
<table>
<tr><th>Size<th>Share<th>Names<th>Tensors<th>Allocated at
{rows}
</table>
"""


def _instances(objects: list[Any], kind: type) -> Iterator[Any]:
    """`isinstance` would run the code of every lazy module and proxy in the process."""
    return (item for item in objects if issubclass(type(item), kind))


def _names_in_modules(torch: Any, objects: list[Any]) -> Iterator[tuple[str, Any]]:
    modules = [x for x in _instances(objects, torch.nn.Module) if "_modules" in vars(x)]
    inner = {id(child) for module in modules for child in vars(module)["_modules"].values()}
    for module in modules:
        if id(module) not in inner:
            with contextlib.suppress(Exception):
                for name, parameter in module.named_parameters():
                    yield name, parameter
                    yield f"{name}.grad", parameter.grad
                yield from module.named_buffers()


def _names_in_dicts(objects: list[Any]) -> Iterator[tuple[str, Any]]:
    for mapping in _instances(objects, dict):
        yield from (item for item in list(dict.items(mapping)) if type(item[0]) is str)


def _describe(tensor: Any) -> dict[str, Any]:
    return {
        "shape": list(tensor.shape),
        "dtype": str(tensor.dtype),
        "device": str(tensor.device),
        "size_bytes": tensor.numel() * tensor.element_size(),
        "requires_grad": tensor.requires_grad,
        "is_leaf": tensor.is_leaf,
    }


def find_storages(torch: Any, device: str) -> list[Storage]:
    """Those of the live tensors on a device, such as cuda:0."""
    storages: dict[int, Storage] = {}
    homes: dict[int, Storage] = {}  # by the identity of a tensor
    objects = gc.get_objects()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # A gradient has no Python object until it is asked for.
        in_modules = [item for item in _names_in_modules(torch, objects) if item[1] is not None]
        for tensor in (*_instances(objects, torch.Tensor), *(item[1] for item in in_modules)):
            with contextlib.suppress(Exception):  # Sparse and fake tensors have no storage.
                if id(tensor) not in homes and str(tensor.device) == device:
                    address, described = tensor.untyped_storage().data_ptr(), _describe(tensor)
                    empty = {"storage_ptr": hex(address), "storage_ptr_int": address}
                    home = storages.setdefault(address, {**empty, "names": [], "tensors": []})
                    home["tensors"].append(described)
                    homes[id(tensor)] = home
    for names in (in_modules, _names_in_dicts(objects)):
        named = {id(storage) for storage in storages.values() if storage["names"]}
        for name, tensor in names:
            found = homes.get(id(tensor))
            if found and id(found) not in named and name not in found["names"]:
                found["names"] = [*found["names"], name][:MAX_NAMES]
    storages.pop(0, None)  # of empty tensors
    return [{**storage, "tensor_count": len(storage["tensors"])} for storage in storages.values()]


def _origin_of(block: dict[str, Any]) -> str:
    """The innermost frame that is the job's own."""
    frames = block.get("frames") or []
    frame = next(
        (x for x in frames if "/torch/" not in x["filename"]), frames[0] if frames else None
    )
    return f"{frame['filename']}:{frame['line']} in {frame['name']}" if frame else ""


def live_blocks(snapshot: dict[str, Any], index: int, storages: list[Storage]) -> list[Storage]:
    """The blocks in use, largest first, each with the tensors that begin at its address."""
    by_address = {storage["storage_ptr_int"]: storage for storage in storages}
    blocks = []
    for segment in (x for x in snapshot["segments"] if x.get("device", index) == index):
        address = segment["address"]
        for block in segment["blocks"]:
            if block["state"] == "active_allocated":
                storage = by_address.get(address, {})
                blocks.append(
                    {
                        "storage_ptr": hex(address),
                        "storage_ptr_int": address,
                        "size_bytes": block["size"],
                        "segment_address": segment["address"],
                        "stream": segment.get("stream"),
                        "names": storage.get("names", []),
                        "tensors": storage.get("tensors", []),
                        "allocated_at": _origin_of(block),
                    }
                )
            address += block["size"]
    return sorted(blocks, key=lambda block: -block["size_bytes"])


def page(blocks: list[Storage], index: int) -> str:
    total = sum(block["size_bytes"] for block in blocks)
    rows = []
    for block in blocks:
        shapes = dict.fromkeys(f"{x['dtype']} {x['shape']}" for x in block["tensors"])
        texts = ", ".join(block["names"]), ", ".join(shapes), block["allocated_at"]
        share = f'<meter max="{total}" value="{block["size_bytes"]}"></meter>'
        cells = format_size(block["size_bytes"]), share, *map(html.escape, texts)
        rows.append("<tr><td>" + "<td>".join(cells))
    title = f"What held cuda:{index} when memory ran out: {format_size(total)}"
    return _PAGE.format(title=title, rows="\n".join(rows))
