/* Puts numbers at the edges of their range into a script, as digits or as a word of memory. */
#include <ctype.h>

#include "change.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    int64_t number = odd_number(&seed);
    if (size <= sizeof number || below(2, &seed) == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    size_t start = below(size - sizeof number, &seed);
    if (memchr(data + start, 0, sizeof number) && below(4, &seed) > 0) {
        memcpy(data + start, &number, sizeof number);
        return size;
    }
    while (start < size && !isdigit(data[start]))
        start++;
    size_t end = start;
    while (end < size && isdigit(data[end]))
        end++;
    JG_AUTO_BUFFER changed = {0};
    jg_buffer_add(&changed, data, start);
    jg_buffer_printf(&changed, "%llu", (unsigned long long)number);
    jg_buffer_add(&changed, data + end, size - end);
    return replace_input(data, size, capacity, &changed);
}
