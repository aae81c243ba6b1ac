"""A multiprocessing pool on all cores, counting primes."""

import math
import multiprocessing


def count_primes(start):
    numbers = range(start, start + 20_000)
    return sum(all(n % d for d in range(2, math.isqrt(n) + 1)) for n in numbers)


if __name__ == "__main__":
    with multiprocessing.Pool() as pool:
        print(sum(pool.map(count_primes, range(2, 1_900_000, 20_000))))
