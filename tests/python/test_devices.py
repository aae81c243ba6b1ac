"""EasyDeL's monitor and its records."""

import json
import sys
import threading
from datetime import datetime

import pytest

import memory_torch
from devices_help import GB, install_jax, stats
from harness import MIB, wait_until
from jobgauge.devices import DeviceStats, MemoryMonitorClient, SMPMemoryMonitor
from jobs import alone
from scenarios import h200, install


def analysed(given):
    return MemoryMonitorClient("127.0.0.1").analyze_memory(given, "TPU_0")


def test_the_figures_of_a_device():
    entry = SMPMemoryMonitor().analyze_device(stats(4 * GB), "TPU_0")
    assert entry.pop("timestamp").utcoffset() is not None
    assert entry == {
        "device_id": "TPU_0",
        "memory_used_gb": 4.0,
        "memory_limit_gb": 16.0,
        "utilization_pct": 25.0,
        "peak_usage_gb": 14.0,
        "peak_utilization_pct": 87.5,
        "num_allocations": 8,
        "status": "OK",
    }
    record = analysed(stats(4 * GB))
    assert (record.utilization_percent, record.peak_utilization_percent) == (25, 87.5)
    assert (record.fragmentation_ratio, record.allocation_efficiency) == (0.25, 0.25)
    assert (record.fragmentation, record.stranded_bytes) == (0.75, 9 * GB)
    assert record.raw_stats == stats(4 * GB)
    assert analysed(stats(16 * GB)).fragmentation_ratio == 1
    assert analysed(stats(0, num_allocs=0)).allocation_efficiency == 0


@pytest.mark.parametrize(
    ("used", "status", "pressure"),
    [
        (8 * GB, "OK", "Low"),
        (8 * GB + 1, "OK", "Moderate"),
        (12 * GB - 1, "OK", "Moderate"),
        (12 * GB, "WARNING", "High"),
        (14_400_000_000, "WARNING", "High"),
        (14_400_000_001, "WARNING", "Critical"),
    ],
)
def test_the_two_scales_agree(used, status, pressure):
    assert SMPMemoryMonitor().analyze_device(stats(used), "TPU_0")["status"] == status
    assert analysed(stats(used)).memory_pressure == pressure


def test_a_missing_statistic_costs_only_what_needs_it():
    given = {"bytes_limit": 16 * GB, "bytes_in_use": 4 * GB, "largest_free_block_bytes": 0}
    entry, record = SMPMemoryMonitor().analyze_device(given, "cuda:0"), analysed(given)
    assert (entry["utilization_pct"], record.utilization_percent) == (25, 25)
    assert {entry["peak_usage_gb"], entry["num_allocations"], record.fragmentation_ratio} == {None}
    assert SMPMemoryMonitor().analyze_device(None, "cpu:0")["status"] == "UNKNOWN"
    assert analysed({"bytes_limit": 0, "bytes_in_use": 1}).memory_pressure == "Unknown"


def test_a_record_survives_its_conversions():
    record = analysed(stats(GB, pools={"a": [1, 2**70]}))
    assert DeviceStats.from_json(record.to_json(indent=2)) == record
    assert DeviceStats.from_dict(record.to_dict()) == record
    assert record.replace(hostname="other").hostname == "other" != record.hostname
    assert datetime.fromisoformat(json.loads(record.to_json())["timestamp"]) == record.timestamp
    with pytest.raises(ValueError, match="needs a hostname"):
        DeviceStats.from_dict({"device_id": "TPU_0"})
    with pytest.raises(ValueError, match="utilization_percent of DeviceStats cannot be 'high'"):
        DeviceStats.from_dict(record.to_dict() | {"utilization_percent": "high"})


