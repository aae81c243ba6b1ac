#include "views/page/frames.h"

#include "analysis/code/places.h"
#include "base/number.h"
#include "base/text.h"
#include "views/page/numbers.h"

/* A frame takes about 20 bytes, and at worst a name of its own for its file and its function. */
enum {
    MOST_GRAPH_FRAMES = 4000,
    MOST_PLACES = 500,
    MOST_FRAMES = 6000, /* the rest is for the stacks of a death, a peak, findings and alerts */
    FILE_BYTES = 160,
    FUNCTION_CHARACTERS = 60,
    WHOLE_DIGITS = 10,
};

struct kept {
    uint64_t stack;
};

struct weighed {
    uint64_t stack;
    double weight;
};

struct bucket_total {
    int64_t bucket;
    double seconds;
};

struct numbered_name {
    uint64_t offset; /* in the table's text */
    double number;
};

static size_t count_of(const struct jg_page_frames *frames)
{
    return JG_ITEM_COUNT(&frames->kept.items, struct kept);
}

uint32_t jg_page_frames_number(const struct jg_page_frames *frames, jg_stack stack)
{
    const struct kept *kept = JG_MAP_FIND(&frames->kept, struct kept, &(uint64_t){stack});
    return kept ? (uint32_t)(kept - JG_ITEMS(&frames->kept.items, struct kept)) + 1 : 0;
}

uint32_t jg_page_frames_keep(struct jg_page_frames *frames, const struct jg_stack_table *from,
                             jg_stack stack)
{
    jg_stack copy = jg_stack_copy(&frames->table, from, stack, NULL);
    uint64_t missing[JG_DEEPEST_STACK];
    size_t count = 0;
    for (jg_stack each = copy; each && !jg_page_frames_number(frames, each);
         each = jg_stack_top(&frames->table, each).caller)
        missing[count++] = each;
    if (count_of(frames) + count > MOST_FRAMES)
        return 0;
    while (count-- > 0)
        JG_MAP_GET(&frames->kept, struct kept, &missing[count]);
    return jg_page_frames_number(frames, copy);
}

/* A stack weighs its largest share of any bucket. So one that ruled for a moment, which a zoom will
 * show, comes before one that was always rare. */
static void weigh_stacks(struct jg_map *stacks, const struct jg_code *code)
{
    JG_AUTO_MAP totals = {0};
    bool has_user_stacks = jg_code_has_user_stacks(code);
    JG_EACH_ITEM (cell, &code->profile.cells.items, const struct jg_profile_cell) {
        struct bucket_total *total = JG_MAP_GET(&totals, struct bucket_total, &cell->key.bucket);
        if (total && !jg_is_idle_thread(code, cell->key.doing, has_user_stacks))
            total->seconds += cell->seconds;
    }
    JG_EACH_ITEM (cell, &code->profile.cells.items, const struct jg_profile_cell) {
        if (!(cell->seconds > 0) || jg_is_idle_thread(code, cell->key.doing, has_user_stacks))
            continue;
        struct bucket_total *total = JG_MAP_FIND(&totals, struct bucket_total, &cell->key.bucket);
        struct weighed *own =
            JG_MAP_GET(stacks, struct weighed, &(uint64_t){cell->key.doing.stack});
        if (total && own)
            own->weight = jg_larger(own->weight, cell->seconds / total->seconds);
    }
}

static void add_weight(struct jg_map *weights, uint64_t stack, double weight)
{
    struct weighed *sum = JG_MAP_GET(weights, struct weighed, &stack);
    if (sum)
        sum->weight += weight;
}

static int heaviest_first(const void *a, const void *b)
{
    const struct weighed *one = a, *other = b;
    int order = JG_COMPARE(other->weight, one->weight);
    return order ? order : JG_COMPARE(one->stack, other->stack);
}

