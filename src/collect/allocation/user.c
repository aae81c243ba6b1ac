#include "collect/allocation/user.h"

#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

static int64_t uid_of(const struct jg_environment *environment)
{
    if (!environment->foreign)
        return getuid();
    JG_AUTO_BUFFER status = {0};
    jg_read_path(&status, "%s/proc/%s/status", jg_sysroot(), environment->process);
    return jg_keyed_number(jg_buffer_text(&status), "Uid:");
}

/* /etc/passwd lacks the users of a directory service, who are named by their variables. But su,
 * sudo -E and containers can leave those naming someone else. */
void jg_user_find(struct jg_allocation *allocation, const struct jg_environment *environment)
{
    int64_t uid = uid_of(environment);
    if (allocation->user[0] || !jg_known(uid))
        return;
    const char *claimed = jg_environment_text(environment, "USER");
    claimed = claimed ? claimed : jg_environment_text(environment, "LOGNAME");
    const char *caller = jg_environment_text(environment, "SUDO_USER");
    const char *caller_uid = jg_environment_text(environment, "SUDO_UID");
    bool is_another = claimed && caller && caller_uid && strcmp(claimed, caller) == 0 &&
                      jg_parse_count(caller_uid) != uid;

    JG_AUTO_BUFFER users = {0};
    jg_read_path(&users, "%s/etc/passwd", jg_sysroot());
    for (char *rest = users.data, *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, ":");
        strsep(&line, ":");
        const char *id = strsep(&line, ":");
        if (id && jg_parse_count(id) == uid) {
            jg_text_copy(allocation->user, sizeof allocation->user, name);
            return;
        }
        is_another |= claimed && strcmp(name, claimed) == 0;
    }
    if (claimed && !is_another)
        jg_text_copy(allocation->user, sizeof allocation->user, claimed);
}
