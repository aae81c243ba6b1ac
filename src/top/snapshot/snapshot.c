#include "top/snapshot/snapshot.h"

#include <stdlib.h>

const struct jg_zoom jg_zooms[JG_ZOOMS] = {
    {"whole job", INFINITY}, {"last hour", 3600}, {"last 5 min", 300},
    {"last minute", 60},     {"last 10 s", 10},
};

void jg_snapshot_free(struct jg_snapshot *snapshot)
{
    if (!snapshot)
        return;
    struct jg_buffer *buffers[] = {
        &snapshot->command,     &snapshot->verdict, &snapshot->place,
        &snapshot->phase,       &snapshot->meters,  &snapshot->per_gpu_meters,
        &snapshot->alert_times, &snapshot->charts,  &snapshot->gpu_charts,
        &snapshot->notices,     &snapshot->alerts,  &snapshot->findings};
    for (size_t i = 0; i < JG_COUNT(buffers); i++)
        jg_buffer_free(buffers[i]);
    struct jg_table *tables[] = {&snapshot->processes, &snapshot->gpus, &snapshot->ranks,
                                 &snapshot->phases};
    for (size_t i = 0; i < JG_COUNT(tables); i++)
        jg_table_free(tables[i]);
    free(snapshot);
}
