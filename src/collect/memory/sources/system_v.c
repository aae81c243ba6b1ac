#include "collect/memory/sources/system_v.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "collect/memory/sources/segments.h"

/* The columns of /proc/sysvipc/shm that follow the key. */
enum column {
    ID = 0,
    MODE = 1, /* in octal */
    MAKER_PID = 3,
    MAKER_UID = 8,
    MADE_AT = 12,
    RESIDENT_BYTES = 13,
    COLUMNS
};

bool jg_system_v_has(const struct jg_buffer *own, int64_t id)
{
    JG_EACH_ITEM (segment, own, const struct jg_system_v_segment) {
        if (segment->id == id)
            return true;
    }
    return false;
}

static bool is_attached(const struct jg_buffer *uses, int64_t id)
{
    JG_EACH_ITEM (use, uses, const struct jg_segment_use) {
        if (use->is_system_v && use->mapping.inode == (uint64_t)id)
            return true;
    }
    return false;
}

/* Its maker may have been too brief to be found. */
static bool is_made_by_job(const int64_t *row, const struct jg_members *members,
                           const struct jg_buffer *uses, int64_t began_unix_us)
{
    pid_t maker = (pid_t)jg_clamp(row[MAKER_PID], 0, INT32_MAX);
    if (maker == 0 || row[MADE_AT] < began_unix_us / JG_SECOND)
        return false;
    return jg_members_find_even_if_gone(members, maker) ||
           (row[MAKER_UID] == geteuid() && is_attached(uses, row[ID]) && kill(maker, 0) < 0 &&
            errno == ESRCH);
}

void jg_system_v_update(struct jg_buffer *own, struct jg_members *members,
                        const struct jg_buffer *uses, int64_t began_unix_us)
{
    JG_AUTO_BUFFER former = *own;
    *own = (struct jg_buffer){0};
    if (jg_read_path(&members->text, "%s/proc/sysvipc/shm", jg_process_root()) < 0)
        return;
    char *cursor = members->text.data;
    for (const char *line; (line = strsep(&cursor, "\n"));) {
        line += strspn(line, " -");
        jg_take_integer(&line);
        int64_t row[COLUMNS];
        for (int column = 0; column < COLUMNS; column++)
            row[column] = jg_take_integer(&line);
        struct jg_system_v_segment segment = {
            row[ID], jg_min(row[RESIDENT_BYTES] / JG_KIB, INT64_C(1) << 38)};
        /* A removed segment stays listed for a while after its last user has ended. */
        bool is_removed = row[MODE] / 1000 % 2 == 1;
        if (is_removed && !is_attached(uses, row[ID]))
            continue;
        if (jg_known(row[RESIDENT_BYTES]) && (jg_system_v_has(&former, row[ID]) ||
                                              is_made_by_job(row, members, uses, began_unix_us)))
            jg_buffer_add(own, &segment, sizeof segment);
    }
}
