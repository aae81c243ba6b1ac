#include "recording/stacks.h"

#include "base/number.h"
#include "recording/masking.h"

enum {
    FLUSH_BYTES = 32 << 10,
    MOST_DEFINITIONS = 2 * JG_MOST_STACKS,
    DEFINES_NAME = 0, /* any other first number is how far back a frame's file is */
    STATE_BITS = 7,
    MAIN_BIT = 8,
    FORK_BIT = 16,
};

struct defined_name {
    uint64_t offset; /* in the table's text */
    int64_t number;
};

struct defined_stack {
    uint64_t stack;
    int64_t number;
};

struct definition {
    int64_t number;
    uint32_t name;
    jg_stack stack;
};

void jg_stack_encoder_flush(struct jg_stack_encoder *encoder)
{
    if (encoder->pending.size > 0 && !encoder->pending.failed)
        jg_writer_add_record(encoder->writer, JG_RECORD_STACKS, &encoder->pending);
    jg_buffer_clear(&encoder->pending);
}

static int64_t begin_definition(struct jg_stack_encoder *encoder)
{
    if (encoder->pending.size > FLUSH_BYTES)
        jg_stack_encoder_flush(encoder);
    if (encoder->pending.size == 0)
        jg_put_unsigned(&encoder->pending, (uint64_t)encoder->count + 1);
    return ++encoder->count;
}

static int64_t encode_name(struct jg_stack_encoder *encoder, const char *name)
{
    uint64_t offset = (uint64_t)(name - encoder->table->text.data);
    struct defined_name *defined = JG_MAP_GET(&encoder->names, struct defined_name, &offset);
    if (defined && defined->number == 0) {
        defined->number = begin_definition(encoder);
        jg_put_unsigned(&encoder->pending, DEFINES_NAME);
        jg_put_masked(&encoder->pending, name, strlen(name), jg_mask_bytes);
    }
    return defined ? defined->number : 0;
}

int64_t jg_stack_encode(struct jg_stack_encoder *encoder, jg_stack stack)
{
    jg_stack missing[JG_DEEPEST_STACK];
    int count = 0;
    const struct defined_stack *known = NULL;
    for (; stack &&
           !(known = JG_MAP_FIND(&encoder->stacks, struct defined_stack, &(uint64_t){stack}));
         stack = jg_stack_top(encoder->table, stack).caller)
        missing[count++] = stack;
    int64_t caller = known ? known->number : 0;
    while (count-- > 0) {
        struct jg_code_frame frame = jg_stack_top(encoder->table, missing[count]);
        int64_t file = encode_name(encoder, frame.file);
        int64_t function = encode_name(encoder, frame.function);
        struct defined_stack *defined =
            JG_MAP_GET(&encoder->stacks, struct defined_stack, &(uint64_t){missing[count]});
        if (!defined)
            return 0;
        int64_t number = defined->number = begin_definition(encoder);
        jg_put_unsigned(&encoder->pending, (uint64_t)(number - file));
        jg_put_unsigned(&encoder->pending, (uint64_t)(number - function));
        jg_put_unsigned(&encoder->pending, (uint64_t)frame.line);
        jg_put_unsigned(&encoder->pending, caller ? (uint64_t)(number - caller) : 0);
        caller = number;
    }
    return caller;
}

void jg_stack_encoder_forget(struct jg_stack_encoder *encoder)
{
    jg_map_free(&encoder->names);
    jg_map_free(&encoder->stacks);
    jg_buffer_free(&encoder->pending);
}

static void put_number(struct jg_buffer *out, int64_t number)
{
    jg_put_unsigned(out, (uint64_t)jg_max(number, 0));
}

static void put_key(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                    struct jg_activity_key key)
{
    put_number(out, jg_stack_encode(encoder, key.stack));
    put_number(out, key.state | (key.is_main ? MAIN_BIT : 0) | (key.is_fork ? FORK_BIT : 0));
}

void jg_time_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                     const struct jg_time_row *row)
{
    put_key(out, encoder, row->key);
    put_number(out, row->pid);
    put_number(out, row->wall_us);
    put_number(out, row->cpu_us);
    put_number(out, jg_or(row->gpu_idle_us, -1) + 1);
}

void jg_rank_time_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                          const struct jg_rank_time_row *row)
{
    put_number(out, row->key.pid);
    put_number(out, jg_or(row->rank, -1) + 1);
    put_number(out, jg_stack_encode(encoder, row->key.place));
    put_number(out, row->key.waits);
    put_number(out, row->wall_us);
}

void jg_growth_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                       const struct jg_growth_row *row)
{
    put_number(out, jg_stack_encode(encoder, row->stack));
    put_number(out, row->pid);
    put_number(out, row->kib);
    put_number(out, row->processes);
    put_number(out, row->seen_us);
}

void jg_process_stacks_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                               const struct jg_process_stacks_row *row)
{
    put_number(out, row->pid);
    jg_put_text(out, row->name);
    put_number(out, row->has_ended);
    put_number(out, row->seen_us);
    jg_growth_row_put(out, encoder, &row->growth);
    put_number(out, row->thread_rows);
}

void jg_thread_row_put(struct jg_buffer *out, struct jg_stack_encoder *encoder,
                       const struct jg_thread_row *row)
{
    put_key(out, encoder, row->key);
    put_number(out, row->count);
}

