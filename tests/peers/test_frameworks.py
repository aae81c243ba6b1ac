"""The package beside the real PyTorch, JAX and pandas, on the CPU."""

import sys
import time

import pytest

import jobgauge
from harness import MIB, ROOT, exported, phases_of, report
from harness import jobgauge as command
from jobs import recorded


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import torch; torch.empty(1 << 50, dtype=torch.uint8)", "can't allocate memory"),
        ("import jax; jax.numpy.ones(1 << 46).block_until_ready()", "RESOURCE_EXHAUSTED"),
        ("import numpy; numpy.empty(1 << 48)", "Unable to allocate"),
    ],
)
def test_a_real_failed_allocation_is_captured(code, words, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    outcome = recorded(code, "--python")[0]["outcome"]
    assert (outcome["kind"], outcome["confidence"]) == ("memory_error", "certain")
    assert words in outcome["message"]
    assert "job.py" in outcome["traceback"]


def test_so_is_one_in_a_dataloader_worker():
    code = """
        import jobgauge, torch
        def collate(batch):
            return torch.empty(1 << 50, dtype=torch.uint8)
        with jobgauge.phase("epoch"):
            list(torch.utils.data.DataLoader(range(4), num_workers=2, collate_fn=collate))
    """
    outcome = recorded(code)[0]["outcome"]
    assert (outcome["kind"], outcome["phase"]) == ("memory_error", "epoch")


def test_pytorch_gets_no_thread_of_ours_until_cuda_starts_and_looking_starts_no_device():
    code = """
        import threading, torch
        print(threading.active_count())
        for call, _ in torch.cuda._queued_calls:
            if call.__module__ == "jobgauge._hooks":
                call()
        print(threading.active_count())
        import jax
        from jobgauge import _allocators
        def read():
            return [*_allocators._from_torch(), *_allocators._from_jax()]
        _allocators.publish()
        print(read(), jax._src.xla_bridge.backends_are_initialized(), torch.cuda.is_initialized())
        jax.numpy.ones(3).block_until_ready()
        print(read(), jax._src.xla_bridge._default_backend.platform)
    """
    found, done = recorded(code, "--python")
    assert (done.stdout, found["allocators"]) == ("1\n2\n[] False False\n[] cpu\n", [])


def test_the_training_example_reaches_its_own_report_and_an_outer_one():
    done = command(
        "run",
        "-o",
        "outer.jg",
        "--",
        sys.executable,
        ROOT / "examples/torch_training.py",
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    for found in (report(), report("outer.jg")):
        phases = phases_of(found)
        assert {name: p["count"] for name, p in phases.items()} == {
            "prepare": 1,
            "epoch": 3,
            "step": 384,
        }
        workers = sum(p["cpu_seconds"] for p in found["process_names"] if "worker" in p["name"])
        assert phases["epoch"]["cpu_seconds"] > phases["step"]["cpu_seconds"] > 0 < workers
        assert 64 * MIB < phases["prepare"]["added_memory_bytes"] < 80 * MIB
        (loss,) = found["gauges"]
        assert loss["last"] < loss["max"] / 2


def test_a_recording_becomes_a_dataframe():
    began = time.time() - 1
    with jobgauge.track() as run, jobgauge.phase("NA"):
        jobgauge.gauge("null", 1e-9)
        run.summary()
    frame = jobgauge.load(run.path).to_pandas()
    assert list(frame.columns) == ["timestamp", "device", "name", "statistic", "value", "unit"]
    assert len(frame) == len(exported())
    assert began < frame.timestamp.max().timestamp() < time.time() + 1
    memory = frame.query("device == 'tree' and name == 'memory'").value.max()
    assert memory == run.summary()["memory"]["sampled_peak_bytes"]
    assert set(frame.query("device == 'gauge'").value) == {1e-9}
    assert list(frame.query("device == 'phase'").name) == ["NA"]
