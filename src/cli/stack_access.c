#include "cli/stack_access.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "collect/stacks/layout.h"
#include "recorder/stacks/access.h"

enum {
    SCOPE_WITHOUT_PRIVILEGE = 3 /* no capability helps */
};

static bool can_read_own_memory(void)
{
    JG_AUTO_CLOSE fd = jg_open("/proc/self/mem");
    char byte = 0;
    return fd >= 0 && pread(fd, &byte, 1, (off_t)(uintptr_t)&byte) == 1;
}

static bool may_trace(void)
{
    static const char key[] = "\nCapEff:";
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "%s/proc/self/status", jg_sysroot());
    const char *line = strstr(jg_buffer_text(&text), key);
    return line && (strtoull(line + strlen(key), NULL, 16) >> CAP_SYS_PTRACE & 1);
}

struct jg_stack_access jg_stack_access_find(void)
{
    int scope = jg_yama_scope();
    bool can_read = can_read_own_memory(),
         is_privileged = scope < SCOPE_WITHOUT_PRIVILEGE && may_trace();
    return (struct jg_stack_access){
        scope, can_read,
        .by_run = can_read && (is_privileged || jg_access_route(scope, true) != JG_ACCESS_BY_JOB),
        .by_attach =
            can_read && (is_privileged || jg_access_route(scope, false) != JG_ACCESS_BY_JOB)};
}

const char *jg_stack_access_lack(const struct jg_stack_access *access)
{
    return access->by_run            ? NULL
           : access->can_read_memory ? "kernel.yama.ptrace_scope is above 1; give `run` --python"
                                     : "this kernel lets no one read /proc/PID/mem";
}

void jg_stack_access_describe(struct jg_buffer *lines, const struct jg_stack_access *access)
{
    if (!access->can_read_memory)
        return;
    jg_buffer_add_string(lines, "Read from CPython 3.%d to 3.%d, by %s", JG_OLDEST_PYTHON,
                         JG_NEWEST_PYTHON,
                         access->by_attach ? "`run`, `attach` and track()"
                         : access->by_run  ? "`run` and track()"
                                           : "`run --python` and track()");
    if (!access->by_attach)
        jg_buffer_add_string(lines, "Not by %s`attach`, since kernel.yama.ptrace_scope is %d",
                             access->by_run ? "" : "plain `run` or ", access->yama_scope);
    else if (access->yama_scope > 0)
        jg_buffer_add_string(lines,
                             "kernel.yama.ptrace_scope is %d, which CAP_SYS_PTRACE overrides",
                             access->yama_scope);
}

static void put_version(struct jg_json *json, const char *key, int minor)
{
    char text[16];
    snprintf(text, sizeof text, "3.%d", minor);
    jg_json_string(json, key, text);
}

void jg_stack_access_put_json(struct jg_json *json, const struct jg_stack_access *access)
{
    jg_json_open(json, "stacks", '{');
    jg_json_bool(json, "run", access->by_run);
    jg_json_bool(json, "run_with_python", access->can_read_memory);
    jg_json_bool(json, "track", access->can_read_memory);
    jg_json_bool(json, "attach", access->by_attach);
    jg_json_integer(json, "ptrace_scope", access->yama_scope);
    put_version(json, "oldest_python", JG_OLDEST_PYTHON);
    put_version(json, "newest_python", JG_NEWEST_PYTHON);
    jg_json_close(json, '}');
}
