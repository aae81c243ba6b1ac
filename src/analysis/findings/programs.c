#include "analysis/findings/programs.h"

#include <fnmatch.h>

enum jg_language jg_language_of(const char *name)
{
    /* PyTorch renames its processes to pt_main_thread and pt_data_worker. */
    static const struct {
        const char *pattern;
        enum jg_language language;
    } names[] = {{"python*", JG_PYTHON},  {"*.py", JG_PYTHON},
                 {"pt_*", JG_PYTHON},     {"ipython*", JG_PYTHON},
                 {"pytest", JG_PYTHON},   {"torchrun", JG_PYTHON},
                 {"jupyter*", JG_PYTHON}, {"ray::*", JG_PYTHON},
                 {"java", JG_JAVA},       {"R", JG_R}};
    for (size_t i = 0; i < JG_COUNT(names); i++) {
        if (fnmatch(names[i].pattern, name, 0) == 0)
            return names[i].language;
    }
    return JG_OTHER_LANGUAGE;
}

enum jg_language jg_language_in(const struct jg_digest *digest, const char *name)
{
    const struct jg_process_row *largest = NULL;
    JG_EACH_ITEM (row, &digest->processes, const struct jg_process_row)
        largest = !largest || row->peak_kib > largest->peak_kib ? row : largest;
    const char *command = basename(jg_buffer_text(&digest->start.command));
    return jg_language_of(name[0] ? name : largest ? largest->name : command);
}

bool jg_grows_by_design(const char *name)
{
    static const char *const patterns[] = {
        "cc1*", "f951", "lto1*", "clang*",  "rustc",  "javac",        "cicc",     "ptxas",
        "as",   "ld",   "ld.*",  "*-ld",    "*-ld.*", "mold",         "sort",     "shuf",
        "xz",   "lzma", "zstd",  "sqlite3", "duckdb", "redis-server", "memcached"};
    for (size_t i = 0; i < JG_COUNT(patterns); i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return false;
}
