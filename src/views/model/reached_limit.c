#include "views/model/reached_limit.h"

#include "base/text.h"

enum {
    PATH_CHARACTERS = 60
};

static void add_around_path(struct jg_buffer *out, const char *before, const char *path,
                            const char *after)
{
    jg_buffer_add_text(out, before);
    jg_text_add_printable(out, path, PATH_CHARACTERS);
    jg_buffer_add_text(out, after);
}

void jg_describe_reached_limit(struct jg_buffer *out, const struct jg_reached_limit *limit)
{
    const struct jg_system_limit_info *info = &jg_system_limits[limit->which];
    if (limit->which == JG_DISK_SPACE)
        add_around_path(out, "the filesystem ", limit->path, " was full");
    else if (limit->which == JG_DISK_INODES)
        add_around_path(out, "the filesystem ", limit->path, " ran out of inodes");
    else if (limit->which == JG_INODE_QUOTA)
        add_around_path(out, "the quota of inodes on ", limit->path, " was used up");
    else if (limit->which == JG_DISK_QUOTA)
        add_around_path(out, limit->path[0] ? "the disk quota on " : "a disk quota", limit->path,
                        " was used up");
    else if (limit->which == JG_JAVA_HEAP)
        jg_buffer_printf(out, "its Java heap ran out of memory (%s)", info->setting);
    else
        jg_buffer_printf(out, "it reached its limit on %s (%s)", info->subject, info->setting);
}
