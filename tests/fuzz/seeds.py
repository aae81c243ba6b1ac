"""The inputs that each target starts from, made by the real thing where it can be."""

import functools
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import stack_seeds

import scenes
import spec
from collecting import PEAK, record
from harness import HOG, JOBGAUGE, MARKER, ROOT, SHAPE
from listing import OVERVIEW
from replay import KEPT, without_this_machine
from scenarios import install, load_on_h200, say

MARK = f"{JOBGAUGE} mark"
SHELL_MARKS = "; ".join(
    f"{MARK} {words}" for words in ("begin a", "begin '<probe>'", "gauge b 0.5", "end", "end a")
)
PYTHON_JOB = """
import jobgauge
with jobgauge.phase("load", shard=7):
    jobgauge.gauge("loss", 0.25)
    raise MemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
"""
PYTHON = {"PYTHONPATH": str(ROOT / "build/python")}
IS_EXPLORING = bool(os.environ.get("SECONDS_EACH"))


def kept(make):
    """For seeds that differ from run to run. They are made anew only by a run that explores."""
    folder = ROOT / "tests/fuzz/kept" / make.__name__

    @functools.wraps(make)
    def seeds() -> list[bytes]:
        if not IS_EXPLORING:
            return [path.read_bytes() for path in sorted(folder.iterdir())]
        made = list(make())
        if os.environ.get("RECORD"):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            for number, seed in enumerate(made):
                (folder / str(number)).write_bytes(seed)
        return made

    return seeds


def step(line: str, body: bytes | str = b"") -> bytes:
    return f"\n@@ {line}\n".encode() + (body.encode() if isinstance(body, str) else body)


def units() -> list[bytes]:
    texts = ["16G", "1.5 TiB", "512mi", "2e3", "250ms", "1h 30m", "2-12:00:00", "30:00", "SIGUSR1"]
    texts += ["memory-warning=70%", "memory-jump=1G", "gpu-idle=off", "time-limit=signal:USR1"]
    texts += ["env\0A_TOKEN=a b\0--api-key\0x\0", "curl -u me:pw db://me:pw@h?sig=a&b=1"]
    texts += [
        "{'token': 'a', \\\"secret\\\": f('b')}",
        "password\x1fj12\x1fa\x1fswandb login x\x1f",
    ]
    return [text.encode() for text in [*texts, "thrashing=exec:echo", "gpu-idle=stop", "-1.5e3"]]


def process_files(real: int, pid: int, parent: int) -> bytes:
    """Those of a real process, under the ids of the made-up machine."""
    texts = {x: Path(f"/proc/{real}/{x}").read_text() for x in ("stat", "statm", "status", "io")}
    texts["stat"] = re.sub(r"\) (.) \d+", rf") \1 {parent}", texts["stat"])
    texts["status"] = "".join(re.findall(r"(?m)^(?:Name|Vm|Rss).*\n", texts["status"]))
    return b"".join(step(f"file /{pid}/{name}", text) for name, text in texts.items())


@kept
def process_tree() -> Iterator[bytes]:
    def first_lines(name: str, count: int) -> bytes:
        text = re.sub(r"/\S*/", "/usr/bin/", Path("/proc", name).read_text())
        lines = text.splitlines(keepends=True)
        return step(f"file /{name.removeprefix('self/')}", "".join(lines[:count]))

    script = first_lines("meminfo", 24) + step(
        "file /proc/stat", Path("/proc/stat").read_text()[:300]
    )
    script += first_lines("self/maps", 8) + step("file /vmstat", "oom_kill 0\n")
    script += step("file /pagemap", struct.pack("<2Q", 1 << 63, 5 << 61) * 32)
    script += step("file /ns_last_pid", "100\n") + step("file /self/io")
    yield (script := script + process_files(os.getpid(), 100, 99) + step("tick 0"))
    script += step("file /maps", "1000-20000 rw-s 00000000 00:01 7 /dev/shm/a\n" * 2)
    script += step("file /ns_last_pid", "102\n")
    for pid, flags in ((101, 64), (102, 0)):
        script += step(f"file /{pid}/stat", f"{pid} (a) R 100 1 1 0 -1 {flags}" + " 90000" * 43)
    script += step("file /status", "\nVmHWM: 900000\nRssAnon: 500000\nRssShmem: 40000\n")
    script += step("tick 100000") + step("tick 2000000") + step("file /101/stat")
    yield script + step("file /vmstat", "oom_kill 1\n") + step("tick 10000")


