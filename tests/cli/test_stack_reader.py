"""The reader gives the stacks that Python itself sees, on every build."""

import ctypes
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import JOBGAUGE, ROOT, jobgauge, report, started, unshared, wait_until
from pythons import UNKNOWN_VERSION, each_build, each_version, python_of
from stack_reading import GAP, JOBS, read_stacks

DEEPEST, INNERMOST_KEPT, MOST_WALKED = 256, 192, 2048
OWN_PIDS = ("--pid", "--fork", "--kill-child")


def as_kept(frames):
    frames = [(os.fsencode(file), os.fsencode(name), line) for file, name, line in frames]
    if len(frames) <= DEEPEST:
        return frames
    outermost = frames[: DEEPEST - INNERMOST_KEPT - 1] if len(frames) <= MOST_WALKED else []
    return [*outermost, GAP, *frames[-INNERMOST_KEPT:]]


def with_whole_names(frames, wanted):
    """A name that is too long keeps its end."""

    def whole(name, long_name, capacity):
        is_its_end = long_name.endswith(name) and len(name) >= capacity - 4
        return long_name if is_its_end else name

    named = [
        (whole(file, other[0], 512), whole(function, other[1], 128), line)
        for (file, function, line), other in zip(frames, wanted, strict=False)
    ]
    return named + frames[len(named) :]


def check_standing(*command):
    readings = read_stacks(*command, "-S", JOBS / "standing.py")
    assert len(readings) == 3
    for reading in readings:
        seen = json.loads(Path(f"{reading['pid']}.json").read_text())
        read = {stack["thread"]: stack["frames"] for stack in reading["stacks"]}
        if reading is readings[1] and reading["version"] == "3.11":
            # It leaves a fork the id that its thread had in the parent.
            read[reading["pid"]] = read.pop(reading["stacks"][0]["thread"])
        assert sorted(read) == sorted(map(int, seen))
        for thread, frames in seen.items():
            wanted = as_kept(frames)
            assert with_whole_names(read[int(thread)], wanted) == wanted


@each_build
def test_every_frame_of_every_thread_is_the_one_that_python_sees(build):
    check_standing(python_of(build))


@pytest.mark.parametrize("build", ["conda-3.9", "conda-3.10", "conda-3.11", "conda-3.14"])
def test_threads_have_our_ids_when_the_job_is_pid_1_of_a_namespace(build):
    check_standing(*unshared(*OWN_PIDS), python_of(build))


@pytest.mark.parametrize(
    ("build", "unused"),
    [
        ("conda-3.9", "3.9"),
        ("conda-3.10", "3.14"),
        ("stripped-3.9", "3.14"),
        ("shared-3.12", "3.9"),
    ],
)
def test_a_second_libpython_that_is_only_loaded_does_not_mislead(build, unused):
    library = Path(python_of(f"conda-{unused}")).parents[1] / f"lib/libpython{unused}.so.1.0"
    job = f"import _ctypes, os; _ctypes.dlopen('{library}', os.RTLD_LOCAL)\n"
    job += "print(os.getpid(), flush=True); os.read(0, 1)"
    (reading,) = read_stacks(python_of(build), "-S", "-c", job)
    assert reading["version"] == build.partition("-")[2]
    assert reading["stacks"][0]["frames"] == [(b"<string>", b"<module>", 2)]


@pytest.mark.parametrize("build", ["conda-3.9", "conda-3.12", "conda-3.14t"])
def test_a_stack_of_thirty_functions_takes_few_reads(build):
    (reading,) = read_stacks(python_of(build), "-S", JOBS / "thirty.py", rounds=10)
    assert {len(stack["frames"]) for stack in reading["stacks"]} == {30}
    assert reading["reads_per_stack"] < 60


@each_version
def test_a_generator_that_c_code_runs_is_the_outermost_frame(build):
    job = """
import _thread, os
def waits():
    print(os.getpid(), flush=True); os.read(0, 1)
def items():
    yield waits()
_thread.start_new_thread(next, (items(),))
os.read(0, 1)
"""
    (reading,) = read_stacks(python_of(build), "-S", "-c", job)
    read = [[frame[1:] for frame in stack["frames"]] for stack in reading["stacks"]]
    assert [(b"items", 6), (b"waits", 4)] in read


