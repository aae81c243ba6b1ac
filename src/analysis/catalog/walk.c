#include "analysis/catalog/walk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "recording/place.h"

/* Some filesystems leave the type out of a folder's entries. */
static bool is_of_type(DIR *folder, const struct dirent *entry, unsigned char type)
{
    struct stat file;
    bool follows_links = type == DT_REG;
    if (entry->d_type != DT_UNKNOWN && !(entry->d_type == DT_LNK && follows_links))
        return entry->d_type == type;
    if (fstatat(dirfd(folder), entry->d_name, &file, follows_links ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
        return follows_links;
    return IFTODT(file.st_mode) == type;
}

static void list_folder(const char *path, struct jg_buffer *paths, struct jg_buffer *folders)
{
    JG_AUTO_FOLDER folder = opendir(path);
    if (!folder) {
        jg_buffer_add_string(paths, "%s", path);
        return;
    }
    const char *slash = jg_text_ends(path, "/") ? "" : "/";
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (jg_names_recording(entry->d_name) && is_of_type(folder, entry, DT_REG))
            jg_buffer_add_string(paths, "%s%s%s", path, slash, entry->d_name);
        else if (entry->d_name[0] != '.' && is_of_type(folder, entry, DT_DIR))
            jg_buffer_add_string(folders, "%s%s%s", path, slash, entry->d_name);
    }
}

void jg_walk_folder(const char *folder, struct jg_buffer *paths)
{
    JG_AUTO_BUFFER level = {0};
    jg_buffer_add_string(&level, "%s", folder);
    while (level.size > 0 || level.failed) {
        struct jg_buffer below = {0};
        JG_EACH_STRING (path, &level)
            list_folder(path, paths, &below);
        paths->failed |= level.failed;
        jg_buffer_free(&level);
        level = below;
    }
}