def test_history_over_several_devices_of_which_one_fails(monkeypatch, capsys, caplog):
    first, broken, full = install_jax(monkeypatch, stats(GB), OSError("gone"), stats(15 * GB))
    monitor = SMPMemoryMonitor()
    assert monitor.get_summary("list") == []
    monitor.print_history_summary()
    assert capsys.readouterr().out == "No history available\n"

    assert [entry["device_id"] for entry in monitor.check_all_devices()] == [str(first), str(full)]
    assert f"{broken}: gone" in caplog.text
    assert capsys.readouterr().out.startswith(f"WARNING: {full} is short of memory: 15.0 GB")
    first.given = stats(2 * GB)
    monitor.print_current_status()
    assert "Memory used: 2.0 GB / 16.0 GB" in capsys.readouterr().out
    assert [x["memory_used_gb"] for x in monitor.get_device_history(str(first))] == [1, 2]
    assert [x["memory_used_gb"] for x in monitor.get_summary("list")] == [15, 2, 15, 1]
    monitor.print_history_summary(2)
    assert capsys.readouterr().out.splitlines()[2].endswith(f"{first}  2.0 GB (12.5%)  OK")

    monitor.get_device_history()[0].clear()
    monitor.get_summary("list").clear()
    assert monitor.history[0]["memory_used_gb"] == 1
    for _ in range(600):
        monitor.check_all_devices()
    assert len(monitor.history) == 1000


def test_without_pandas_and_with_wrong_arguments(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert SMPMemoryMonitor().get_summary() == []
    with pytest.raises(ImportError, match="pip install pandas"):
        SMPMemoryMonitor().get_summary("pandas")
    with pytest.raises(ValueError, match="format must be"):
        SMPMemoryMonitor().get_summary("csv")
    with pytest.raises(ValueError, match="check_interval must be"):
        SMPMemoryMonitor(0)


def test_one_thread_that_checks_at_once_and_stops_without_sleeping(monkeypatch, capsys):
    install_jax(monkeypatch, stats(GB))

    def threads():
        return [thread.name for thread in threading.enumerate()].count("jobgauge-devices")

    monitor = SMPMemoryMonitor(check_interval=3600, quiet=True)
    for checks in (1, 2):
        monitor.start_monitoring()
        monitor.start_monitoring()
        wait_until(lambda checks=checks: len(monitor.history) == checks)
        assert threads() == 1
        monitor.stop_monitoring()
        monitor.stop_monitoring()
        assert not monitor.running
        assert threads() == 0
    assert [line[:7] for line in capsys.readouterr().out.splitlines()] == ["Started", "Stopped"] * 2


def test_pytorch_serves_where_jax_has_only_a_cpu(monkeypatch):
    install_jax(monkeypatch, None)
    tensor = memory_torch.install_torch(monkeypatch, numbers=(0, 1)).empty(3 * GB, index=1)
    (entry,) = SMPMemoryMonitor().check_all_devices()
    assert (entry["device_id"], entry["memory_used_gb"]) == (tensor.device, 3)


def test_the_driver_serves_where_no_framework_does():
    done = alone(
        """
        from jobgauge.devices import SMPMemoryMonitor
        for entry in SMPMemoryMonitor().check_all_devices():
            print(entry["device_id"], entry["memory_used_gb"], entry["peak_usage_gb"])
        """,
        env=install([h200(used=1000), h200(minor=1, used=3000)]),
    )
    assert done.stdout == "gpu0 1.05 1.05\ngpu1 3.15 3.15\n", done.stderr


def test_the_host_serves_last_with_a_peak_between_checks():
    done = alone(
        f"""
        import jobgauge, logging
        monitor = jobgauge.devices.SMPMemoryMonitor(3600, quiet=True)
        monitor.start_monitoring()
        len(b"x" * {400 * MIB})
        (entry,) = monitor.check_all_devices()
        assert entry["device_id"] == "host" and entry["peak_usage_gb"] > 0.41, entry
        assert entry["memory_used_gb"] < entry["memory_limit_gb"]
        assert not logging.root.handlers and os.listdir() == ["job.py"]
        """
    )
    assert (done.returncode, done.stderr) == (0, "")
