"""Known loads for a real NVIDIA GPU, which need nothing but its driver.

    cuda_load.py hold GIB SECONDS | pair GIB SECONDS | one_block 0 SECONDS | product 0 SECONDS

Each prints its pid once it is under way. `pair` holds GIB and has a child hold one more.
"""

import ctypes as c
import os
import subprocess
import sys
import time

SIDE = 4096
KERNELS = b"""
.version 6.0
.target sm_50
.address_size 64

.visible .entry spin() {
    .reg .pred %more;
    .reg .u64 %until, %now;
    mov.u64 %until, %clock64;
    add.u64 %until, %until, 100000000;
again:
    mov.u64 %now, %clock64;
    setp.lt.u64 %more, %now, %until;
    @%more bra again;
    ret;
}

// Each thread makes one cell of the square of a matrix with 4096 rows, and stores it after it.
.visible .entry square(.param .u64 matrix) {
    .reg .pred %more;
    .reg .u32 %row, %column, %block, %left;
    .reg .u64 %base, %across, %down, %cell;
    .reg .f32 %a, %b, %sum;
    ld.param.u64 %base, [matrix];
    mov.u32 %row, %ctaid.y;
    mov.u32 %block, %ctaid.x;
    mov.u32 %column, %tid.x;
    mad.lo.u32 %column, %block, 256, %column;
    mad.wide.u32 %across, %row, 16384, %base;
    mad.wide.u32 %down, %column, 4, %base;
    mad.wide.u32 %cell, %column, 4, %across;
    mov.f32 %sum, 0f00000000;
    mov.u32 %left, 4096;
next:
    ld.global.f32 %a, [%across];
    ld.global.f32 %b, [%down];
    fma.rn.f32 %sum, %a, %b, %sum;
    add.u64 %across, %across, 4;
    add.u64 %down, %down, 16384;
    sub.u32 %left, %left, 1;
    setp.ne.u32 %more, %left, 0;
    @%more bra next;
    st.global.f32 [%cell+67108864], %sum;
    ret;
}
"""

cuda = c.CDLL("libcuda.so.1")


def call(name, *arguments):
    if code := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} failed with CUDA error {code}")


def made_by(name, *arguments):
    handle = c.c_void_p()
    call(name, c.byref(handle), *arguments)
    return handle


def main(load, gibibytes, seconds):
    call("cuInit", 0)
    call("cuCtxSetCurrent", made_by("cuDevicePrimaryCtxRetain", 0))
    memory = made_by("cuMemAlloc_v2", c.c_size_t(gibibytes << 30 or 2 * 4 * SIDE * SIDE))
    if load == "pair":
        print(os.getpid(), flush=True)
        subprocess.run(
            [sys.executable, __file__, "hold", str(gibibytes + 1), str(seconds)], check=True
        )
        return
    module = made_by("cuModuleLoadData", KERNELS)
    name, grid, threads = (
        (b"square", (SIDE // 256, SIDE), 256) if load == "product" else (b"spin", (1, 1), 32)
    )
    kernel = made_by("cuModuleGetFunction", module, name)
    parameters = (c.c_void_p * 1)(c.addressof(memory)) if load == "product" else None
    print(os.getpid(), flush=True)
    end = time.monotonic() + seconds
    time.sleep(seconds if load == "hold" else 0)
    while time.monotonic() < end:
        call("cuLaunchKernel", kernel, *grid, 1, threads, 1, 1, 0, None, parameters, None)
        call("cuCtxSynchronize")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
