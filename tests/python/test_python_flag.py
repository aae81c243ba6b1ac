"""`run --python`: exceptions and allocator figures from code that knows nothing of us."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, jobgauge, report
from jobgauge import _oom
from jobs import recorded
from scenarios import H200, h200, install, uuid

CAPTURED = json.loads((H200 / "frameworks.json").read_text())
# Stands in for the hardware: PyTorch's calls, answering with the figures that a job gives it.
TORCH = f"""
import types
class OutOfMemoryError(RuntimeError):
    pass
stats = {{}}
def hold(allocated, reserved, split=0, ooms=0):
    for name, mib in (("allocated", allocated), ("reserved", reserved), ("inactive_split", split)):
        peak = stats.get(name + "_bytes", {{}}).get("all", {{}}).get("peak", 0)
        stats[name + "_bytes"] = {{"all": {{"current": mib << 20, "peak": max(peak, mib << 20)}}}}
    stats["num_ooms"] = ooms
cuda = types.SimpleNamespace(
    is_initialized=lambda: bool(stats),
    device_count=lambda: 1,
    current_device=lambda: 0,
    memory_stats_as_nested_dict=lambda index: stats,
    get_device_properties=lambda index: types.SimpleNamespace(
        uuid="{uuid(1)[4:]}", total_memory=80 << 30
    ),
)
"""


OTHERS = """
import sys
from types import SimpleNamespace as Stub
stats = {"bytes_in_use": 100 << 20, "peak_bytes_in_use": 300 << 20, "bytes_limit": 16 << 30}
def local_devices():
    return [Stub(platform="tpu", local_hardware_id=1, memory_stats=lambda: stats)]
config = Stub(
    list_logical_devices=lambda kind: [kind] * (kind == "GPU"),
    experimental=Stub(get_memory_info=lambda name: {"current": 100 << 20, "peak": 300 << 20}),
)
def start():
    inner = {"jax": "jax._src.xla_bridge", "tensorflow": "tensorflow.python.eager.context"}
    sys.modules[inner[__name__]] = Stub(
        _default_backend=Stub(platform="tpu"), context_safe=lambda: Stub(_initialized=True)
    )
