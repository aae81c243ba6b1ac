"""Two functions whose memory grows at first. `check_leaks` tells the cache from the leak."""

import functools
import itertools

from jobgauge.profiling import check_leaks

numbers = itertools.count()
history: list[bytes] = []


@functools.lru_cache(maxsize=128)
def read_tile(number: int) -> bytes:
    return bytes([number % 256]) * 65536


def render() -> int:
    return len(read_tile(next(numbers)))


def render_and_remember() -> int:
    tile = read_tile(next(numbers))
    history.append(tile[:4096])
    return len(tile)


if __name__ == "__main__":
    print(check_leaks(render))
    print(check_leaks(render_and_remember))
