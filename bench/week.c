/* week FILE SAMPLES: writes the recording of a job on eight GPUs, sampled once a second and never
 * thinned, in which every figure that can move does so in every sample. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "recording/phases.h"
#include "recording/records.h"
#include "recording/writer.h"

enum {
    GPUS = 8,
    EPOCH_SAMPLES = 3600
};

/* In stored units. A counter rises by that much in each sample. */
struct shape {
    enum jg_metric metric;
    int64_t base, noise;
};

static const struct shape process_shapes[] = {
    {JG_CPU_TIME, 24000000, 4000000},
    {JG_CPU_SYSTEM_TIME, 900000, 300000},
    {JG_MEMORY, 150 << 20, 9 << 20},
    {JG_SWAP, 0, 0},
    {JG_MINOR_FAULTS, 40000, 30000},
    {JG_MAJOR_FAULTS, 0, 3},
    {JG_DISK_READ, 200 << 20, 90 << 20},
    {JG_DISK_WRITTEN, 0, 1 << 20},
    {JG_IO_READ, 300 << 20, 90 << 20},
    {JG_IO_WRITTEN, 0, 2 << 20},
    {JG_THREADS, 400, 20},
};
static const struct shape tree_shapes[] = {
    {JG_CPU_CORES, 2400, 400},
    {JG_PROCESSES, 72, 4},
    {JG_MEMORY_SHARED, 20 << 20, 1 << 20},
    {JG_MEMORY_MAPPED_FILES, 4 << 20, 1 << 10},
};
static const struct shape cgroup_shapes[] = {
    {JG_MEMORY, 152 << 20, 9 << 20},  {JG_MEMORY_CACHE, 90 << 20, 9 << 20},
    {JG_MEMORY_DIRTY, 0, 1 << 16},    {JG_MEMORY_SLAB, 1 << 20, 1 << 12},
    {JG_CPU_TIME, 24000000, 4000000}, {JG_CPU_PRESSURE, 0, 9000},
    {JG_IO_PRESSURE, 0, 9000},        {JG_MEMORY_PRESSURE, 0, 900},
};
static const struct shape allocation_shapes[] = {
    {JG_MEMORY, 152 << 20, 9 << 20},
    {JG_MEMORY_LIMIT, 256 << 20, 0},
};
static const struct shape host_shapes[] = {
    {JG_CPU_TIME, 25000000, 4000000},
    {JG_MEMORY, 170 << 20, 9 << 20},
    {JG_MEMORY_TOTAL, 1024 << 20, 0},
};
static const struct shape recorder_shapes[] = {{JG_SAMPLES, 1, 0}, {JG_CPU_TIME, 500, 200}};
static const struct shape gpu_shapes[] = {
    {JG_MEMORY, 61 << 20, 4 << 20},
    {JG_MEMORY_TOTAL, 80 << 20, 0},
    {JG_GPU_JOB_MEMORY, 60 << 20, 4 << 20},
    {JG_GPU_MAIN_MEMORY, 0, 0},
    {JG_GPU_DESCENDANTS_MEMORY, 60 << 20, 4 << 20},
    {JG_GPU_JOB_UTIL, 85000, 15000},
    {JG_GPU_UTIL, 85000, 15000},
    {JG_GPU_MEMORY_UTIL, 40000, 20000},
    {JG_GPU_POWER, 550000, 120000},
    {JG_GPU_POWER_LIMIT, 700000, 0},
    {JG_GPU_ENERGY, 550000, 120000},
    {JG_GPU_TEMPERATURE, 66, 6},
    {JG_GPU_MEMORY_TEMPERATURE, 70, 6},
    {JG_GPU_SM_CLOCK, 1800, 180},
    {JG_GPU_MEMORY_CLOCK, 2619, 0},
    {JG_GPU_THROTTLED, 0, 0},
    {JG_GPU_SM_ACTIVE, 70000, 20000},
    {JG_GPU_SM_OCCUPANCY, 35000, 15000},
    {JG_GPU_TENSOR_ACTIVE, 40000, 20000},
    {JG_GPU_DRAM_ACTIVE, 30000, 20000},
    {JG_GPU_FP32_ACTIVE, 5000, 5000},
    {JG_GPU_FP16_ACTIVE, 5000, 5000},
    {JG_GPU_PCIE_TX, 100000, 900000},
    {JG_GPU_PCIE_RX, 900000, 900000},
    {JG_GPU_NVLINK_TX, 9000000, 9000000},
    {JG_GPU_NVLINK_RX, 9000000, 9000000},
};

