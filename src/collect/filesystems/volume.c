#include "collect/filesystems/volume.h"

#include "base/files.h"
#include "base/text.h"

static const char local_types[] = " ext2 ext3 ext4 xfs btrfs zfs f2fs tmpfs overlay vfat exfat ";
static const char dataless_types[] =
    " autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devpts devtmpfs efivarfs fusectl "
    "hugetlbfs mqueue nsfs proc pstore ramfs rpc_pipefs securityfs selinuxfs sysfs tracefs ";

void jg_mount_table_read(struct jg_mount_table *table, const char *process)
{
    jg_buffer_clear(&table->mounts);
    if (jg_read_path(&table->text, "/proc/%s/mountinfo", process) < 0)
        return;
    struct jg_mount mount;
    for (char *text = table->text.data, *line; (line = strsep(&text, "\n"));) {
        if (jg_parse_mount(line, &mount))
            jg_buffer_add(&table->mounts, &mount, sizeof mount);
    }
}

void jg_mount_table_free(struct jg_mount_table *table)
{
    jg_buffer_free(&table->mounts);
    jg_buffer_free(&table->text);
}

const struct jg_mount *jg_mount_with_id(const struct jg_mount_table *table, int64_t id)
{
    JG_EACH_ITEM (mount, &table->mounts, const struct jg_mount) {
        if (mount->id == id)
            return mount;
    }
    return NULL;
}

/* The rest of a path in that folder, from its slash on; or NULL. */
static const char *below(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length])
               ? path + length
               : NULL;
}

/* A later mount hides the earlier ones at its place. */
const struct jg_mount *jg_mount_of_path(const struct jg_mount_table *table, const char *path)
{
    const struct jg_mount *found = NULL;
    JG_EACH_ITEM (mount, &table->mounts, const struct jg_mount) {
        if (below(path, mount->point) && (!found || strlen(mount->point) >= strlen(found->point)))
            found = mount;
    }
    return found;
}

const struct jg_mount *jg_mount_translate(const struct jg_mount_table *table,
                                          const struct jg_mount *mount, char path[JG_PATH_BYTES])
{
    const char *rest = below(path, mount->point);
    char inside[2 * JG_PATH_BYTES];
    snprintf(inside, sizeof inside, "%s%s", mount->root, rest ? rest : "");
    JG_EACH_ITEM (own, &table->mounts, const struct jg_mount) {
        rest = below(inside, own->root);
        if (!rest || strcmp(own->device, mount->device) != 0)
            continue;
        snprintf(path, JG_PATH_BYTES, "%s%s", strcmp(own->point, "/") == 0 ? "" : own->point, rest);
        return own;
    }
    return NULL;
}

static bool is_among(const char *type, const char *types)
{
    char word[32];
    snprintf(word, sizeof word, " %s ", type);
    return strstr(types, word) != NULL;
}

bool jg_volume_of_mount(const struct jg_mount *mount, struct jg_volume *volume)
{
    if (!mount || !mount->is_writable || is_among(mount->type, dataless_types))
        return false;
    *volume = (struct jg_volume){.is_local = is_among(mount->type, local_types)};
    jg_text_copy(volume->device, sizeof volume->device, mount->device);
    jg_text_copy(volume->point, sizeof volume->point, mount->point);
    jg_text_copy(volume->source, sizeof volume->source, mount->source);
    return true;
}
