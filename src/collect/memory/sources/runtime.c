#include "collect/memory/sources/runtime.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

#define UNBOUNDED_KIB (INT64_C(1) << 38)

enum {
    /* From this GOGC on, a heap may be 80% garbage, so its growth proves nothing. */
    LAZY_GOGC = 400,
    /* V8 holds two semi-spaces, and as much again for large young objects. */
    SEMI_SPACES = 3,
    /* Go's linker puts its note into the first page. */
    ELF_HEAD_BYTES = 4096,
};

static bool runs(pid_t pid, const char *prefix)
{
    char link[PATH_MAX], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "%s/proc/%d/exe", jg_process_root(), pid);
    const char *slash = readlink(link, program, sizeof program - 1) > 0 ? strrchr(program, '/') : 0;
    return slash && jg_text_starts(slash + 1, prefix);
}

/* What follows the last `name` in a run of words; or "". */
static const char *value_of(const struct jg_buffer *words, const char *name)
{
    const char *value = "";
    JG_EACH_STRING (word, words) {
        const char *found = strstr(word, name);
        if (found && (found == word || name[0] == '-'))
            value = found + strlen(name);
    }
    return value;
}

static int64_t size_kib(const char *text)
{
    int64_t bytes = 0;
    struct jg_error unused;
    return jg_parse_size(text, &bytes, &unused) == 0 ? jg_min(bytes / JG_KIB, UNBOUNDED_KIB) : 0;
}

static int64_t node_option_kib(const struct jg_buffer *words, const char *name)
{
    const char *value = value_of(words, name);
    return jg_clamp(jg_take_integer(&value), 0, UNBOUNDED_KIB / JG_KIB) * JG_KIB;
}

/* Node takes `_` for `-`. */
static int64_t node_heap_kib(struct jg_buffer *words)
{
    for (size_t i = 0; i < words->size; i++)
        words->data[i] = (char)(words->data[i] == '_' ? '-' : words->data[i]);
    return jg_max(node_option_kib(words, "--initial-heap-size="),
                  node_option_kib(words, "--initial-old-space-size=") +
                      SEMI_SPACES * node_option_kib(words, "--min-semi-space-size="));
}

static bool is_go(pid_t pid)
{
    static const char note[] = "\4\0\0\0Go\0"; /* the build id's type and owner */
    char head[ELF_HEAD_BYTES];
    JG_AUTO_CLOSE fd = jg_open("%s/proc/%d/exe", jg_process_root(), pid);
    ssize_t size = fd < 0 ? 0 : read(fd, head, sizeof head);
    return size > 0 && memmem(head, (size_t)size, note, sizeof note);
}

static int64_t go_heap_kib(pid_t pid, const struct jg_buffer *variables)
{
    const char *percent = value_of(variables, "GOGC=");
    if ((strcmp(percent, "off") != 0 && jg_parse_count(percent) < LAZY_GOGC) || !is_go(pid))
        return 0;
    int64_t limit_kib = size_kib(value_of(variables, "GOMEMLIMIT="));
    return limit_kib > 0 ? limit_kib : UNBOUNDED_KIB;
}

static int64_t declared_in(pid_t pid, const char *file, struct jg_buffer *words)
{
    if (jg_read_path(words, "%s/proc/%d/%s", jg_process_root(), pid, file) < 0)
        return 0;
    if (runs(pid, "node"))
        return node_heap_kib(words);
    int64_t of_r =
        jg_max(size_kib(value_of(words, "--min-vsize=")), size_kib(value_of(words, "R_VSIZE=")));
    return of_r > 0 && runs(pid, "R") ? of_r : go_heap_kib(pid, words);
}

int64_t jg_declared_heap_kib(pid_t pid, struct jg_buffer *text)
{
    int64_t kib = declared_in(pid, "cmdline", text);
    return kib > 0 ? kib : declared_in(pid, "environ", text);
}

static bool has_sigint(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return !line || strtoull(line + strlen(key), NULL, 16) >> (SIGINT - 1) & 1;
}

/* Py_FinalizeEx gives up the handler for SIGINT before it frees anything. */
bool jg_is_python_exiting(pid_t pid, struct jg_buffer *text)
{
    if (!runs(pid, "python") || jg_read_path(text, "%s/proc/%d/status", jg_process_root(), pid) < 0)
        return false;
    const char *status = jg_buffer_text(text);
    return !has_sigint(status, "\nSigCgt:") && !has_sigint(status, "\nSigIgn:");
}
