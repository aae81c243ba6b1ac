#include "collect/stacks/interpreter.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MOST_INTERPRETERS = 64,
    /* CPython's own takes 300 KiB at most. A program that embeds it may have gigabytes. */
    MOST_SEARCHED_BYTES = 4 << 20,
    LONGEST_VERSION = 16,
    /* In an interpreter of 3.9, the pointer back to its runtime. */
    INTERPRETER_RUNTIME = 16,
    MOST_GUESSES = 256,
};

/* sys.version, such as "3.9.18 (main, ..." or "3.10.0rc2+ (default, ...". */
static bool parse_version(const char *text, struct jg_python_version *version)
{
    char *end;
    if (text[0] != '3' || text[1] != '.' || !isdigit((unsigned char)text[2]))
        return false;
    long minor = strtol(text + 2, &end, 10);
    size_t digits = *end == '.' ? strspn(end + 1, "0123456789") : 0;
    if (digits == 0 || minor > UINT8_MAX)
        return false;
    end += 1 + digits;
    *version = (struct jg_python_version){3, (int)minor, *end == 'a' || *end == 'b', false};
    return end[strspn(end, "abrc+0123456789")] == ' ';
}

static uint64_t searched_end(const struct jg_python_binary *binary)
{
    return binary->bss +
           (binary->bss_bytes < MOST_SEARCHED_BYTES ? binary->bss_bytes : MOST_SEARCHED_BYTES);
}

/* An interpreter that starts formats its version into a static array. */
static bool search_version(struct jg_remote *remote, const struct jg_python_binary *binary,
                           struct jg_python_version *version)
{
    for (uint64_t at = binary->bss; at < searched_end(binary) && !remote->failed;) {
        const unsigned char *bytes;
        size_t size = jg_remote_view(remote, at, &bytes);
        const unsigned char *three = size ? memchr(bytes, '3', size) : NULL;
        at += three ? (size_t)(three - bytes) : size;
        if (!three)
            continue;
        char text[1 + LONGEST_VERSION + 1] = "";
        jg_remote_read(remote, at++ - 1, text, sizeof text - 1);
        if (!isalnum((unsigned char)text[0]) && parse_version(text + 1, version))
            return true;
    }
    return false;
}

/* The runtime of 3.9 names its first interpreter twice in a row, and that points back. */
static uint64_t search_runtime(struct jg_remote *remote, const struct jg_python_binary *binary,
                               const struct jg_python_layout *layout)
{
    int guesses = 0;
    for (uint64_t at = binary->bss / 8 * 8; at < searched_end(binary) && guesses < MOST_GUESSES;
         at += 8) {
        uint64_t pair[2], runtime = at - layout->runtime_interpreters;
        jg_remote_read(remote, at, pair, sizeof pair);
        if (remote->failed)
            break;
        if (pair[0] < JG_REMOTE_PAGE_BYTES || pair[0] != pair[1] ||
            (pair[0] >= binary->bss && pair[0] < searched_end(binary)))
            continue;
        guesses++;
        if (jg_remote_u64(remote, pair[0] + INTERPRETER_RUNTIME) == runtime)
            return runtime;
        remote->failed = false;
    }
    return 0;
}

static bool read_version(struct jg_remote *remote, const struct jg_python_binary *binary,
                         struct jg_python_version *version)
{
    if (binary->runtime && jg_python_read_version(remote, binary->runtime, version))
        return true;
    if (!binary->version)
        return search_version(remote, binary, version);
    *version = jg_python_version_of(jg_remote_u64(remote, binary->version));
    return !remote->failed;
}

static enum jg_identification identify(struct jg_interpreter *found,
                                       const struct jg_python_binary *binary,
                                       struct jg_remote *remote)
{
    jg_remote_begin(remote, remote->fd);
    *found = (struct jg_interpreter){.runtime = binary->runtime};
    if (!read_version(remote, binary, &found->version))
        return JG_PYTHON_NOT_RUNNING;
    if (!jg_python_layout_find(&found->layout, found->version, remote, found->runtime))
        return remote->failed ? JG_PYTHON_NOT_RUNNING : JG_PYTHON_UNKNOWN;
    if (!found->runtime && found->version.minor == JG_OLDEST_PYTHON)
        found->runtime = search_runtime(remote, binary, &found->layout);
    JG_AUTO_BUFFER threads = {0};
    return jg_interpreter_list_threads(found, remote, &threads) && threads.size > 0
               ? JG_PYTHON_KNOWN
               : JG_PYTHON_NOT_RUNNING;
}

enum jg_identification jg_interpreter_identify(struct jg_interpreter *interpreter,
                                               const struct jg_python_candidates *candidates,
                                               struct jg_remote *remote)
{
    enum jg_identification best = JG_PYTHON_NOT_RUNNING;
    for (int i = 0; i < candidates->count && best != JG_PYTHON_KNOWN; i++) {
        struct jg_interpreter found;
        enum jg_identification result = identify(&found, &candidates->all[i], remote);
        if (result > best) {
            best = result;
            *interpreter = found;
        }
    }
    return best;
}

struct jg_interpreter_head jg_interpreter_read_head(const struct jg_interpreter *interpreter,
                                                    struct jg_remote *remote)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    uint64_t first = jg_remote_u64(remote, interpreter->runtime + layout->runtime_interpreters);
    uint64_t gil_owner = layout->minor >= 12 ? first : interpreter->runtime;
    return (struct jg_interpreter_head){jg_remote_u64(remote, first + layout->interpreter_threads),
                                        jg_remote_u64(remote, gil_owner + layout->gil_holder)};
}

bool jg_interpreter_list_threads(const struct jg_interpreter *interpreter, struct jg_remote *remote,
                                 struct jg_buffer *threads)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    jg_buffer_clear(threads);
    uint64_t owner = jg_remote_u64(remote, interpreter->runtime + layout->runtime_interpreters);
    for (int i = 0; owner && i < MOST_INTERPRETERS; i++) {
        uint64_t previous = 0;
        for (uint64_t thread = jg_remote_u64(remote, owner + layout->interpreter_threads); thread;
             thread = jg_remote_u64(remote, thread + layout->thread_next)) {
            /* Each begins with a pointer to the one before. */
            if (jg_remote_u64(remote, thread + layout->thread_interpreter) != owner ||
                (previous && jg_remote_u64(remote, thread) != previous))
                return false;
            if (JG_ITEM_COUNT(threads, uint64_t) == JG_MOST_PYTHON_THREADS || threads->failed)
                return !threads->failed;
            jg_buffer_add(threads, &thread, sizeof thread);
            previous = thread;
        }
        owner = jg_remote_u64(remote, owner + layout->interpreter_next);
    }
    return !remote->failed;
}