int64_t jg_stack_record_get_number(struct jg_cursor *payload)
{
    uint64_t number = jg_get_unsigned(payload);
    return number < JG_LARGEST_STACK_NUMBER ? (int64_t)number : JG_LARGEST_STACK_NUMBER;
}

static struct definition look_up(const struct jg_stack_decoder *decoder, int64_t number)
{
    const struct definition *found = JG_MAP_FIND(&decoder->definitions, struct definition, &number);
    return found ? *found : (struct definition){0};
}

jg_stack jg_stack_decode(const struct jg_stack_decoder *decoder, int64_t number)
{
    return look_up(decoder, number).stack;
}

static struct definition get_definition(const struct jg_stack_decoder *decoder,
                                        struct jg_stack_table *table, struct jg_cursor *payload,
                                        int64_t number)
{
    int64_t to_file = jg_stack_record_get_number(payload);
    if (to_file == DEFINES_NAME) {
        char name[JG_FILE_NAME_BYTES];
        jg_get_masked(payload, name, sizeof name, jg_mask_bytes);
        return (struct definition){number, .name = jg_stack_table_name(table, name)};
    }
    uint32_t function = look_up(decoder, number - jg_stack_record_get_number(payload)).name;
    int32_t line = (int32_t)jg_min(jg_stack_record_get_number(payload), INT32_MAX);
    int64_t to_caller = jg_stack_record_get_number(payload);
    jg_stack caller = to_caller ? jg_stack_decode(decoder, number - to_caller) : 0;
    bool is_whole = (caller || !to_caller) && !payload->failed;
    return (struct definition){
        number, .stack = is_whole
                             ? jg_stack_push(table, caller, look_up(decoder, number - to_file).name,
                                             function, line)
                             : 0};
}

void jg_stack_decoder_add(struct jg_stack_decoder *decoder, struct jg_stack_table *table,
                          struct jg_cursor payload)
{
    for (int64_t number = jg_stack_record_get_number(&payload);
         number > 0 && jg_cursor_has_more(&payload) &&
         JG_ITEM_COUNT(&decoder->definitions.items, struct definition) < MOST_DEFINITIONS;
         number++) {
        struct definition read = get_definition(decoder, table, &payload, number);
        struct definition *kept = JG_MAP_GET(&decoder->definitions, struct definition, &number);
        if (kept)
            *kept = read;
    }
}

static struct jg_activity_key get_key(struct jg_cursor *payload,
                                      const struct jg_stack_decoder *decoder)
{
    jg_stack stack = jg_stack_decode(decoder, jg_stack_record_get_number(payload));
    uint64_t bits = jg_get_unsigned(payload);
    uint16_t state = bits & STATE_BITS;
    return (struct jg_activity_key){stack, state < JG_THREAD_STATES ? state : JG_THREAD_WAITING,
                                    (bits & MAIN_BIT) != 0, (bits & FORK_BIT) != 0};
}

bool jg_time_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                     struct jg_time_row *row)
{
    row->key = get_key(payload, decoder);
    row->pid = jg_stack_record_get_number(payload);
    row->wall_us = jg_stack_record_get_number(payload);
    row->cpu_us = jg_stack_record_get_number(payload);
    row->gpu_idle_us = jg_stack_record_get_number(payload) - 1;
    row->gpu_idle_us = row->gpu_idle_us < 0 ? JG_UNKNOWN : row->gpu_idle_us;
    return !payload->failed;
}

bool jg_rank_time_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                          struct jg_rank_time_row *row)
{
    row->key.pid = jg_stack_record_get_number(payload);
    int64_t rank = jg_stack_record_get_number(payload);
    row->rank = rank > 0 ? rank - 1 : JG_UNKNOWN;
    row->key.place = jg_stack_decode(decoder, jg_stack_record_get_number(payload));
    row->key.waits = jg_stack_record_get_number(payload) == 1;
    row->wall_us = jg_stack_record_get_number(payload);
    return !payload->failed;
}

bool jg_growth_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                       struct jg_growth_row *row)
{
    row->stack = jg_stack_decode(decoder, jg_stack_record_get_number(payload));
    row->pid = jg_stack_record_get_number(payload);
    row->kib = jg_stack_record_get_number(payload);
    row->processes = jg_stack_record_get_number(payload);
    row->seen_us = jg_stack_record_get_number(payload);
    return !payload->failed;
}

bool jg_process_stacks_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                               struct jg_process_stacks_row *row)
{
    row->pid = jg_stack_record_get_number(payload);
    jg_get_text(payload, row->name, sizeof row->name);
    row->has_ended = jg_get_unsigned(payload) & 1;
    row->seen_us = jg_stack_record_get_number(payload);
    jg_growth_row_get(payload, decoder, &row->growth);
    row->thread_rows = jg_stack_record_get_number(payload);
    return !payload->failed;
}

bool jg_thread_row_get(struct jg_cursor *payload, const struct jg_stack_decoder *decoder,
                       struct jg_thread_row *row)
{
    row->key = get_key(payload, decoder);
    row->count = jg_min(jg_stack_record_get_number(payload), INT32_MAX);
    return !payload->failed;
}
