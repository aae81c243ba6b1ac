#include "recording/stack_table.h"

#include "base/number.h"
#include "base/text.h"

#define MOST_TEXT_BYTES ((size_t)32 << 20)

enum {
    SHOWN_NAME_CHARACTERS = 60,
    KIND_BITS = 15,
};

struct node {
    struct node_key {
        jg_stack caller;
        uint32_t file, function;
        int32_t line;
    } key;
    jg_stack cut, place, waiter;
    uint16_t depth;
    uint8_t kind : 4, place_kind : 4;
    uint8_t wait;
};

struct name {
    uint64_t hash; /* or the next that is free */
    uint32_t offset;
};

/* A name's number is one more than its offset in the text. */
static const char *text_of(const struct jg_stack_table *table, uint32_t name)
{
    return name ? table->text.data + name - 1 : "";
}

static struct node node_of(const struct jg_stack_table *table, jg_stack stack)
{
    return stack ? JG_ITEMS(&table->nodes.items, struct node)[stack - 1] : (struct node){0};
}

size_t jg_stack_table_count(const struct jg_stack_table *table)
{
    return JG_ITEM_COUNT(&table->nodes.items, struct node);
}

uint32_t jg_stack_table_name(struct jg_stack_table *table, const char *name)
{
    size_t size = strnlen(name, JG_FILE_NAME_BYTES - 1);
    uint64_t hash = jg_hash(name, size);
    for (struct name *known; (known = JG_MAP_FIND(&table->names, struct name, &hash)); hash++) {
        const char *text = table->text.data + known->offset;
        if (strncmp(text, name, size) == 0 && text[size] == '\0')
            return known->offset + 1;
    }
    struct name *added =
        table->text.size < MOST_TEXT_BYTES && jg_buffer_reserve(&table->text, size + 1)
            ? JG_MAP_GET(&table->names, struct name, &hash)
            : NULL;
    if (!added)
        return 0;
    added->offset = (uint32_t)table->text.size;
    jg_buffer_add(&table->text, name, size);
    jg_buffer_add_byte(&table->text, '\0');
    return added->offset + 1;
}

static jg_stack number_of(const struct jg_stack_table *table, const struct node *node)
{
    return node ? (jg_stack)(node - JG_ITEMS(&table->nodes.items, struct node)) + 1 : 0;
}

/* Of a library's frames the outermost says best what it waits for: a DataLoader, and not its queue.
 * The user's code that such a frame calls is at work, as a dataset is. */
static void find_wait(const struct jg_stack_table *table, struct node *node, jg_stack stack,
                      bool begins_anew)
{
    struct node caller = node_of(table, node->key.caller);
    bool is_in_same_file =
        caller.waiter && node_of(table, caller.waiter).key.file == node->key.file;
    bool goes_on = caller.wait && (!begins_anew || is_in_same_file);
    node->wait = goes_on ? caller.wait
                         : (uint8_t)jg_known_wait_find(text_of(table, node->key.file),
                                                       text_of(table, node->key.function));
    node->waiter = goes_on ? caller.waiter : node->wait ? stack : 0;
}

static jg_stack find_or_add(struct jg_stack_table *table, struct node_key key)
{
    struct node *node = JG_MAP_FIND(&table->nodes, struct node, &key);
    if (node || jg_stack_table_count(table) >= JG_MOST_STACKS)
        return number_of(table, node);
    struct node caller = node_of(table, key.caller);
    node = JG_MAP_GET(&table->nodes, struct node, &key);
    jg_stack stack = number_of(table, node);
    if (!node)
        return 0;
    const char *file = text_of(table, key.file);
    enum jg_code_kind kind = jg_code_kind_of(file);
    if (!key.caller && jg_is_package_command(file, key.line))
        kind = JG_CODE_PACKAGE;
    const char *function = text_of(table, key.function);
    /* A comprehension or a lambda is part of the line that it is written on. */
    struct node_key outer = node_of(table, caller.cut).key;
    bool is_inline = function[0] == '<' && outer.file == key.file && outer.line == key.line;
    bool is_worker = jg_is_start_of_worker(file, function);
    bool is_place = (kind >= caller.place_kind && !is_inline) || is_worker;
    *node = (struct node){.key = key,
                          .cut = is_place ? stack : caller.cut,
                          .place = is_place ? stack : caller.place,
                          .depth = (uint16_t)(caller.depth + 1),
                          .kind = kind & KIND_BITS,
                          .place_kind = (is_place ? kind : caller.place_kind) & KIND_BITS};
    find_wait(table, node, stack, kind >= JG_CODE_WITHOUT_FILE || is_worker);
    return stack;
}

jg_stack jg_stack_push(struct jg_stack_table *table, jg_stack caller, uint32_t file_name,
                       uint32_t function_name, int32_t line)
{
    if (node_of(table, caller).depth >= JG_DEEPEST_STACK)
        return caller;
    if (!file_name || !function_name)
        return 0;
    struct node_key key = {caller, file_name, function_name, line > 0 ? line : 0};
    size_t count = jg_stack_table_count(table);
    jg_stack stack = find_or_add(table, key);
    if (stack > count && caller && node_of(table, stack).cut == stack) {
        key.caller = 0;
        jg_stack alone = find_or_add(table, key);
        JG_ITEMS(&table->nodes.items, struct node)[stack - 1].place = alone ? alone : stack;
    }
    return stack;
}

