"""Raw NVML calls: each gives its result code, its values and what it cost.

Layouts come from NVIDIA's own binding, so a capture is independent of jobgauge's declarations.
Every call only reads; none changes a setting of the device.
"""

import ctypes as c
import time

import pynvml as nv

GPM_METRICS = [1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 20, 21, 60, 61]
FIELDS = [83, 138, 139, 185, 186, 197, 198]


def plain(value):
    """A ctypes value as JSON."""
    if isinstance(value, c.Structure):
        return {field[0]: plain(getattr(value, field[0])) for field in value._fields_}
    if isinstance(value, c.Array) and not hasattr(value, "value"):
        return list(value)
    value = getattr(value, "value", value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


class Driver:
    def __init__(self):
        began = time.perf_counter()
        self.library = c.CDLL("libnvidia-ml.so.1")
        self.start = {"dlopen": {"wall_us": round((time.perf_counter() - began) * 1e6)}}
        self.start["init"] = self.call("nvmlInit_v2")
        self.start["count"] = self.get("nvmlDeviceGetCount_v2", c.c_uint())
        self.device = c.c_void_p()
        self.start["handle"] = self.call("nvmlDeviceGetHandleByIndex_v2", 0, c.byref(self.device))
        self.newest_us = 0

    def call(self, name, *arguments):
        function = getattr(self.library, name, None)
        if function is None:
            return {"code": None, "wall_us": 0, "cpu_us": 0}
        cpu, wall = time.thread_time_ns(), time.perf_counter_ns()
        code = function(*arguments)
        wall, cpu = time.perf_counter_ns() - wall, time.thread_time_ns() - cpu
        return {"code": code, "wall_us": wall // 1000, "cpu_us": cpu // 1000}

    def get(self, name, out, *before):
        result = self.call(name, *before, c.byref(out))
        return result | {"value": plain(out) if result["code"] == 0 else None}

    def ask(self, name, out, *before):
        return self.get("nvmlDevice" + name, out, self.device, *before)

    def text(self, name, *before):
        out = c.create_string_buffer(96)
        return self.call(name, *before, out, 96) | {"value": plain(out)}

    def processes(self, kind="Compute", suffix="_v3", room=64):
        count, rows = c.c_uint(room), (nv.c_nvmlProcessInfo_v3_t * 128)()
        name = f"nvmlDeviceGet{kind}RunningProcesses{suffix}"
        result = self.call(name, self.device, c.byref(count), rows if room else None)
        listed = rows[: count.value] if result["code"] == 0 else []
        return result | {"count": count.value, "value": [plain(row) for row in listed]}

    def process_utilization(self):
        count, rows = c.c_uint(256), (nv.c_nvmlProcessUtilizationSample_t * 256)()
        since = c.c_ulonglong(self.newest_us)
        name = "nvmlDeviceGetProcessUtilization"
        result = self.call(name, self.device, rows, c.byref(count), since)
        listed = [plain(row) for row in rows[: count.value]] if result["code"] == 0 else []
        self.newest_us = max([self.newest_us] + [row["timeStamp"] for row in listed])
        return result | {"count": count.value, "value": listed}

    def history(self, kind):
        count, rows, value_type = c.c_uint(256), (nv.c_nvmlSample_t * 256)(), c.c_uint()
        arguments = (kind, c.c_ulonglong(0), c.byref(value_type), c.byref(count), rows)
        result = self.call("nvmlDeviceGetSamples", self.device, *arguments)
        listed = rows[: count.value][-6:] if result["code"] == 0 else []
        newest = [[row.timeStamp, row.sampleValue.uiVal] for row in listed]
        return result | {"count": count.value, "value": newest}

    def field(self, field_id):
        row = nv.c_nvmlFieldValue_t(fieldId=field_id)
        result = self.call("nvmlDeviceGetFieldValues", self.device, 1, c.byref(row))
        value = row.value.uiVal if row.valueType == 1 else row.value.ullVal
        return result | {"status": row.nvmlReturn, "type": row.valueType, "value": value}

    def identity(self):
        modes = c.c_uint()
        return {
            "driver": self.text("nvmlSystemGetDriverVersion"),
            "library": self.text("nvmlSystemGetNVMLVersion"),
            "name": self.text("nvmlDeviceGetName", self.device),
            "uuid": self.text("nvmlDeviceGetUUID", self.device),
            "minor": self.ask("GetMinorNumber", c.c_uint()),
            "pci": self.ask("GetPciInfo_v3", nv.nvmlPciInfo_t()),
            "mig_mode": self.ask("GetMigMode", c.c_uint(), c.byref(modes)),
            "mig_slots": self.ask("GetMaxMigDeviceCount", c.c_uint()),
            "mig_slot_0": self.ask("GetMigDeviceHandleByIndex", c.c_void_p(), 0),
            "persistence": self.ask("GetPersistenceMode", c.c_uint()),
            "accounting": self.ask("GetAccountingMode", c.c_uint()),
            "accounting_stats": self.ask("GetAccountingStats", nv.c_nvmlAccountingStats_t(), 1),
            "event_types": self.ask("GetSupportedEventTypes", c.c_ulonglong()),
            "gpm": self.get("nvmlGpmQueryDeviceSupport", nv.c_nvmlGpmSupport_t(1), self.device),
            "memory_version_2": self.ask("GetMemoryInfo_v2", nv.c_nvmlMemory_v2_t(2)),
        }

    def reading(self):
        return {
            "memory_v2": self.ask("GetMemoryInfo_v2", nv.c_nvmlMemory_v2_t(nv.nvmlMemory_v2)),
            "memory_v1": self.ask("GetMemoryInfo", nv.c_nvmlMemory_t()),
            "compute_v3": self.processes(),
            "compute_v2": self.processes(suffix="_v2"),
            "compute_no_room": self.processes(room=0),
            "graphics": self.processes("Graphics"),
            "mps": self.processes("MPSCompute"),
            "utilization": self.ask("GetUtilizationRates", nv.c_nvmlUtilization_t()),
            "process_utilization": self.process_utilization(),
            "utilization_history": self.history(1),
            "power": self.ask("GetPowerUsage", c.c_uint()),
            "power_limit": self.ask("GetEnforcedPowerLimit", c.c_uint()),
            "energy": self.ask("GetTotalEnergyConsumption", c.c_ulonglong()),
            "temperature": self.ask("GetTemperature", c.c_uint(), 0),
            "temperature_v": self.ask("GetTemperatureV", nv.c_nvmlTemperature_v1_t(0x100000C)),
            "sm_clock": self.ask("GetClockInfo", c.c_uint(), 1),
            "memory_clock": self.ask("GetClockInfo", c.c_uint(), 2),
            "clock_events": self.ask("GetCurrentClocksEventReasons", c.c_ulonglong()),
            "clock_throttles": self.ask("GetCurrentClocksThrottleReasons", c.c_ulonglong()),
        } | {f"field_{field_id}": self.field(field_id) for field_id in FIELDS}

    def gpm_sample(self):
        sample = nv.c_nvmlGpmSample_t()
        self.call("nvmlGpmSampleAlloc", c.byref(sample))
        return sample, self.call("nvmlGpmSampleGet", self.device, sample)

    def gpm(self, seconds):
        older, _ = self.gpm_sample()
        time.sleep(seconds)
        newer, taken = self.gpm_sample()
        request = nv.c_nvmlGpmMetricsGet_t(1, len(GPM_METRICS), older, newer)
        rows = request.metrics[: len(GPM_METRICS)]
        for row, metric_id in zip(rows, GPM_METRICS, strict=True):
            row.metricId = metric_id
        result = self.call("nvmlGpmMetricsGet", c.byref(request))
        for sample in (older, newer):
            self.call("nvmlGpmSampleFree", sample)
        values = {row.metricId: [row.nvmlReturn, f"{row.value:.6g}"] for row in rows}
        return {"seconds": seconds, "sample": taken, "metrics": result, "value": values}

    def wait_for_xid(self, milliseconds):
        events = c.c_void_p()
        steps = {"create": self.call("nvmlEventSetCreate", c.byref(events))}
        xid = c.c_ulonglong(8)
        steps["register"] = self.call("nvmlDeviceRegisterEvents", self.device, xid, events)
        for name, timeout in (("poll", 0), ("wait", milliseconds)):
            data = c.byref(nv.c_nvmlEventData_t())
            steps[name] = self.call("nvmlEventSetWait_v2", events, data, timeout)
        steps["free"] = self.call("nvmlEventSetFree", events)
        return steps
