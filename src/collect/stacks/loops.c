#include "collect/stacks/loops.h"

enum {
    WORD = sizeof(uint64_t),
    MOST_FRAMES = 8,
    /* A frame's variables come first, and then the values that it works on. */
    MOST_SLOTS = 96,
    TAG_BITS = 3, /* of a reference, from 3.14 */
    /* In 3.9 and 3.10 a stack of 20 blocks comes before them. */
    BLOCKS_BYTES = 240,
};

/* How many words after its type an iterator keeps its position; 0 for any other object. */
static uint64_t position_word(const struct jg_python_layout *layout, struct jg_remote *remote,
                              uint64_t object)
{
    static const struct {
        const char *start; /* of the type's name */
        uint64_t word;
    } types[] = {{"range_iterator", 1}, {"list_iterator", 1},  {"tuple_iterator", 1},
                 {"enumerate", 1},      {"list_reverseit", 1}, {"dict_keyiterat", 3},
                 {"dict_itemitera", 3}, {"dict_valueiter", 3}, {"set_iterator", 3}};
    char name[sizeof "range_iterator"] = "";
    uint64_t type = jg_remote_u64(remote, object + layout->object_type);
    jg_remote_read(remote, jg_remote_u64(remote, type + layout->type_name), name, sizeof name - 1);
    for (size_t i = 0; i < JG_COUNT(types); i++) {
        if (strcmp(name, types[i].start) == 0)
            return types[i].word;
    }
    return 0;
}

/* Other threads may use the memory of an iterator that has been freed. */
static bool is_alive(const struct jg_python_layout *layout, struct jg_remote *remote,
                     uint64_t object)
{
    uint64_t references = jg_remote_u64(remote, object);
    return layout->is_free_threaded || (references > 0 && references <= UINT16_MAX);
}

static uint64_t hash_frame(const struct jg_python_layout *layout, struct jg_remote *remote,
                           uint64_t frame, uint64_t callee)
{
    uint64_t hash = 0,
             slot = frame + layout->frame_values + (layout->minor < 11 ? BLOCKS_BYTES : 0);
    for (int i = 0; i < MOST_SLOTS && slot != callee; i++, slot += WORD) {
        remote->failed = false;
        uint64_t object = jg_remote_u64(remote, slot) & ~(uint64_t)TAG_BITS;
        uint64_t word = object % WORD == 0 && is_alive(layout, remote, object)
                            ? position_word(layout, remote, object)
                            : 0;
        if (word)
            hash =
                31 * hash + 1 + jg_remote_u64(remote, object + layout->object_type + word * WORD);
    }
    return hash;
}

uint64_t jg_loops_hash(const struct jg_walk *walk, const struct jg_interpreter *interpreter,
                       struct jg_remote *remote)
{
    const struct jg_python_frame *frames = JG_ITEMS(&walk->callers.frames, struct jg_python_frame);
    const struct jg_walked_frame *named = JG_ITEMS(&walk->frames, struct jg_walked_frame);
    uint64_t hash = 0;
    int taken = 0;
    for (size_t i = 0; i < JG_ITEM_COUNT(&walk->frames, struct jg_walked_frame); i++) {
        const char *file = walk->names.data + named[i].file;
        if (taken == MOST_FRAMES ||
            jg_is_start_of_worker(file, walk->names.data + named[i].function))
            break;
        if (jg_code_kind_of(file) < JG_CODE_WITHOUT_FILE)
            continue;
        taken++;
        hash = 31 * hash + hash_frame(&interpreter->layout, remote, frames[i].address,
                                      i > 0 ? frames[i - 1].address : 0);
    }
    remote->failed = false;
    return hash;
}