static struct jg_writer writer;
static struct jg_frame frame;
static const struct shape *shapes[JG_MOST_SERIES];

#define DEFINE(list, device) define(list, JG_COUNT(list), device)
static void define(const struct shape *list, size_t count, const char *device)
{
    for (size_t i = 0; i < count; i++) {
        int index = jg_frame_add_on(&frame, list[i].metric, device);
        shapes[index] = &list[i];
        frame.values[index] = 0;
    }
}

static void begin(void)
{
    jg_writer_begin(&writer);
    struct jg_start start = {0};
    jg_fields_reset(jg_start_fields, &start);
    jg_buffer_add(&start.command, "torchrun\0train.py", sizeof "torchrun\0train.py");
    start.unix_us = INT64_C(1790000000) * JG_SECOND;
    start.interval_us = JG_SECOND;
    start.host_cpus = 32;
    jg_writer_add_fields(&writer, JG_RECORD_START, jg_start_fields, &start);
    jg_buffer_free(&start.command);
    for (enum jg_scope scope = JG_TREE; scope <= JG_DESCENDANTS; scope++)
        DEFINE(process_shapes, jg_scope_names[scope]);
    DEFINE(tree_shapes, "tree");
    DEFINE(cgroup_shapes, "cgroup");
    DEFINE(allocation_shapes, "allocation");
    DEFINE(host_shapes, "host");
    DEFINE(recorder_shapes, "recorder");
    for (int i = 0; i < GPUS; i++) {
        struct jg_gpu_record gpu = {0};
        jg_fields_reset(jg_gpu_record_fields, &gpu);
        gpu.is_allocated = gpu.is_used = 1;
        snprintf(gpu.device, sizeof gpu.device, "gpu%d", i);
        snprintf(gpu.uuid, sizeof gpu.uuid, "GPU-%d", i);
        snprintf(gpu.name, sizeof gpu.name, "Synthetic GPU");
        jg_writer_add_fields(&writer, JG_RECORD_GPU, jg_gpu_record_fields, &gpu);
        DEFINE(gpu_shapes, gpu.device);
    }
}

static void move_figures(void)
{
    for (int i = 0; i < frame.count && shapes[i]; i++) {
        int64_t value = shapes[i]->base + random() % (shapes[i]->noise + 1);
        frame.values[i] = value + (frame.series[i].kind == JG_COUNTER ? frame.values[i] : 0);
    }
}

static void end_epoch(int64_t count)
{
    int64_t epoch_ns = EPOCH_SAMPLES * INT64_C(1000000000);
    JG_AUTO_BUFFER payload = {0};
    jg_span_row_put(&payload, &(struct jg_span_row){.name = "epoch",
                                                    .pid = 1,
                                                    .thread = 1,
                                                    .parent = -1,
                                                    .start_ns = (count - 1) * epoch_ns,
                                                    .end_ns = count * epoch_ns});
    jg_writer_add_record(&writer, JG_RECORD_SPANS, &payload);
}

static void end(void)
{
    struct jg_end record;
    jg_fields_reset(jg_end_fields, &record);
    record.time_us = frame.time_us;
    record.exit_code = 0;
    jg_writer_add_fields(&writer, JG_RECORD_END, jg_end_fields, &record);
}

int main(int count, char **words)
{
    int64_t samples = count == 3 ? strtoll(words[2], NULL, 10) : 0;
    int fd = samples > 0 ? open(words[1], O_WRONLY | O_CREAT | O_TRUNC, 0666) : -1;
    if (fd < 0) {
        fputs("Usage: week FILE SAMPLES\n", stderr);
        return 2;
    }
    begin();
    int memory = jg_frame_find(&frame, JG_MEMORY, JG_TREE);
    int peak = jg_frame_add(&frame, JG_MEMORY_PEAK, JG_TREE);
    for (int64_t i = 1; i <= samples; i++) {
        frame.time_us = i * JG_SECOND;
        move_figures();
        frame.values[peak] = jg_max(frame.values[peak], frame.values[memory]);
        jg_writer_add_frame(&writer, &frame, JG_WRITE_NOW);
        if (i % EPOCH_SAMPLES == 0)
            end_epoch(i / EPOCH_SAMPLES);
        if (i == samples)
            end();
        if (i < samples && writer.out.size < JG_MIB)
            continue;
        if (jg_write_all(fd, writer.out.data, writer.out.size) < 0)
            return 1;
        jg_buffer_clear(&writer.out);
    }
    return 0;
}
