#include "analysis/job/lockstep.h"

#include "base/clock.h"

/* The others wait longer by this share of the time. */
#define LEAST_LAG_SHARE 0.2
/* Processes are ranks of one launch if their starts and lengths differ by less than this share. */
#define SAME_LAUNCH_SHARE 0.3
/* A place is named if it explains this share of the lag. */
#define LEAST_PLACE_SHARE 0.3

enum {
    MOST_CANDIDATES = 8
};

struct process {
    struct process_key {
        int64_t recording, pid;
    } key;
    int64_t rank;
    double start_seconds, seconds, waiting_seconds;
    bool is_peer;
};

struct place {
    uint64_t stack;
    double own_seconds, others_seconds, others_waiting_seconds;
};

static struct process_key key_of(const struct jg_rank_time *time)
{
    return (struct process_key){(int64_t)time->recording, time->row.key.pid};
}

static void list_processes(struct jg_map *processes, const struct jg_job *job)
{
    JG_EACH_ITEM (time, &job->code.rank_times.items, const struct jg_rank_time) {
        struct process_key key = key_of(time);
        struct process *process = JG_MAP_GET(processes, struct process, &key);
        if (!process)
            continue;
        double start = jg_seconds(time->from_us), seconds = jg_seconds(time->row.wall_us);
        process->start_seconds =
            process->seconds > 0 ? jg_smaller(process->start_seconds, start) : start;
        process->rank = time->row.rank;
        process->seconds += seconds;
        process->waiting_seconds += time->row.key.waits ? seconds : 0;
    }
}

/* Of the time that they do not wait, since ranks are first counted at different moments. */
static double working_seconds(const struct process *process)
{
    return process->seconds - process->waiting_seconds;
}

/* Marks its peers, and returns the median of their shares of waiting. */
static double find_peers(const struct jg_map *processes, const struct process *own, size_t *count)
{
    JG_AUTO_BUFFER shares = {0};
    JG_EACH_ITEM (other, &processes->items, struct process) {
        other->is_peer = other != own &&
                         fabs(other->seconds - own->seconds) < SAME_LAUNCH_SHARE * own->seconds &&
                         fabs(other->start_seconds - own->start_seconds) <
                             SAME_LAUNCH_SHARE * own->seconds + JG_SHORTEST_FINDING_SECONDS;
        if (other->is_peer)
            jg_buffer_add(&shares, &(double){other->waiting_seconds / other->seconds},
                          sizeof(double));
    }
    jg_buffer_sort(&shares, sizeof(double), jg_compare_doubles);
    *count = JG_ITEM_COUNT(&shares, double);
    return *count > 0 ? JG_ITEMS(&shares, double)[(*count - 1) / 2] : NAN;
}

static void find_places(struct jg_lagging_rank *lagging, const struct jg_job *job,
                        const struct jg_map *processes, const struct process *own)
{
    JG_AUTO_MAP places = {0};
    JG_EACH_ITEM (time, &job->code.rank_times.items, const struct jg_rank_time) {
        struct process_key key = key_of(time);
        const struct process *process = JG_MAP_FIND(processes, struct process, &key);
        struct place *place =
            process && time->row.key.place
                ? JG_MAP_GET(&places, struct place, &(uint64_t){time->row.key.place})
                : NULL;
        double seconds = jg_seconds(time->row.wall_us);
        if (place && process == own && !time->row.key.waits)
            place->own_seconds += seconds;
        else if (place && process->is_peer)
            *(time->row.key.waits ? &place->others_waiting_seconds : &place->others_seconds) +=
                seconds;
    }
    double most_waiting = 0;
    lagging->place_seconds =
        LEAST_PLACE_SHARE * (lagging->usual_waiting_seconds - lagging->waiting_seconds);
    JG_EACH_ITEM (place, &places.items, const struct place) {
        double more = place->own_seconds - place->others_seconds / (double)lagging->others;
        if (more > lagging->place_seconds) {
            lagging->place_seconds = more;
            lagging->place = (jg_stack)place->stack;
        }
        if (place->others_waiting_seconds > most_waiting) {
            most_waiting = place->others_waiting_seconds;
            lagging->usual_place = (jg_stack)place->stack;
        }
    }
}

static int most_working_first(const void *a, const void *b)
{
    const struct process *const *one = a, *const *other = b;
    int order = JG_COMPARE(working_seconds(*other), working_seconds(*one));
    return order ? order : JG_COMPARE(*one, *other);
}

bool jg_find_lagging_rank(const struct jg_job *job, struct jg_lagging_rank *lagging)
{
    JG_AUTO_MAP processes = {0};
    JG_AUTO_BUFFER order = {0};
    list_processes(&processes, job);
    JG_EACH_ITEM (process, &processes.items, const struct process)
        jg_buffer_add(&order, &process, sizeof(const struct process *));
    jg_buffer_sort(&order, sizeof(const struct process *), most_working_first);
    for (size_t i = 0; i < MOST_CANDIDATES && i < JG_ITEM_COUNT(&order, const struct process *);
         i++) {
        const struct process *own = JG_ITEMS(&order, const struct process *)[i];
        size_t others;
        double usual = find_peers(&processes, own, &others) * own->seconds;
        if (!(usual - own->waiting_seconds >=
              jg_larger(LEAST_LAG_SHARE * own->seconds, JG_SHORTEST_FINDING_SECONDS)))
            continue;
        *lagging = (struct jg_lagging_rank){(size_t)own->key.recording,
                                            own->key.pid,
                                            own->rank,
                                            others,
                                            own->start_seconds,
                                            own->seconds,
                                            own->waiting_seconds,
                                            usual,
                                            0,
                                            0,
                                            0};
        find_places(lagging, job, &processes, own);
        return true;
    }
    return false;
}
