/* Feeds logged readings from standard input to the estimator. After each it prints the time in
 * microseconds, then the level, the peak and the possible peak in KiB, and the peak's source. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "readings.h"

static void get_numbers(const char *line, void *item, size_t bytes)
{
    char *at = (char *)line + 1;
    for (int64_t *number = item; bytes > 0 && *at == ' '; bytes -= sizeof *number)
        *number++ = strtoll(at, &at, 10);
    if (bytes > 0 || *at != '\n') {
        fprintf(stderr, "this line does not fit readings.h: %s", line);
        exit(2);
    }
}

static void add_item(const char *line, struct jg_buffer *list, size_t bytes)
{
    if (!jg_buffer_reserve(list, bytes))
        exit(1);
    get_numbers(line, list->data + list->size, bytes);
    list->size += bytes;
}

static void print(const struct jg_memory_figures *figures, int64_t time_us)
{
    printf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s\n", time_us, figures->level,
           figures->peak, figures->possible_peak, jg_peak_source_names[figures->source]);
}

int main(void)
{
    static struct jg_estimate estimate;
    static struct jg_counters counters;
    static struct jg_evidence evidence;
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        if (line[0] == PROCESS_LINE)
            add_item(line, &counters.processes, sizeof(struct jg_process_reading));
        if (line[0] == FORK_LINE)
            add_item(line, &evidence.forks, sizeof(struct jg_fork_reading));
        if (line[0] == ROLLUP_LINE)
            add_item(line, &evidence.rollups, sizeof(struct jg_rollup_reading));
        if (line[0] == GROUP_LINE)
            get_numbers(line, &evidence.group, sizeof evidence.group);
        if (line[0] == OBJECTS_LINE)
            get_numbers(line, &evidence.objects, sizeof evidence.objects);
        if (line[0] != COUNTERS_LINE)
            continue;
        get_numbers(line, &counters, COUNTERS_BYTES);
        jg_estimate_take_counters(&estimate, &counters);
        jg_estimate_take_looks(&estimate, &evidence);
        jg_estimate_take_evidence(&estimate, &counters, &evidence);
        print(&estimate.figures, counters.to_us);
        jg_buffer_clear(&counters.processes);
        jg_buffer_clear(&evidence.forks);
        jg_buffer_clear(&evidence.rollups);
    }
    return 0;
}