/* It sorts the map's items, which spoils it for look-ups. */
static void keep_heaviest(struct jg_page_frames *frames, const struct jg_code *code,
                          struct jg_map *weights, size_t most)
{
    jg_buffer_sort(&weights->items, sizeof(struct weighed), heaviest_first);
    const struct weighed *all = JG_ITEMS(&weights->items, struct weighed);
    for (size_t i = 0; i < most && i < JG_ITEM_COUNT(&weights->items, struct weighed); i++)
        jg_page_frames_keep(frames, &code->table, (jg_stack)all[i].stack);
}

void jg_page_frames_choose(struct jg_page_frames *frames, const struct jg_code *code)
{
    JG_AUTO_MAP stacks = {0};
    JG_AUTO_MAP with_callees = {0};
    JG_AUTO_MAP places = {0};
    weigh_stacks(&stacks, code);
    JG_EACH_ITEM (own, &stacks.items, const struct weighed) {
        jg_stack stack = (jg_stack)own->stack;
        add_weight(&places, jg_stack_place(&code->table, stack), own->weight);
        for (; stack; stack = jg_stack_top(&code->table, stack).caller)
            add_weight(&with_callees, stack, own->weight);
    }
    keep_heaviest(frames, code, &with_callees, MOST_GRAPH_FRAMES);
    keep_heaviest(frames, code, &places, MOST_PLACES);
}

/* The end of a path says most. */
static void add_file(struct jg_buffer *out, const char *file)
{
    size_t size = strlen(file);
    if (size > FILE_BYTES) {
        const char *end = file + size - FILE_BYTES, *folder = strchr(end, '/');
        jg_buffer_add_text(out, "...");
        file = folder ? folder : end;
    }
    jg_text_add_printable(out, file, SIZE_MAX);
}

/* Puts the name if it is new. Returns its index in the list. */
static double put_name(struct jg_json *json, struct jg_map *names,
                       const struct jg_stack_table *table, const char *name, bool is_file)
{
    size_t count = JG_ITEM_COUNT(&names->items, struct numbered_name);
    uint64_t offset = 2 * (uint64_t)(name - table->text.data) + is_file;
    struct numbered_name *known = JG_MAP_GET(names, struct numbered_name, &offset);
    json->out->failed |= !known;
    if (!known || JG_ITEM_COUNT(&names->items, struct numbered_name) == count)
        return known ? known->number : 0;
    JG_AUTO_BUFFER text = {0};
    if (is_file)
        add_file(&text, name);
    else
        jg_text_add_printable(&text, name, FUNCTION_CHARACTERS);
    jg_json_string(json, NULL, jg_buffer_text(&text));
    return known->number = (double)count;
}

void jg_page_put_frames(struct jg_json *json, const struct jg_page_frames *frames)
{
    static const char *const keys[] = {"caller", "file", "function", "line", "is_users"};
    const struct jg_stack_table *table = &frames->table;
    JG_AUTO_MAP names = {0};
    JG_AUTO_BUFFER rows = {0};
    jg_json_open(json, "names", '[');
    JG_EACH_ITEM (kept, &frames->kept.items, const struct kept) {
        jg_stack stack = (jg_stack)kept->stack;
        struct jg_code_frame frame = jg_stack_top(table, stack);
        double file = put_name(json, &names, table, frame.file, true);
        double function = put_name(json, &names, table, frame.function, false);
        bool is_users =
            jg_stack_is_of_user(table, stack) && jg_stack_cut_at_place(table, stack) == stack;
        double row[JG_COUNT(keys)] = {jg_page_frames_number(frames, frame.caller), file, function,
                                      frame.line, is_users};
        jg_buffer_add(&rows, row, sizeof row);
    }
    jg_json_close(json, ']');
    jg_json_open(json, "frames", '{');
    jg_json_integer(json, "count", (int64_t)count_of(frames));
    for (size_t i = 0; i < JG_COUNT(keys); i++)
        jg_page_put_column(json, keys[i], &rows, i, JG_COUNT(keys), WHOLE_DIGITS);
    jg_json_close(json, '}');
}

void jg_page_frames_free(struct jg_page_frames *frames)
{
    jg_stack_table_free(&frames->table);
    jg_map_free(&frames->kept);
}