def cgroups() -> Iterator[bytes]:
    pressure = "some avg10=0.00 total=10\nfull avg10=0.00 total=5\n"
    v2 = {
        "mountinfo": "30 20 0:26 / /sys/fs/c\\040group rw shared:4 - cgroup2 cgroup2 rw\n",
        "/cgroup": "0::/system.slice/slurmstepd.scope/job_42/step_0/user\n",
        "job_42/memory.max": "1073741824\n",
        "memory.max": "max\n",
        "memory.high": "max\n",
        "memory.swap.max": "0\n",
        "memory.current": "1000000000\n",
        "memory.stat": "anon 900000000\nfile 10\nkernel 4096\nshmem 0\nworkingset_refault_file 9\n",
        "memory.events": "oom 0\noom_kill 0\n",
        "cpu.max": "150000 100000\n",
        "cpu.stat": "usage_usec 5\nnr_periods 4\nnr_throttled 3\nthrottled_usec 2\n",
        "cpuset.cpus.effective": "0-3,8\n",
        ".pressure": pressure,
    }
    v1 = {
        "mountinfo": "31 20 0:27 /docker /cg rw - cgroup cgroup rw,memory,cpu,cpuacct,cpuset\n",
        "/cgroup": "4:memory,cpu,cpuacct,cpuset:/docker/kubepods/torque/12.a\n0::/\n",
        "limit_in_bytes": "1073741824\n",
        "usage_in_bytes": "1000000000\n",
        "memory.stat": "total_rss 9000\ntotal_cache 9\nhierarchical_memory_limit 1000000\n",
        "oom_control": "oom_kill 0\n",
        "cfs_quota_us": "50000\n",
        "cfs_period_us": "100000\n",
        "cpuacct.usage": "5000\n",
        "cpu.stat": "nr_periods 4\nnr_throttled 3\nthrottled_time 2\n",
    }
    for files in (v2, v1):
        script = b"".join(step(f"file {name}", text) for name, text in files.items())
        later = re.sub(rb"(oom_kill|nr_\w+|anon) ", rb"\1 1", script)
        yield script + step("tick 0") + step("tick 5000000") + later + step("tick 5000000")


def kernel() -> list[bytes]:
    slurm = "SLURM_JOB_ID=42 SLURM_NODEID=1 SLURM_JOB_CPUS_PER_NODE=72(x2),36 SLURM_PROCID=0"
    environments = [
        f"{slurm} SLURM_MEM_PER_CPU=2048 SLURM_STEP_TASKS_PER_NODE=2,1 SLURM_NTASKS=3",
        f"{slurm} SLURM_ARRAY_JOB_ID=4 SLURM_ARRAY_TASK_ID=2 SLURM_MEM_PER_GPU=1G"
        " SLURM_GPUS_ON_NODE=2",
        f"{slurm} SLURM_JOB_START_TIME=1699999000 SLURM_JOB_END_TIME=1700000100",
        "PBS_JOBID=1.a NCPUS=4 PBS_WALLTIME=60 RANK=1 WORLD_SIZE=2 LOCAL_RANK=1 MASTER_PORT=1",
        "LSB_JOBID=1 LSB_DJOB_NUMPROC=2 OMPI_COMM_WORLD_RANK=0 JOBGAUGE_JOB_ID=a",
        "JOB_ID=1 NSLOTS=2 TORCHELASTIC_RUN_ID=a PMI_RANK=0",
    ]
    rest = step("file squeue", "1699999000 1700000100\n") + step("tick 0") + step("tick 90000000")
    fdinfo = (
        "drm-driver:\tamdgpu\ndrm-client-id:\t7\ndrm-pdev:\t0000:03:00.0\ndrm-engine-gfx:\t5 ns\n"
        "drm-memory-vram:\t9 KiB\ndrm-resident-gtt:\t2 MiB\ndrm-total-local0:\t1\n"
        "drm-cycles-rcs:\t1\ndrm-total-cycles-rcs:\t2\ndrm-engine-capacity-vcs:\t2\n"
    )
    return [
        *process_tree(),
        *cgroups(),
        *(step("file /environ", words.replace(" ", "\0")) + rest for words in environments),
        step("fdinfo -", fdinfo),
    ]


