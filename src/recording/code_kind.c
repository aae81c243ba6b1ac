#include "recording/code_kind.h"

#include "base/text.h"

enum {
    /* pip's have 8 lines, and setuptools' 33. */
    LONGEST_PACKAGE_COMMAND = 40
};

/* In lib/python3.12/, lib64/python3.14t/ or lib/python312.zip/. */
static bool is_standard(const char *file)
{
    for (const char *at = file; (at = strstr(at, "/python3")); at++) {
        size_t before = (size_t)(at - file);
        const char *end = at + strlen("/python3");
        end += strspn(end, ".0123456789t");
        if (((before >= 4 && memcmp(at - 4, "/lib", 4) == 0) ||
             (before >= 6 && memcmp(at - 6, "/lib64", 6) == 0)) &&
            (*end == '/' || jg_text_starts(end, "zip/")))
            return true;
    }
    return false;
}

enum jg_code_kind jg_code_kind_of(const char *file)
{
    static const char *const prompts[] = {"<stdin", "<python-input-", "<ipython-input-"};
    /* The last two are our own package when pip did not install it, and torch.compile's output. */
    static const char *const packages[] = {"/site-packages/", "/dist-packages/",
                                           "/python/jobgauge/", "/torchinductor_"};
    for (size_t i = 0; i < JG_COUNT(prompts); i++) {
        if (jg_text_starts(file, prompts[i]))
            return JG_CODE_USER;
    }
    if (jg_text_starts(file, "<frozen ") || jg_text_starts(file, "<frames ") || !file[0] ||
        (file[0] == '[' && jg_text_ends(file, "]")))
        return JG_CODE_STANDARD;
    if (file[0] == '<')
        return strcmp(file, "<string>") == 0 ? JG_CODE_WITHOUT_FILE : JG_CODE_PACKAGE;
    for (size_t i = 0; i < JG_COUNT(packages); i++) {
        if (strstr(file, packages[i]))
            return JG_CODE_PACKAGE;
    }
    return is_standard(file) ? JG_CODE_STANDARD : JG_CODE_USER;
}

bool jg_is_package_command(const char *file, int32_t line)
{
    const char *name = strrchr(file, '/');
    return name && name - file >= 4 && memcmp(name - 4, "/bin", 4) == 0 && !strchr(name, '.') &&
           line <= LONGEST_PACKAGE_COMMAND;
}

bool jg_is_start_of_worker(const char *file, const char *function)
{
    static const struct {
        const char *function, *file;
    } starts[] = {
        {"_bootstrap", "/multiprocessing/process.py"},
        {"_bootstrap", "/multiprocess/process.py"},
        {"_bootstrap", "/billiard/process.py"},
        {"spawn_main", "/spawn.py"},
        {"main", "/forkserver.py"},
        {"main", "/resource_tracker.py"},
    };
    for (size_t i = 0; i < JG_COUNT(starts); i++) {
        if (strcmp(function, starts[i].function) == 0 && jg_text_ends(file, starts[i].file))
            return true;
    }
    return false;
}
