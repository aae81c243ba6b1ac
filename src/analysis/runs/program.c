#include "analysis/runs/program.h"

#include "base/text.h"

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool names_script(const char *word)
{
    static const char *const suffixes[] = {".py", ".sh", ".R",  ".r",  ".jl",
                                           ".pl", ".rb", ".js", ".jar"};
    const char *suffix = word[0] == '-' || strchr(word, ' ') ? NULL : strrchr(word, '.');
    for (size_t i = 0; suffix && i < JG_COUNT(suffixes); i++) {
        if (strcmp(suffix, suffixes[i]) == 0)
            return true;
    }
    return false;
}

const char *jg_program_of(char program[JG_PROGRAM_BYTES], const struct jg_buffer *command)
{
    const char *first = file_name(jg_buffer_text(command)), *before = NULL;
    jg_text_copy(program, JG_PROGRAM_BYTES, first);
    if (names_script(first))
        return NULL;
    JG_EACH_STRING (word, command) {
        bool is_module = before && strcmp(before, "-m") == 0 && jg_text_starts(first, "python");
        if (is_module || (before && names_script(word))) {
            snprintf(program, JG_PROGRAM_BYTES, "%.40s %s%.80s", first, is_module ? "-m " : "",
                     file_name(word));
            return word;
        }
        before = word;
    }
    return NULL;
}
