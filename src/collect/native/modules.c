#include "collect/native/modules.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/map.h"
#include "base/text.h"

static enum jg_wait_kind wait_of_library(const char *name)
{
    static const char *const of_ranks[] = {
        "libmpi.",  "libmpi_", "libmpich", "libmpifort", "libmpicxx", "libopen-pal", "mca_",
        "libmca_",  "libucp.", "libuct",   "libucs.",    "libucc",    "libpsm",      "libfabric",
        "libhcoll", "libnccl", "librccl",  "liboshmem.", "libccl."};
    static const char *const of_gpus[] = {"libcuda.", "libcudart", "libamdhip64", "libhsa-runtime"};
    for (size_t i = 0; i < JG_COUNT(of_ranks); i++) {
        if (jg_text_starts(name, of_ranks[i]))
            return JG_WAIT_COLLECTIVE;
    }
    for (size_t i = 0; i < JG_COUNT(of_gpus); i++) {
        if (jg_text_starts(name, of_gpus[i]))
            return JG_WAIT_GPU;
    }
    return JG_WAIT_NONE;
}

static void parse_line(struct jg_modules *modules, const char *line)
{
    const char *rights = strchr(line, ' '), *path = strchr(line, '/');
    bool is_stack = !path && jg_text_ends(line, " [stack]");
    struct jg_module module = {.path = modules->paths.size};
    int from = 0, to = 0;
    if (!rights ||
        (!is_stack && !jg_text_starts(rights, " r-x") && !jg_text_starts(rights, " rwx")) ||
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %n%*s %*s%n", &module.start,
               &module.end, &module.offset, &from, &to) != 3)
        return;
    if (is_stack) {
        modules->stack_start = module.start;
        modules->stack_end = module.end;
        return;
    }
    module.identity = path && to > from ? jg_hash(line + from, (size_t)(to - from)) | 1 : 0;
    module.wait = path ? wait_of_library(strrchr(path, '/') + 1) : JG_WAIT_NONE;
    jg_buffer_add_string(&modules->paths, "%s", path ? path : "");
    if (modules->paths.failed || !jg_buffer_push(&modules->all, &module, sizeof module) ||
        !module.wait)
        return;
    modules->waiting_start = modules->waiting_end ? modules->waiting_start : module.start;
    modules->waiting_end = module.end;
}

void jg_modules_parse(struct jg_modules *modules, char *maps)
{
    jg_buffer_clear(&modules->all);
    jg_buffer_clear(&modules->paths);
    *modules =
        (struct jg_modules){.pid = modules->pid, .all = modules->all, .paths = modules->paths};
    for (const char *line; (line = strsep(&maps, "\n"));)
        parse_line(modules, line);
}

void jg_modules_read(struct jg_modules *modules, pid_t pid)
{
    JG_AUTO_BUFFER maps = {0};
    jg_read_path(&maps, "/proc/%d/maps", pid);
    modules->pid = pid;
    jg_modules_parse(modules, maps.data);
}

void jg_modules_free(struct jg_modules *modules)
{
    jg_buffer_free(&modules->all);
    jg_buffer_free(&modules->paths);
}

const struct jg_module *jg_module_at(const struct jg_modules *modules, uint64_t address)
{
    const struct jg_module *all = JG_ITEMS(&modules->all, struct jg_module);
    for (size_t low = 0, high = JG_ITEM_COUNT(&modules->all, struct jg_module); low < high;) {
        size_t middle = (low + high) / 2;
        if (address < all[middle].start)
            high = middle;
        else if (address >= all[middle].end)
            low = middle + 1;
        else
            return &all[middle];
    }
    return NULL;
}

const char *jg_module_path(const struct jg_modules *modules, const struct jg_module *module)
{
    return modules->paths.data + module->path;
}

enum jg_wait_kind jg_modules_wait_at(const struct jg_modules *modules, uint64_t address)
{
    const struct jg_module *module =
        address >= modules->waiting_start && address < modules->waiting_end
            ? jg_module_at(modules, address)
            : NULL;
    return module ? module->wait : JG_WAIT_NONE;
}

int jg_module_open(const struct jg_modules *modules, const struct jg_module *module)
{
    const char *path = jg_module_path(modules, module);
    /* A program that has been compiled anew since it started is still there for its process. */
    if (module == JG_ITEMS(&modules->all, struct jg_module) && jg_text_ends(path, " (deleted)"))
        return jg_open("/proc/%d/exe", modules->pid);
    return module->identity && !jg_text_starts(path, "/dev/")
               ? jg_open("/proc/%d/root%s", modules->pid, path)
               : -1;
}

uint64_t jg_module_address(const struct jg_module *module, const struct jg_elf *elf,
                           uint64_t address)
{
    return jg_elf_address_at(elf, address - module->start + module->offset);
}
