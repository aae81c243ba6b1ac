#include "views/gpus.h"

#include "base/text.h"
#include "base/units.h"

#define JOULES_PER_WATT_HOUR 3600.0

static void add_percent(struct jg_buffer *out, const char *label, double percent)
{
    if (!isnan(percent))
        jg_buffer_printf(out, "%s %.*f%%, ", label, percent > 0 && percent < 0.995 ? 2 : 0,
                         percent);
}

void jg_view_gpu_text(struct jg_buffer *out, const struct jg_gpu_use *use)
{
    if (jg_gpu_was_unused(use)) {
        jg_buffer_add_text(out, "not used");
        return;
    }
    add_percent(out, use->record->has_others_work == 1 ? "whole device busy" : "busy",
                use->util_percent);
    add_percent(out, "SM occupancy", use->occupancy_percent);
    if (use->tensor_percent >= 1)
        add_percent(out, "tensor", use->tensor_percent);
    jg_buffer_printf(out, "peak %s", jg_format_size(use->peak_bytes).text);
    if (!isnan(use->total_bytes))
        jg_buffer_printf(out, " of %s", jg_format_size(use->total_bytes).text);
    if (use->memory_is_the_devices)
        jg_buffer_add_text(out, " (whole device)");
    double watt_hours = use->energy_joules / JOULES_PER_WATT_HOUR;
    if (watt_hours >= 0.005)
        jg_buffer_printf(out, watt_hours >= 100 ? ", %.2f kWh" : ", %.2f Wh",
                         watt_hours >= 100 ? watt_hours / 1000 : watt_hours);
}

void jg_view_gpu_identity(struct jg_json *json, const struct jg_gpu_record *record,
                          double total_bytes)
{
    jg_json_name(json, "device", record->device);
    jg_json_name(json, "uuid", record->uuid);
    jg_json_name(json, "name", record->name);
    jg_json_name(json, "vendor", record->vendor);
    jg_json_name(json, "driver", record->driver);
    jg_json_name(json, "precise_source", record->counters);
    jg_json_bool(json, "unified_memory", record->is_unified == 1);
    jg_json_number(json, "total_memory_bytes", total_bytes);
}

void jg_view_gpu_json(struct jg_json *json, const struct jg_gpu_use *use)
{
    jg_json_open(json, NULL, '{');
    jg_view_gpu_identity(json, use->record, use->total_bytes);
    jg_json_name(json, "host", use->host);
    jg_json_bool(json, "shared", use->record->is_shared == 1);
    jg_json_string(json, "memory_scope", use->memory_is_the_devices ? "device" : "job");
    jg_json_number(json, "peak_memory_bytes", use->peak_bytes);
    jg_json_number(json, "main_peak_memory_bytes", use->main_peak_bytes);
    jg_json_number(json, "descendants_peak_memory_bytes", use->descendants_peak_bytes);
    jg_json_number(json, "device_peak_memory_bytes", use->device_peak_bytes);
    jg_json_string(json, "util_scope",
                   use->record->has_others_work == 1 || use->memory_is_the_devices ? "device"
                                                                                   : "job");
    jg_json_number(json, "mean_util_percent", use->util_percent);
    jg_json_number(json, "mean_device_util_percent", use->device_util_percent);
    jg_json_number(json, "mean_sm_occupancy_percent", use->occupancy_percent);
    jg_json_number(json, "mean_sm_active_percent", use->sm_active_percent);
    jg_json_number(json, "mean_tensor_active_percent", use->tensor_percent);
    jg_json_number(json, "throttled_percent", use->throttled_percent);
    jg_json_number(json, "mean_power_watts", use->mean_watts);
    jg_json_number(json, "energy_joules", use->energy_joules);
    jg_json_number(json, "peak_temperature_celsius", use->peak_celsius);
    jg_json_number(json, "xid_errors", use->xids);
    jg_json_close(json, '}');
}

void jg_view_allocator_text(struct jg_buffer *out, const struct jg_allocator_use *use)
{
    jg_buffer_printf(out, "peak %s on ", jg_format_size(use->peak_allocated_bytes).text);
    jg_text_add_printable(out, use->device, SIZE_MAX);
    if (use->idle_cache_bytes >= JG_MIB)
        jg_buffer_printf(out, ", %s of idle cache", jg_format_size(use->idle_cache_bytes).text);
    if (use->hidden_bytes >= JG_MIB)
        jg_buffer_printf(out, ", %s of context and libraries",
                         jg_format_size(use->hidden_bytes).text);
}

void jg_view_allocator_json(struct jg_json *json, const struct jg_allocator_use *use)
{
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "device", use->device);
    jg_json_number(json, "peak_allocated_bytes", use->peak_allocated_bytes);
    jg_json_number(json, "peak_reserved_bytes", use->peak_reserved_bytes);
    jg_json_number(json, "idle_cache_bytes", use->idle_cache_bytes);
    jg_json_number(json, "hidden_bytes", use->hidden_bytes);
    jg_json_close(json, '}');
}