# By enum jg_instruction, from its second member on.
INSTRUCTIONS = (
    "RETURN_(VALUE|CONST)",
    "(INSTRUMENTED_|PRE)?CALL(?!_INTRINSIC).*",
    "(INSTRUMENTED_)?FOR_ITER|UNPACK_(SEQUENCE(_ADAPTIVE)?|EX)|CONTAINS_OP|LIST_EXTEND|SET_UPDATE",
    "YIELD_FROM|SEND(_GEN)?|FOR_ITER_GEN",
)


@each_version
def test_the_opcodes_are_those_that_python_has(build, tmp_path):
    source, library = ROOT / "src/collect/stacks/opcodes.c", tmp_path / "opcodes.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-I", ROOT / "src", source, "-o", library], check=True
    )
    kind_of = ctypes.CDLL(library).jg_python_instruction
    job = "import dis, json; print(json.dumps(getattr(dis, '_all_opmap', dis.opmap)))"
    opcodes = json.loads(subprocess.check_output([python_of(build), "-c", job]))
    minor = int(build.removeprefix("conda-3.").removesuffix("t"))
    wanted = {
        opcode: kind
        for kind, names in enumerate(INSTRUCTIONS, 1)
        for name, opcode in opcodes.items()
        if re.fullmatch(names, name) and opcode < 256
    }
    assert {opcode: kind for opcode in range(256) if (kind := kind_of(minor, opcode))} == wanted


def places_so_far():
    done = jobgauge("report", "--json")
    code = json.loads(done.stdout)["code"] if done.returncode == 0 else None
    return {place["function"]: place for place in (code or {}).get("time", [])}


def recording(*command):
    return started([JOBGAUGE, "run", "-q", "-i", "0.05", "--", *command], stdin=subprocess.PIPE)


@pytest.mark.parametrize(
    ("build", "namespace"), [("stripped-3.9", ()), ("shared-3.10", ()), ("conda-3.9", OWN_PIDS)]
)
def test_each_thread_has_its_own_state(build, namespace):
    """The thread that computes does so without the GIL, so that only the kernel can tell."""
    job = """
import os, threading
def runs():
    os.preadv(os.open("/dev/zero", os.O_RDONLY), [bytearray(1 << 20)] * 1000, 0)
def spins():
    while True: runs()
def waits():
    os.read(0, 1)
threading.Thread(target=spins, daemon=True).start()
waits()
"""
    launcher = unshared(*namespace) if namespace else []

    def are_both_seen():
        places = places_so_far()
        is_running = places.get("runs", {}).get("running_seconds", 0) > 0.1
        waits = places.get("waits", {"seconds": 0, "running_seconds": 0})
        return is_running and waits["seconds"] - waits["running_seconds"] > 0.1

    with recording(*launcher, python_of(build), "-S", "-c", job):
        wait_until(are_both_seen, 60)


@pytest.mark.parametrize(
    ("first", "second"), [("conda-3.9", "conda-3.14t"), ("system", "static"), ("static", "static")]
)
def test_it_follows_an_exec_into_another_python(first, second):
    later = "import os\ndef after(): os.read(0, 1)\nafter()"
    job = (
        "import os, sys\ndef before(): os.read(0, 1)\nbefore(); os.execv(sys.argv[1], sys.argv[1:])"
    )
    with recording(python_of(first), "-S", "-c", job, python_of(second), "-S", "-c", later) as run:
        wait_until(lambda: "before" in places_so_far(), 60)
        run.stdin.write("x")
        run.stdin.flush()
        assert wait_until(lambda: places_so_far().get("after"), 60)["line"] == 2


@pytest.mark.parametrize("build", [UNKNOWN_VERSION, "stripped-3.8"])
def test_an_unknown_version_is_left_alone_with_a_note(build):
    with recording(python_of(build), "-S", "-c", "import os; os.read(0, 1)") as run:
        wait_until(lambda: "it runs Python 3.8" in jobgauge("report", "--json").stdout, 60)
        run.stdin.close()
        assert run.wait() == 0
    assert places_so_far() == {}
    assert sum("Python 3.8" in note for note in report()["notes"]) == 1
