#include "collect/stacks/find.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

struct code_mapping {
    uint64_t start, offset;
    char identity[sizeof((struct jg_known_binary *)0)->identity];
    const char *path;
};

/* Only the loader maps a file's code, so ctypes' second mapping of a file does not mislead. */
static bool parse_code_mapping(const char *line, struct code_mapping *mapping)
{
    const char *rights = strchr(line, ' ');
    mapping->path = strchr(line, '/');
    int from = 0, to = 0;
    if (!rights || !jg_text_starts(rights, " r-xp") || !mapping->path ||
        sscanf(line, "%" SCNx64 "-%*x %*s %n%" SCNx64 " %*s %*s%n", &mapping->start, &from,
               &mapping->offset, &to) != 2)
        return false;
    snprintf(mapping->identity, sizeof mapping->identity, "%.*s", to - from, line + from);
    return true;
}

static const struct jg_known_binary *read_binary(struct jg_python_finder *finder, pid_t pid,
                                                 const struct code_mapping *mapping,
                                                 bool is_executable)
{
    for (int i = 0; i < JG_REMEMBERED_BINARIES; i++) {
        if (strcmp(finder->known[i].identity, mapping->identity) == 0)
            return &finder->known[i];
    }
    /* Both ways lead into a container too. */
    JG_AUTO_CLOSE fd = is_executable ? jg_open("/proc/%d/exe", pid)
                                     : jg_open("/proc/%d/root%s", pid, mapping->path);
    /* After chroot(), the path is given as we see it. */
    if (fd < 0 && !is_executable)
        fd = jg_open("%s", mapping->path);
    if (fd < 0)
        return NULL;
    struct jg_known_binary *known = &finder->known[finder->next++ % JG_REMEMBERED_BINARIES];
    jg_text_copy(known->identity, sizeof known->identity, mapping->identity);
    known->is_elf = jg_python_binary_read(&known->binary, fd, mapping->offset);
    return known;
}

static struct jg_python_binary relocate(struct jg_python_binary binary, uint64_t start)
{
    uint64_t shift = start - binary.mapped_at;
    binary.runtime += binary.runtime ? shift : 0;
    binary.version += binary.version ? shift : 0;
    binary.bss += shift;
    return binary;
}

bool jg_python_find(struct jg_python_finder *finder, pid_t pid,
                    struct jg_python_candidates *candidates)
{
    *candidates = (struct jg_python_candidates){0};
    char link[32], executable[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    JG_AUTO_BUFFER maps = {0};
    if (readlink(link, executable, sizeof executable - 1) < 0 ||
        jg_read_path(&maps, "/proc/%d/maps", pid) < 0)
        return false;
    bool has_seen_executable = false;
    char *rest = maps.data;
    for (const char *line;
         (line = strsep(&rest, "\n")) && candidates->count < JG_MOST_CANDIDATES;) {
        struct code_mapping mapping;
        if (!parse_code_mapping(line, &mapping))
            continue;
        const char *name = strrchr(mapping.path, '/') + 1;
        bool is_executable = !has_seen_executable && strcmp(mapping.path, executable) == 0;
        const struct jg_known_binary *known =
            is_executable || jg_text_starts(name, "libpython3")
                ? read_binary(finder, pid, &mapping, is_executable)
                : NULL;
        has_seen_executable |= is_executable;
        if (!known || !known->is_elf)
            continue;
        struct jg_python_binary binary = relocate(known->binary, mapping.start);
        if (!binary.runtime && !binary.is_unmarked)
            continue;
        candidates->all[candidates->count++] = is_executable ? candidates->all[0] : binary;
        if (is_executable)
            candidates->all[0] = binary;
    }
    return candidates->count > 0;
}