jg_stack jg_stack_copy(struct jg_stack_table *to, const struct jg_stack_table *from, jg_stack stack,
                       struct jg_buffer *copies)
{
    while (copies && JG_ITEM_COUNT(copies, jg_stack) <= stack && !copies->failed)
        jg_buffer_add(copies, &(jg_stack){0}, sizeof(jg_stack));
    jg_stack *known = copies && !copies->failed ? JG_ITEMS(copies, jg_stack) : NULL;
    jg_stack missing[JG_DEEPEST_STACK];
    int count = 0;
    for (; stack && !(known && known[stack]); stack = node_of(from, stack).key.caller)
        missing[count++] = stack;
    jg_stack copy = known ? known[stack] : 0;
    while (count-- > 0) {
        struct jg_code_frame frame = jg_stack_top(from, missing[count]);
        uint32_t file = jg_stack_table_name(to, frame.file);
        copy = jg_stack_push(to, copy, file, jg_stack_table_name(to, frame.function), frame.line);
        if (!copy)
            return 0;
        if (known)
            known[missing[count]] = copy;
    }
    return copy;
}

void jg_stack_table_free(struct jg_stack_table *table)
{
    jg_map_free(&table->nodes);
    jg_map_free(&table->names);
    jg_buffer_free(&table->text);
}

struct jg_code_frame jg_stack_top(const struct jg_stack_table *table, jg_stack stack)
{
    struct node node = node_of(table, stack);
    return (struct jg_code_frame){text_of(table, node.key.file), text_of(table, node.key.function),
                                  node.key.line, node.key.caller, node.kind};
}

jg_stack jg_stack_cut_at_place(const struct jg_stack_table *table, jg_stack stack)
{
    return node_of(table, stack).cut;
}

jg_stack jg_stack_place(const struct jg_stack_table *table, jg_stack stack)
{
    return node_of(table, stack).place;
}

bool jg_stack_is_of_user(const struct jg_stack_table *table, jg_stack stack)
{
    return node_of(table, stack).place_kind >= JG_CODE_WITHOUT_FILE;
}

bool jg_stack_is_of_worker(const struct jg_stack_table *table, jg_stack stack)
{
    for (; stack; stack = node_of(table, stack).key.caller) {
        struct jg_code_frame frame = jg_stack_top(table, stack);
        if (jg_is_start_of_worker(frame.file, frame.function))
            return true;
    }
    return false;
}

struct jg_stack_wait jg_stack_wait(const struct jg_stack_table *table, jg_stack stack)
{
    struct node node = node_of(table, stack);
    const struct jg_known_wait *wait = &jg_known_waits[node.wait];
    return (struct jg_stack_wait){wait->kind, wait->title ? wait->title : wait->function,
                                  node.wait && !wait->file[0] &&
                                      node_of(table, node.waiter).kind >= JG_CODE_WITHOUT_FILE};
}

bool jg_is_same_step(const struct jg_stack_table *table, jg_stack stack, jg_stack other)
{
    struct node one = node_of(table, stack), another = node_of(table, other);
    return stack == other ||
           (one.wait && one.wait == another.wait &&
            node_of(table, one.waiter).key.caller == node_of(table, another.waiter).key.caller);
}

/* Whether another of the user's files has the same last name, in a folder of another name. */
static bool has_namesake(const struct jg_stack_table *table, const char *file)
{
    const char *name = strrchr(file, '/'), *end = table->text.data + table->text.size;
    const char *folder = name ? memrchr(file, '/', (size_t)(name - file)) : NULL;
    for (const char *at = table->text.data;
         folder && (at = memmem(at, (size_t)(end - at), name, strlen(name) + 1)); at++) {
        const char *other = at;
        while (other > table->text.data && other[-1])
            other--;
        if (!jg_text_ends(other, folder) && jg_code_kind_of(other) == JG_CODE_USER)
            return true;
    }
    return false;
}

static struct jg_place_label format(const struct jg_stack_table *table, jg_stack stack,
                                    bool names_function)
{
    struct jg_code_frame frame = jg_stack_top(table, jg_stack_cut_at_place(table, stack));
    const char *name = frame.file + strlen(frame.file);
    /* Every package has an __init__.py, so its folder is named too. */
    int slashes = jg_text_ends(frame.file, "/__init__.py") ||
                          (frame.kind == JG_CODE_USER && has_namesake(table, frame.file))
                      ? 2
                      : 1;
    while (name > frame.file && (name[-1] != '/' || --slashes > 0))
        name--;
    JG_AUTO_BUFFER text = {0};
    jg_text_add_printable(&text, name, SHOWN_NAME_CHARACTERS);
    if (frame.line > 0)
        jg_buffer_printf(&text, ":%d", frame.line);
    if (names_function && strcmp(frame.function, "<module>") != 0) {
        jg_buffer_add_text(&text, " in ");
        jg_text_add_printable(&text, frame.function, SHOWN_NAME_CHARACTERS);
    }
    struct jg_place_label label;
    jg_text_copy(label.text, sizeof label.text, jg_buffer_text(&text));
    return label;
}

struct jg_place_label jg_format_line(const struct jg_stack_table *table, jg_stack stack)
{
    return format(table, stack, false);
}

struct jg_place_label jg_format_place(const struct jg_stack_table *table, jg_stack stack)
{
    return format(table, stack, true);
}