def overheard(*command: str) -> bytes:
    """What a real job tells a recorder, and what it leaves in its region."""
    address_bytes, region_bytes = 40, 960 << 10
    address = f"seed{os.getpid()}"
    script = step(f"boot {time.monotonic_ns() // 1000}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as inbox:
        inbox.bind(f"\0jobgauge-{address}")
        inbox.listen(64)
        inbox.setblocking(False)
        variables = os.environ | PYTHON | {"JOBGAUGE_MARKS": f"{address}.0"}
        subprocess.run(command, env=variables, capture_output=True, check=False)
        while True:
            try:
                caller = inbox.accept()[0]
            except BlockingIOError:
                return script + step("tick 1000000") + step("exit -") + step("tick 1000")
            with caller:
                message, fds, *_ = socket.recv_fds(caller, 1 << 15, 1)
            script += step("send -", message[address_bytes:]) + step("tick 1000")
            for fd in fds:
                for run in re.finditer(rb"[^\0](?:\0{0,24}[^\0])*", os.pread(fd, region_bytes, 0)):
                    script += step(f"poke 0 {run.start()}", run[0] + bytes(-run.end() % 8))
                os.close(fd)


@kept
def marking_jobs() -> list[bytes]:
    return [
        overheard(MARKER, "nested"),
        overheard(MARKER, "crash"),
        overheard("sh", "-c", SHELL_MARKS),
        overheard(sys.executable, "-c", PYTHON_JOB),
    ]


def marks() -> list[bytes]:
    def message(kind: int, number: int, strings: bytes) -> bytes:
        return step("send -", struct.pack("<2i2q", 1, kind, 0, number) + strings)

    allocator = struct.pack(
        "<16s16s48s7q", b"torch", b"gpu0", b"", *range(1 << 30, 8 << 30, 1 << 30)
    )
    made_up = [
        step("boot 0") + step("poke 0 24", b"\1") + step("poke 2 0", allocator),
        message(0, 1, b"") + message(5, 0, b"name\0text\0"),
        message(4, 3, b"gpu_oom\0Error\0message\0traceback\0phase\0") + step("tick 1000"),
    ]
    return [*marking_jobs(), b"".join(made_up)]


@kept
def real_recordings() -> Iterator[bytes]:
    """Of each job, its ranks one after another."""
    on_gpu = install([load_on_h200("product_bf16")]) | {"CUDA_VISIBLE_DEVICES": "0"}
    slurm = {"SLURM_JOB_ID": "42", "SLURM_JOB_END_TIME": str(int(time.time()) + 3)}
    jobs = [
        [([], [SHAPE, "spike_in_child", "16"], {})],
        [([], [MARKER, "nested"], {})],
        [(["--memory-limit", "40M"], ["timeout", "1.5", HOG, "leak", "40"], slurm)],
        [([], ["sh", "-c", f"{say('0.compute=$$:100')}; sleep 0.5; kill -TERM $$"], on_gpu)],
        [(["--python"], [sys.executable, "-c", PYTHON_JOB], PYTHON)],
        [
            (
                [],
                ["sh", "-c", f"{SHELL_MARKS}; exit {rank}"],
                {"RANK": f"{rank}", "WORLD_SIZE": "3"},
            )
            for rank in range(2)
        ],
    ]
    running = [
        [
            subprocess.Popen(
                [JOBGAUGE, "run", "-q", "-i", "0.2", "-o", f"{i}-{j}.jg", *options, "--", *command],
                env=os.environ | variables,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            for j, (options, command, variables) in enumerate(ranks)
        ]
        for i, ranks in enumerate(jobs)
    ]
    for ranks in running:
        for process in ranks:
            process.wait()
    for i in range(len(jobs)):
        paths = sorted(Path().glob(f"{i}-*.jg"))
        yield b"".join(without_this_machine(path.read_bytes()) for path in paths)


def thinned(data: bytes) -> bytes:
    """With a few series and samples only, which makes it several times as fast to try."""
    kept, counts = spec.HEADER, Counter[int]()
    for kind, payload, _ in spec.records(data):
        counts[kind] += 1
        names = re.search(rb"memory|cpu_time|util", payload.getvalue())
        if names if kind == spec.SERIES else counts[kind] <= 3:
            kept += spec.record(kind, payload.getvalue())
    return kept


def recordings() -> list[list[bytes]]:
    jobs = [[spec.HEADER + x for x in job.split(spec.HEADER)[1:]] for job in real_recordings()]
    if IS_EXPLORING:
        jobs += [[path.read_bytes()] for path in sorted(KEPT.rglob("*.jg"))]
    return jobs + [list(map(thinned, ranks)) for ranks in jobs]


def rank_with_a_window(rank: int) -> bytes:
    who = {"job_id": "7", "rank": rank, "ranks": 2, "local_ranks": 2}
    head = scenes.head(f"r{rank}", ["tree memory", "tree memory_shared"], **who)
    levels = b"".join(scenes.sample(time, time << 24, time << 23) for time in range(4))
    objects = f"1 9 16384 16384\n2 {rank} 8192 9000\n"
    peak = record(PEAK, source="processes", shared_kib=16384, tmpfs_kib=8192, objects=objects)
    return head + levels + peak + scenes.end(3)


@kept
def labelled_run() -> Iterator[bytes]:
    """It has an overview, which only the version that made it reads."""
    labels = ["--name", "<probe>", "--label", "<probe>=-1", "-o", "labelled.jg"]
    subprocess.run([JOBGAUGE, "run", "-q", *labels, "--", "sh", "-c", SHELL_MARKS], check=True)
    data = thinned(without_this_machine(Path("labelled.jg").read_bytes()))
    _, _, _, (_, _, body), *_, (_, overview, tail), (_, _, end) = spec.records(data)
    version, _, checksum = overview.string(), overview.unsigned(), zlib.crc32(data[body:tail])
    payload = spec.string(version) + spec.unsigned(checksum) + overview.read()
    yield data[:tail] + spec.record(OVERVIEW, payload) + data[end:]


def recording() -> list[bytes]:
    jobs = [*recordings(), map(rank_with_a_window, range(2)), *stack_seeds.recordings()]
    return [b"".join(ranks) for ranks in jobs] + labelled_run()


def stacks() -> list[bytes]:
    return [seed for seed, _ in stack_seeds.with_answers()]


def upload() -> list[bytes]:
    def requests(data: bytes) -> bytes:
        records = list(spec.records(data))
        name = records[0][1].fields()["id"].decode()
        path, half = f"/api/v1/recordings/{name}", records[len(records) // 2][2]
        script = step(f"PUT {path}/bytes", data[:half]) + step("GET /metrics")
        script += step(f"PUT {path}/bytes?offset=0", data[: records[1][2]])
        script += step(f"PUT {path}/bytes", data[half:])
        routes = [
            path,
            f"{path}/series?points=5&name=memory&device=tree&from=0",
            f"{path}/events?after=0",
            f"/api/v1/jobs/{name}/summary",
        ]
        return script + b"".join(step(f"GET {route}") for route in routes)

    lists = step("GET /api/v1/jobs") + step("GET /api/v1/recordings?limit=1") + step("GET /metrics")
    jobs = [*recordings(), stack_seeds.recordings()[-1]]
    return [b"".join(map(requests, ranks)) + lists for ranks in jobs]
