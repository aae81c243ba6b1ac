"""Chooses the GPUs that a `Tracker` counts, from its `gpu_uuids` and `gpu_brand`."""

from collections.abc import Collection, Sequence

from .. import _checks
from .._gpus import Gpu, given_or_all, listed

BRANDS = ("nvidia", "amd")


class GpuChoice:
    def __init__(self, uuids: Collection[str] | None, brand: str | None) -> None:
        self._brand = None if brand is None else _checks.choice("gpu_brand", brand, BRANDS)
        self._uuids: list[str] = []
        self.installed_count = 0  # known only if UUIDs were named
        if uuids is None:
            return
        if isinstance(uuids, (str, bytes)) or not isinstance(uuids, Collection):
            raise TypeError(f"gpu_uuids must be a set of UUIDs, not {type(uuids).__name__}")
        if len(uuids) == 0:
            raise ValueError("gpu_uuids is empty: name a GPU, or give None for all of the job's")
        valid = [gpu["uuid"] for gpu in listed("--gpus=all") if brand in (None, gpu["vendor"])]
        for uuid in uuids:
            if uuid not in valid:
                choices = f"the UUIDs here are {', '.join(valid)}" if valid else "no GPU was found"
                raise ValueError(f"gpu_uuids: there is no GPU {uuid!r}; {choices}")
        self._uuids = sorted(set(uuids))
        self.installed_count = len(valid)

    def options(self, pid: int) -> list[str]:
        """For the recorder."""
        return [f"--gpus={','.join(self._uuids)}"] if self._uuids else given_or_all(pid)

    def devices(self, watched: Sequence[Gpu]) -> list[str]:
        """Those of one brand, so that a processor's own graphics do not halve the percentages."""
        vendors = {gpu["vendor"] for gpu in watched}
        found = None if self._uuids else next((name for name in BRANDS if name in vendors), None)
        return [gpu["device"] for gpu in watched if (self._brand or found) in (None, gpu["vendor"])]
