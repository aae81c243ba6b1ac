/* For the mutators that know an input's shape. */
#ifndef JG_FUZZ_CHANGE_H
#define JG_FUZZ_CHANGE_H

#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

static inline size_t below(size_t limit, unsigned *seed)
{
    return (size_t)rand_r(seed) % limit;
}

static inline int64_t odd_number(unsigned *seed)
{
    static const int64_t edges[] = {0, 1, -1, INT64_MAX, INT64_MIN, INT64_MIN + 1};
    int64_t power = INT64_C(1) << below(63, seed);
    const int64_t choices[] = {edges[below(JG_COUNT(edges), seed)], power, -power};
    return choices[below(JG_COUNT(choices), seed)];
}

static inline size_t replace_input(uint8_t *data, size_t size, size_t capacity,
                                   const struct jg_buffer *changed)
{
    if (changed->size == 0 || changed->size > capacity)
        return LLVMFuzzerMutate(data, size, capacity);
    memcpy(data, changed->data, changed->size);
    return changed->size;
}

#endif
