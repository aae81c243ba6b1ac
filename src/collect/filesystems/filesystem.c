#include "collect/filesystems/filesystem.h"

#include <unistd.h>

#include "base/number.h"
#include "base/text.h"

struct room_question {
    struct jg_filesystem_place place;
    bool has_room;
    struct jg_room room;
};

struct files_question {
    struct jg_filesystem_place place;
    struct jg_file_search search;
    bool searches_all;
    struct jg_new_files found;
};

void jg_filesystem_init(struct jg_filesystem *filesystem, const struct jg_volume *volume)
{
    *filesystem =
        (struct jg_filesystem){.place = {.volume = *volume, .user = geteuid(), .group = getegid()}};
}

/* The top keeps its slash. */
static void copy_folder(char *to, const char *folder, size_t length)
{
    jg_text_copy(to, (size_t)jg_clamp((int64_t)length + 1, 2, JG_PATH_BYTES), folder);
}

void jg_filesystem_add_folder(struct jg_filesystem *filesystem, const char *folder, size_t length)
{
    char(*folders)[JG_PATH_BYTES] = filesystem->place.folders;
    char added[JG_PATH_BYTES] = "";
    copy_folder(added, folder, length);
    size_t place = 0;
    while (place < JG_FILESYSTEM_FOLDERS - 1 && strcmp(folders[place], added) != 0)
        place++;
    memmove(folders + 1, folders, place * sizeof *folders);
    memcpy(folders[0], added, sizeof added);
}

void jg_filesystem_append_folder(struct jg_filesystem *filesystem, const char *folder,
                                 size_t length)
{
    char(*folders)[JG_PATH_BYTES] = filesystem->place.folders;
    char added[JG_PATH_BYTES] = "";
    copy_folder(added, folder, length);
    for (int i = 0; i < JG_FILESYSTEM_FOLDERS && strcmp(folders[i], added) != 0; i++) {
        if (!folders[i][0]) {
            memcpy(folders[i], added, sizeof added);
            return;
        }
    }
}

static bool read_room_at(struct room_question *question, const char *folder)
{
    const struct jg_filesystem_place *place = &question->place;
    char path[JG_PATH_BYTES + 32];
    if (place->root_pid)
        snprintf(path, sizeof path, "/proc/%d/root%s", place->root_pid, folder);
    else
        jg_text_copy(path, sizeof path, folder);
    return *folder &&
           jg_room_read(path, &place->volume, place->user, place->group, &question->room);
}

static void read_room(void *data)
{
    struct room_question *question = data;
    question->has_room = read_room_at(question, question->place.folders[0]) ||
                         read_room_at(question, question->place.volume.point);
}

void jg_filesystem_ask_room(struct jg_filesystem *filesystem)
{
    if (!filesystem->errand)
        filesystem->errand =
            jg_errand_start(read_room, &(struct room_question){.place = filesystem->place},
                            sizeof(struct room_question));
}

bool jg_filesystem_take_room(struct jg_filesystem *filesystem, int64_t deadline_us)
{
    const struct room_question *answer = jg_errand_await(filesystem->errand, deadline_us);
    if (!answer)
        return false;
    /* After an unmount the path leads to the filesystem below. */
    bool is_good =
        answer->has_room && (!filesystem->has_room || answer->room.type == filesystem->room.type);
    /* Some servers always say that no inode is free. */
    bool counts_inodes = filesystem->place.volume.is_local || answer->room.free_inodes != 0 ||
                         answer->room.is_inode_quota ||
                         (filesystem->has_room && jg_known(filesystem->room.free_inodes));
    if (is_good)
        filesystem->room = answer->room;
    if (is_good && !counts_inodes)
        filesystem->room.inodes = filesystem->room.free_inodes = JG_UNKNOWN;
    filesystem->has_room |= is_good;
    jg_errand_drop(&filesystem->errand);
    return is_good;
}

static void find_files(void *data)
{
    struct files_question *question = data;
    struct jg_filesystem_place *place = &question->place;
    char *folders[JG_FILESYSTEM_FOLDERS + 2] = {0}, **next = folders;
    for (int i = 0; i < JG_FILESYSTEM_FOLDERS && place->folders[i][0]; i++)
        *next++ = place->folders[i];
    if (question->searches_all && place->volume.is_local)
        *next = place->volume.point;
    jg_new_files_find(&question->search, folders, &question->found);
}

void jg_filesystem_ask_files(struct jg_filesystem *filesystem, struct jg_file_search search,
                             bool searches_all)
{
    struct files_question question = {filesystem->place, search, searches_all, {0}};
    question.search.user = filesystem->place.user;
    question.search.wants_only_capped = !searches_all;
    question.search.seen = filesystem->seen;
    if (!filesystem->errand && !filesystem->place.root_pid)
        filesystem->errand = jg_errand_start(find_files, &question, sizeof question);
}

bool jg_filesystem_take_files(struct jg_filesystem *filesystem, int64_t deadline_us,
                              struct jg_new_files *found)
{
    const struct files_question *answer = jg_errand_await(filesystem->errand, deadline_us);
    if (!answer)
        return false;
    *found = answer->found;
    jg_errand_drop(&filesystem->errand);
    return true;
}
