#include "collect/stacks/thread_ids.h"

#include "base/files.h"

enum {
    SEARCHED_PTHREAD_BYTES = 1024,
    /* In a container the process's id may be 1, which flags and counts in a thread are too. */
    SMALLEST_TELLING_ID = 256,
};

/* Where a thread has its id: in glibc on x86-64 and arm64, and in musl on those. */
static const uint32_t usual_offsets[] = {720, 208, 48, 32};

struct pair {
    pid_t ours, own;
};

/* The last number of NSpid is the id in the innermost namespace. */
static pid_t read_innermost_id(pid_t pid, pid_t thread)
{
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "/proc/%d/task/%d/status", pid, thread);
    const char *at = strstr(jg_buffer_text(&text), "\nNSpid:");
    int64_t id = thread;
    at = at ? at + strlen("\nNSpid:") : "";
    while (*at == '\t')
        id = jg_take_integer(&at);
    return id > 0 && id <= INT32_MAX ? (pid_t)id : thread;
}

void jg_thread_ids_open(struct jg_thread_ids *ids, pid_t pid)
{
    *ids = (struct jg_thread_ids){.pid = pid, .own_pid = read_innermost_id(pid, pid)};
}

static uint32_t search_id(struct jg_remote *remote, uint64_t pthread, pid_t id)
{
    for (size_t i = 0; i < JG_COUNT(usual_offsets); i++) {
        if (jg_remote_i32(remote, pthread + usual_offsets[i]) == id)
            return usual_offsets[i];
        remote->failed = false;
    }
    for (uint32_t at = sizeof id;
         id >= SMALLEST_TELLING_ID && at < SEARCHED_PTHREAD_BYTES && !remote->failed;
         at += sizeof id) {
        if (jg_remote_i32(remote, pthread + at) == id)
            return at;
    }
    return 0;
}

pid_t jg_thread_read_own_id(struct jg_interpreter *interpreter, struct jg_remote *remote,
                            const struct jg_thread_ids *ids, uint64_t thread)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    if (layout->thread_native_id)
        return jg_remote_i32(remote, thread + layout->thread_native_id);
    uint64_t pthread = jg_remote_u64(remote, thread + layout->thread_pthread);
    if (!interpreter->pthread_id_offset)
        interpreter->pthread_id_offset = search_id(remote, pthread, ids->own_pid);
    return interpreter->pthread_id_offset
               ? jg_remote_i32(remote, pthread + interpreter->pthread_id_offset)
               : 0;
}

static pid_t look_up(const struct jg_thread_ids *ids, pid_t own_id)
{
    JG_EACH_ITEM (pair, &ids->pairs, const struct pair) {
        if (pair->own == own_id)
            return pair->ours;
    }
    return 0;
}

pid_t jg_thread_ids_translate(struct jg_thread_ids *ids, pid_t own_id)
{
    if (own_id <= 0 || ids->own_pid == ids->pid || own_id == ids->own_pid)
        return own_id <= 0 ? 0 : own_id == ids->own_pid ? ids->pid : own_id;
    if (look_up(ids, own_id))
        return look_up(ids, own_id);
    jg_buffer_clear(&ids->pairs);
    JG_AUTO_FOLDER threads = jg_open_folder("/proc/%d/task", ids->pid);
    for (const char *name; (name = jg_next_name(threads)) &&
                           JG_ITEM_COUNT(&ids->pairs, struct pair) < JG_MOST_PYTHON_THREADS;) {
        pid_t ours = (pid_t)jg_take_integer(&name);
        jg_buffer_add(&ids->pairs, &(struct pair){ours, read_innermost_id(ids->pid, ours)},
                      sizeof(struct pair));
    }
    return look_up(ids, own_id);
}
