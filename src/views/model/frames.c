#include "views/model/frames.h"

static bool is_in_users_folder(struct jg_code_frame frame)
{
    return frame.kind == JG_CODE_USER && frame.file[0] == '/';
}

size_t jg_user_folder_length(const struct jg_stack_table *table)
{
    const char *first = NULL;
    size_t length = 0;
    for (jg_stack stack = 1; stack <= jg_stack_table_count(table); stack++) {
        struct jg_code_frame frame = jg_stack_top(table, stack);
        if (!is_in_users_folder(frame))
            continue;
        if (!first) {
            first = frame.file;
            length = strlen(first);
        }
        while (first[length - 1] != '/' || strncmp(first, frame.file, length) != 0)
            length--;
    }
    return length > 1 ? length : 0;
}

const char *jg_short_file(struct jg_code_frame frame, size_t user_folder_length)
{
    if (frame.kind == JG_CODE_USER)
        return frame.file + (is_in_users_folder(frame) ? user_folder_length : 0);
    const char *root = frame.kind == JG_CODE_STANDARD ? "/python3" : "-packages/", *last = NULL;
    for (const char *at = frame.file; (at = strstr(at, root)); at++)
        last = at;
    const char *slash = last ? strchr(last + 1, '/') : NULL;
    return slash ? slash + 1 : frame.file;
}
