/* The reader of Python stacks. An input is an ELF file, or "L" and a line table, or else a list of
 * writes to a process's memory. Some of those come between the reader's reads. */
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "collect/native/frame_rules.h"
#include "collect/native/source_lines.h"
#include "collect/stacks/lines.h"
#include "collect/stacks/thread_ids.h"
#include "collect/stacks/walk.h"
#include "fuzz.h"

enum {
    MEMORY_BYTES = 1 << 16,
    RUNTIME = 0x1000,
    VERSION = 0x1800,
    BSS_BYTES = 0x1000,
    PID = 4321,
    /* Writes that wait for a read come again after so many. */
    PERIOD = 16,
    MOST_THREADS = 4,
    MOST_READS_PER_STACK = 20000,
};

struct __attribute__((packed)) write {
    uint8_t read; /* 0: at the start. Else before each read with this number, within the period */
    uint16_t address;
    uint64_t value;
};

static struct {
    const struct write *writes;
    size_t count;
    unsigned reads;
} job;

// NOLINTBEGIN(bugprone-reserved-identifier)
ssize_t __real_pread(int fd, void *bytes, size_t size, off_t offset);
ssize_t __wrap_pread(int fd, void *bytes, size_t size, off_t offset);
ssize_t __wrap_pread(int fd, void *bytes, size_t size, off_t offset)
{
    unsigned now = job.reads++ % PERIOD + 1;
    for (size_t i = 0; i < job.count; i++) {
        uint64_t value = job.writes[i].value;
        if (job.writes[i].read == now)
            REQUIRE(pwrite(fd, &value, sizeof value, job.writes[i].address) > 0);
    }
    return __real_pread(fd, bytes, size, offset);
}
// NOLINTEND(bugprone-reserved-identifier)

/* For the test that holds the seeds to their answers. */
static bool tells(void)
{
    return getenv("FUZZ_TELLS");
}

static void try_binary(int fd)
{
    struct jg_python_binary binary;
    if (jg_python_binary_read(&binary, fd, 0) && tells())
        printf("%ju %ju %d\n", (uintmax_t)binary.runtime, (uintmax_t)binary.version,
               binary.is_unmarked);
}

/* At a few addresses of its code, which a small seed has all functions among. */
static void try_native(int fd)
{
    JG_AUTO_ELF elf = {0};
    const Elf64_Shdr *code = jg_elf_open(&elf, fd) ? jg_elf_section(&elf, ".text") : NULL;
    for (uint64_t at = 0; code && at < code->sh_size && at < 64; at += 9) {
        char function[16];
        struct jg_frame_rule rule = jg_frame_rule_find(&elf, code->sh_addr + at);
        struct jg_source_line line = jg_source_line_find(&elf, code->sh_addr + at);
        bool has_name = jg_elf_name_function(&elf, code->sh_addr + at, function, sizeof function);
        REQUIRE(line.line >= 0 && strnlen(line.file, sizeof line.file) < sizeof line.file);
        if (tells() && has_name && rule.base && line.line > 0)
            printf("%s %s\n", function, basename(line.file));
    }
}

static void try_lines(const uint8_t *table, size_t size)
{
    static const int64_t positions[] = {-2, 0, 2, 300, 70000, INT32_MAX};
    for (int minor = 9; minor <= 11; minor++) {
        for (size_t i = 0; i < JG_COUNT(positions); i++) {
            REQUIRE(jg_python_line(minor, table, size, 1, positions[i]) >= 0);
            REQUIRE(jg_python_line(minor, table, size, INT32_MAX, positions[i]) >= 0);
        }
    }
    if (tells())
        printf("%d\n", jg_python_line(11, table, size, 1, 8));
}

static void check_stack(const struct jg_walk *walk)
{
    JG_EACH_ITEM (frame, &walk->frames, const struct jg_walked_frame) {
        REQUIRE(strlen(walk->names.data + frame->file) < JG_FILE_NAME_BYTES);
        REQUIRE(strlen(walk->names.data + frame->function) < JG_FUNCTION_NAME_BYTES);
    }
    struct jg_stack_table table = {0};
    jg_stack stack = jg_walk_keep(walk, &table);
    JG_AUTO_BUFFER text = {0};
    jg_buffer_add_text(&text, jg_format_place(&table, stack).text);
    require_printable(&text);
    for (; stack && tells(); stack = jg_stack_top(&table, stack).caller) {
        struct jg_code_frame frame = jg_stack_top(&table, stack);
        printf("%s:%d%s", frame.function, frame.line, frame.caller ? " " : "\n");
    }
    jg_stack_table_free(&table);
}

/* The first byte of memory says which symbols the program has. */
static void try_memory(int fd, uint8_t symbols)
{
    static struct jg_remote remote;
    struct jg_python_candidates candidates = {{{.runtime = symbols & 1 ? RUNTIME : 0,
                                                .version = symbols & 2 ? VERSION : 0,
                                                .bss = RUNTIME,
                                                .bss_bytes = BSS_BYTES}},
                                              1};
    struct jg_interpreter interpreter;
    jg_remote_begin(&remote, fd);
    if (jg_interpreter_identify(&interpreter, &candidates, &remote) != JG_PYTHON_KNOWN)
        return;
    JG_AUTO_BUFFER threads = {0};
    jg_interpreter_read_head(&interpreter, &remote);
    jg_interpreter_list_threads(&interpreter, &remote, &threads);
    struct jg_walk walk = {0};
    for (size_t i = 0; i < JG_ITEM_COUNT(&threads, uint64_t) && i < MOST_THREADS; i++) {
        uint64_t thread = JG_ITEMS(&threads, uint64_t)[i];
        jg_remote_begin(&remote, fd);
        jg_thread_read_own_id(&interpreter, &remote, &(struct jg_thread_ids){PID, PID, {0}},
                              thread);
        remote.failed = false;
        unsigned reads = job.reads;
        if (jg_walk_thread(&walk, &interpreter, &remote, thread))
            check_stack(&walk);
        REQUIRE(job.reads - reads < MOST_READS_PER_STACK);
    }
    jg_walk_free(&walk);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    job.count = job.reads = 0;
    if (size > 0 && data[0] == 'L') {
        try_lines(data + 1, size - 1);
        return 0;
    }
    JG_AUTO_CLOSE fd = memfd_create("memory", 0);
    if (size > 0 && data[0] == ELFMAG0) {
        REQUIRE(jg_write_all(fd, data, size) == 0);
        try_binary(fd);
        try_native(fd);
        return 0;
    }
    static uint8_t memory[MEMORY_BYTES + sizeof(uint64_t)];
    memset(memory, 0, sizeof memory);
    JG_AUTO_BUFFER later = {0};
    for (size_t at = 0; at + sizeof(struct write) <= size; at += sizeof(struct write)) {
        const struct write *write = (const struct write *)(data + at);
        if (write->read)
            jg_buffer_add(&later, write, sizeof *write);
        else
            memcpy(memory + write->address, &(uint64_t){write->value}, sizeof(uint64_t));
    }
    REQUIRE(jg_write_all(fd, memory, MEMORY_BYTES) == 0);
    job.writes = JG_ITEMS(&later, struct write);
    job.count = JG_ITEM_COUNT(&later, struct write);
    try_memory(fd, memory[0]);
    job.count = 0;
    return 0;
}
