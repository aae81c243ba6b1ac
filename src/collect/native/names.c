#include "collect/native/names.h"

#include "base/files.h"
#include "base/text.h"
#include "collect/native/source_lines.h"

struct named_frame {
    struct frame_key {
        uint64_t identity, offset;
    } key;
    uint32_t file, function; /* both 0 if it has no name */
    int32_t line;
};

static bool is_library(const char *path)
{
    return strstr(basename(path), ".so") != NULL;
}

static bool is_installed(const char *path)
{
    static const char *const folders[] = {"/usr/lib", "/lib", "/usr/bin/", "/bin/", "/usr/sbin/"};
    for (size_t i = 0; i < JG_COUNT(folders); i++) {
        if (jg_text_starts(path, folders[i]))
            return true;
    }
    return false;
}

static void name_frame(struct named_frame *frame, const struct jg_modules *modules,
                       const struct jg_module *module, uint64_t address,
                       struct jg_stack_table *table)
{
    const char *path = jg_module_path(modules, module);
    JG_AUTO_CLOSE fd = jg_module_open(modules, module);
    JG_AUTO_ELF elf = {0};
    char function[JG_FUNCTION_NAME_BYTES];
    if (!jg_elf_open(&elf, fd))
        return;
    address = jg_module_address(module, &elf, address);
    if (!jg_elf_name_function(&elf, address, function, sizeof function))
        return;
    struct jg_source_line source = {0};
    if (!module->wait && !is_installed(path))
        source = jg_source_line_find(&elf, address);
    if (source.line == 0 && (is_library(path) || is_installed(path)))
        snprintf(source.file, sizeof source.file, "[%s]", basename(path));
    else if (source.line == 0)
        jg_text_copy(source.file, sizeof source.file, path);
    frame->file = jg_stack_table_name(table, source.file);
    frame->function = jg_stack_table_name(table, function);
    frame->line = source.line;
}

static struct named_frame find_frame(struct jg_native_names *names,
                                     const struct jg_modules *modules, uint64_t address,
                                     struct jg_stack_table *table)
{
    const struct jg_module *module = jg_module_at(modules, address);
    if (!module || !module->identity)
        return (struct named_frame){0};
    struct frame_key key = {module->identity, address - module->start + module->offset};
    struct named_frame *frame = JG_MAP_FIND(&names->frames, struct named_frame, &key);
    if (!frame && (frame = JG_MAP_GET(&names->frames, struct named_frame, &key)))
        name_frame(frame, modules, module, address, table);
    return frame ? *frame : (struct named_frame){0};
}

/* The function that was called may have jumped on to another, and left no frame. */
static uint64_t called_address(const struct jg_unwinder *unwinder,
                               const struct jg_library_wait *wait)
{
    const struct jg_native_frame *frames = JG_ITEMS(&wait->frames, struct jg_native_frame);
    uint64_t target;
    jg_follows_call(unwinder, frames[wait->caller].address, &target);
    return jg_modules_wait_at(unwinder->modules, target) ? target
                                                         : frames[wait->caller - 1].address - 1;
}

jg_stack jg_native_stack_keep(struct jg_native_names *names, const struct jg_unwinder *unwinder,
                              const struct jg_library_wait *wait, struct jg_stack_table *table)
{
    const struct jg_native_frame *frames = JG_ITEMS(&wait->frames, struct jg_native_frame);
    size_t count = JG_ITEM_COUNT(&wait->frames, struct jg_native_frame);
    size_t innermost = wait->kind ? wait->caller - 1 : 0;
    jg_stack stack = 0;
    /* The outermost is the C library's start of a program or thread, though linked into it. */
    for (size_t i = count > 0 ? count - 1 : 0; i-- > innermost;) {
        uint64_t address =
            wait->kind && i == innermost ? called_address(unwinder, wait) : frames[i].address - 1;
        struct named_frame frame = find_frame(names, unwinder->modules, address, table);
        if (frame.function)
            stack = jg_stack_push(table, stack, frame.file, frame.function, frame.line);
    }
    return jg_stack_is_of_user(table, stack) ? stack : 0;
}

void jg_library_wait_name(const struct jg_unwinder *unwinder, const struct jg_library_wait *wait,
                          char *name, size_t capacity)
{
    uint64_t address = called_address(unwinder, wait);
    const struct jg_module *module = jg_module_at(unwinder->modules, address);
    name[0] = '\0';
    if (!module)
        return;
    JG_AUTO_CLOSE fd = jg_module_open(unwinder->modules, module);
    JG_AUTO_ELF elf = {0};
    char function[JG_FUNCTION_NAME_BYTES];
    if (!jg_elf_open(&elf, fd) ||
        !jg_elf_name_function(&elf, jg_module_address(module, &elf, address), function,
                              sizeof function))
        jg_text_copy(function, sizeof function,
                     basename(jg_module_path(unwinder->modules, module)));
    /* Each function of MPI has a second name, for profilers. */
    jg_text_copy(name, capacity, function + (strncasecmp(function, "PMPI_", strlen("PMPI_")) == 0));
}
