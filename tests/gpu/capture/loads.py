"""A GPU job that takes orders: one load's name per line in, one line of JSON out per load."""

import json
import os
import select
import sys
import threading
import time

import cupy
import torch

GIB = 1 << 30
SPIN = """extern "C" __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}"""
held = []


def answer(**facts):
    print(json.dumps(facts), flush=True)


def repeat(step, amount):
    """Answers once the load runs, and again, with amount per second, at the next order."""
    step()
    torch.cuda.synchronize()
    answer()
    began, steps = time.perf_counter(), 0
    while not select.select([sys.stdin], [], [], 0)[0]:
        step()
        torch.cuda.synchronize()
        steps += 1
    sys.stdin.readline()
    answer(per_second=steps * amount / (time.perf_counter() - began))


def spin(blocks, threads):
    kernel = cupy.RawKernel(SPIN, "spin")
    repeat(lambda: kernel((blocks,), (threads,), (cupy.int64(100_000_000),)), 1)


def product(dtype):
    matrix = torch.randn(8192, 8192, device="cuda").to(dtype)
    repeat(lambda: [matrix @ matrix for _ in range(4)], 4 * 2 * 8192**3)


def copy(source, target):
    one, other = (
        torch.zeros(GIB // 4, dtype=torch.uint8, device=side, pin_memory=side == "cpu")
        for side in (source, target)
    )
    repeat(lambda: [other.copy_(one, non_blocking=True) for _ in range(8)], 2 * GIB)


def launches():
    cell = torch.zeros(1, device="cuda")
    repeat(lambda: [cell.add_(1) for _ in range(100)], 100)


def hold(gibibytes, **where):
    held.append(torch.ones(gibibytes * GIB, dtype=torch.uint8, **where))
    answer(reserved_bytes=torch.cuda.memory_reserved())


def context_from_thread():
    thread = threading.Thread(target=torch.cuda.mem_get_info)
    thread.start()
    thread.join()
    answer(thread_id=thread.native_id)


def fork():
    child = os.fork()
    if child == 0:
        time.sleep(3)
        os._exit(0)
    answer(child=child)


LOADS = {
    "imported": lambda: answer(pid=os.getpid(), initialized=torch.cuda.is_initialized()),
    "context_from_thread": context_from_thread,
    "hold_2_gib": lambda: hold(2, device="cuda"),
    "hold_5_gib": lambda: hold(5, device="cuda"),
    "pin_1_gib": lambda: hold(1, pin_memory=True),
    "fork": fork,
    "one_block": lambda: spin(1, 32),
    "every_warp": lambda: spin(torch.cuda.get_device_properties(0).multi_processor_count * 2, 1024),
    "product_bf16": lambda: product(torch.bfloat16),
    "product_fp32": lambda: product(torch.float32),
    "product_fp64": lambda: product(torch.float64),
    "copy_on_device": lambda: copy("cuda", "cuda"),
    "copy_to_device": lambda: copy("cpu", "cuda"),
    "copy_to_host": lambda: copy("cuda", "cpu"),
    "launches": launches,
}

if __name__ == "__main__":
    while order := sys.stdin.readline().strip():
        LOADS[order]()