"""


@pytest.fixture(autouse=True)
def without_our_package(empty_folder, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    Path("torch.py").write_text(TORCH)


def outcome_of(code):
    return recorded(code, "--python")[0]["outcome"]


def real_errors():
    for framework, steps in CAPTURED.items():
        for step, found in steps.items():
            value = found.get("value") if isinstance(found, dict) else None
            if isinstance(value, dict) and "types" in value and "oom" in step:
                module, _, name = value["types"][0].rpartition(".")
                error = type(name, (Exception,), {"__module__": module})(value["message"])
                yield pytest.param(error, "host" in step, id=f"{framework}-{step}")


@pytest.mark.parametrize(("error", "is_host"), list(real_errors()))
def test_the_messages_of_a_real_gpu_are_recognised(error, is_host):
    wrapped = RuntimeError(f"-- Process 1 terminated:\n[rank1]: {error}")
    kind = "memory_error" if is_host else "gpu_oom"
    assert (_oom.find(error)[0], _oom.find(wrapped)[0]) == (kind, kind)


@pytest.mark.parametrize(
    "message",
    [
        "RESOURCE_EXHAUSTED: Quota exceeded",
        "CUDA error: an illegal memory access was encountered",
        "libgomp.so: cannot allocate memory in static TLS block",
    ],
)
def test_other_errors_are_not(message):
    assert _oom.find(RuntimeError(message)) is None


def test_a_real_memory_error_is_the_outcome_with_its_traceback():
    found, done = recorded("def load():\n    bytearray(1 << 50)\nload()", "--python")
    outcome = found["outcome"]
    assert (outcome["kind"], outcome["confidence"], done.returncode) == (
        "memory_error",
        "certain",
        1,
    )
    assert outcome["traceback"] in done.stderr
    assert "ran out of memory" in done.stderr
    assert "bytearray(1 << 50)" in jobgauge("report", "job.jg").stdout


def test_so_is_one_at_an_address_space_limit_with_nothing_left():
    outcome = outcome_of("""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20,) * 2)
        hoard = None
        while True:
            hoard = [hoard, "x" * 50 + str(id(hoard))]
    """)
    assert outcome["kind"] == "memory_error"


def test_a_chained_gpu_oom_in_a_grandchild_is_found():
    Path("worker.py").write_text(
        "import torch\ntry:\n    raise torch.OutOfMemoryError('CUDA out of memory.')\n"
        "except Exception as error:\n    raise ValueError('step failed') from error"
    )
    outcome = outcome_of("sys.exit(os.system(f'{sys.executable} worker.py') != 0)")
    assert (outcome["kind"], outcome["exception"]) == ("gpu_oom", "OutOfMemoryError")
    assert "step failed" in outcome["traceback"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_so_is_one_in_a_worker_of_multiprocessing(method):
    outcome = outcome_of(f"""
        import multiprocessing
        if __name__ == "__main__":
            context = multiprocessing.get_context("{method}")
            worker = context.Process(target=bytearray, args=[1 << 50])
            worker.start()
            worker.join()
            sys.exit(worker.exitcode)
    """)
    assert outcome["kind"] == "memory_error"


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [
        ("pass", ("success", "certain")),
        ("sys.exit(3)", ("gpu_oom", "probable")),
        ("{}[1]", ("failure", "certain")),
    ],
)
def test_an_oom_that_was_caught_is_the_cause_only_if_nothing_else_is(ending, verdict):
    outcome = outcome_of(f"import torch; torch.hold(1, 2, ooms=1); {ending}")
    assert (outcome["kind"], outcome["confidence"]) == verdict


@pytest.mark.parametrize(
    ("ending", "phase"), [("sys.exit(1)", None), ("[][0]", None), ("fail(SystemExit(2))", "late")]
)
def test_an_exception_that_was_caught_leaves_no_phase_to_blame(ending, phase):
    outcome = outcome_of(f"""
        import jobgauge
        def fail(error, name="late"):
            with jobgauge.phase(name):
                raise error
        try:
            fail(IndexError(), "early")
        except IndexError:
            pass
        {ending}
    """)
    assert (outcome["kind"], outcome["phase"]) == ("failure", phase)


def test_allocator_figures_stand_beside_the_drivers():
    code = """
        import torch
        open("gpus", "a").write(f"1.compute={os.getpid()}:4600\\n")
        torch.hold(3000, 4000)
        torch.hold(1000, 4000)
        until_reported(lambda found: any(use["hidden_bytes"] for use in found["allocators"]))
    """
    found, done = recorded(code, "--python", env=install([h200(), h200()]))
    (use,) = found["allocators"]
    assert use.pop("device") == found["gpus"][0]["device"] == "gpu1"
    assert {key: size / MIB for key, size in use.items()} == {
        "peak_allocated_bytes": 3000,
        "peak_reserved_bytes": 4000,
        "idle_cache_bytes": 1000,
        "hidden_bytes": 600,
    }
    assert "600 MiB of context and libraries" in done.stderr


@pytest.mark.parametrize(("framework", "device"), [("jax", "tpu1"), ("tensorflow", "gpu0")])
def test_jax_and_tensorflow_are_read_once_they_have_started(framework, device):
    Path(f"{framework}.py").write_text(OTHERS)
    code = f"import {framework}; {framework}.start(); until_reported(lambda x: x['allocators'])"
    found, _ = recorded(code, "--python")
    (use,) = found["allocators"]
    assert (use["device"], use["peak_allocated_bytes"]) == (device, 300 * MIB)


def test_a_measured_function_gets_the_allocators_figures_however_brief():
    code = """
        import jobgauge, torch
        for held in (100, 300):
            with jobgauge._native.measured("step"):
                torch.hold(held + 500, 1000)
                torch.hold(held, 1000)
    """
    found, done = recorded(code, "--python")
    (step,) = found["functions"]
    assert (step["peak_gpu_memory_bytes"], step["added_gpu_memory_bytes"]) == (800 * MIB, 300 * MIB)
    assert "GPU added" in done.stderr


def test_they_raise_alerts_even_without_a_driver():
    code = """
        import torch
        torch.hold(1, 79 << 10)
        until_reported(lambda found: any(x["level"] == "critical" for x in found["alerts"]))
    """
    found, _ = recorded(code, "--python")
    assert ("memory-critical", "gpu0") in [(x["name"], x["device"]) for x in found["alerts"]]


def test_the_job_sees_no_difference_and_keeps_its_own_sitecustomize():
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("print('customised')")
    code = (
        "import sys, sitecustomize as s, os; print(sys.path, s, os.listdir('/proc/self/task')[1:])"
    )
    environment = os.environ | {"PYTHONPATH": "site"}
    bare, ours = (
        jobgauge("run", "-q", *flags, "--", sys.executable, "-c", code, env=environment)
        for flags in ([], ["--python"])
    )
    assert (ours.stdout, ours.stderr) == (bare.stdout, "")
    assert ours.stdout.startswith("customised\n")
    assert jobgauge("run", "-q", "--python", "--", sys.executable, "-c", "").stderr == ""
    assert report()["outcome"]["kind"] == "success"


def test_a_command_without_the_package_refuses_before_the_job_starts():
    program = shutil.copy(JOBGAUGE, "lonely")
    done = jobgauge("run", "--python", "--", "touch", "ran", program=f"./{program}")
    assert (done.returncode, os.path.exists("ran")) == (125, False)
    assert "install jobgauge with pip" in done.stderr
