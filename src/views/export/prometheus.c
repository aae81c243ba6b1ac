#include "views/export/prometheus.h"

#include <search.h>
#include <stdlib.h>

#include "base/json.h"

struct claim {
    const char *resource;
    const struct jg_metrics_input *owner;
};

/* A page is a head, then lines and the texts of their labels, which are named by their offsets.
 * The format wants the lines of one family together, so those are linked. */
struct head {
    uint32_t unread[JG_FAMILY_COUNT]; /* the next line of each, or 0 */
    int family;                       /* that is being read */
    bool has_header;
    size_t given; /* of the next line's text */
};

struct line {
    uint32_t next, labels;
    double value;
};

struct scrape {
    struct jg_buffer *page;
    uint32_t last_lines[JG_FAMILY_COUNT];
    uint32_t labels;
    const struct jg_metrics_input *recording;
    void *claims; /* a tsearch() tree of struct claim */
};

static struct line *line_at(const struct jg_buffer *page, uint32_t offset)
{
    return (void *)(page->data + offset);
}

static void add_escaped(struct jg_buffer *out, const char *text)
{
    for (;;) {
        size_t plain = strcspn(text, "\\\"");
        jg_buffer_add(out, text, plain);
        if (!text[plain])
            return;
        jg_buffer_add_byte(out, '\\');
        jg_buffer_add_byte(out, text[plain]);
        text += plain + 1;
    }
}

static void add_labels(struct jg_buffer *page, const struct jg_point *point)
{
    char before = '{';
    for (int i = 0; i < JG_TAG_COUNT; i++) {
        if (!point->tags[i])
            continue;
        jg_buffer_add_byte(page, before);
        jg_buffer_add_text(page, jg_tag_names[i]);
        jg_buffer_add_text(page, "=\"");
        add_escaped(page, point->tags[i]);
        jg_buffer_add_byte(page, '"');
        before = ',';
    }
    jg_buffer_add_text(page, "} ");
    static const char zeros[_Alignof(struct line)];
    jg_buffer_add(page, zeros, sizeof zeros - page->size % sizeof zeros);
}

static void take(void *context, const struct jg_point *point)
{
    struct scrape *scrape = context;
    struct jg_buffer *page = scrape->page;
    if (!point->is_like_previous) {
        scrape->labels = (uint32_t)page->size;
        add_labels(page, point);
    }
    uint32_t offset = (uint32_t)page->size, *last = &scrape->last_lines[point->family];
    jg_buffer_add(page, &(struct line){0, scrape->labels, point->value}, sizeof(struct line));
    page->failed |= page->size > INT32_MAX;
    if (page->failed)
        return;
    if (*last)
        line_at(page, *last)->next = offset;
    else
        JG_ITEMS(page, struct head)->unread[point->family] = offset;
    *last = offset;
}

static int by_resource(const void *a, const void *b)
{
    return strcmp(((const struct claim *)a)->resource, ((const struct claim *)b)->resource);
}

static bool claim(void *context, const char *resource)
{
    struct scrape *scrape = context;
    struct claim **found = tfind(&(struct claim){resource, NULL}, &scrape->claims, by_resource);
    if (found)
        return (*found)->owner == scrape->recording;
    struct claim *fresh = malloc(sizeof *fresh + strlen(resource) + 1);
    if (fresh)
        *fresh =
            (struct claim){memcpy(fresh + 1, resource, strlen(resource) + 1), scrape->recording};
    if (fresh && tsearch(fresh, &scrape->claims, by_resource))
        return true;
    free(fresh);
    scrape->page->failed = true;
    return false;
}

/* The first recording to claim a host, cgroup or GPU reports it: the oldest one that is running, or
 * else the last to end. */
static int by_precedence(const void *first, const void *second)
{
    const struct jg_metrics_input *a = first, *b = second;
    bool is_running = a->state == JG_OUTCOME_RUNNING;
    if (is_running != (b->state == JG_OUTCOME_RUNNING))
        return is_running ? -1 : 1;
    double lead = (double)a->start->unix_us - (double)b->start->unix_us;
    if (!is_running)
        lead = (double)b->reader->sample.time_us - (double)a->reader->sample.time_us - lead;
    return lead < 0 ? -1 : lead > 0 ? 1 : strcmp(a->start->id, b->start->id);
}

void jg_prometheus_gather(struct jg_buffer *page, struct jg_buffer *recordings)
{
    struct scrape scrape = {.page = page};
    jg_buffer_clear(page);
    jg_buffer_add(page, &(struct head){0}, sizeof(struct head));
    jg_buffer_sort(recordings, sizeof(struct jg_metrics_input), by_precedence);
    JG_EACH_ITEM (recording, recordings, const struct jg_metrics_input) {
        scrape.recording = recording;
        jg_points_of(recording, &(struct jg_point_visitor){&scrape, take, claim});
    }
    tdestroy(scrape.claims, free);
}

static void add_line(struct jg_buffer *text, const struct jg_buffer *page, const struct line *line)
{
    const struct head *head = JG_ITEMS(page, struct head);
    const struct jg_family *family = jg_family(head->family);
    if (!head->has_header)
        jg_buffer_printf(text, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
                         family->name, family->is_counter ? "counter" : "gauge");
    jg_buffer_add_text(text, family->name);
    jg_buffer_add_text(text, page->data + line->labels);
    /* What we measure has six decimals at most, and the exact form takes longer to find. */
    if (head->family == JG_FAMILY_OWN_GAUGE)
        jg_json_add_exact(text, line->value);
    else
        jg_json_add_decimal(text, line->value);
    jg_buffer_add_byte(text, '\n');
}

int64_t jg_prometheus_read(struct jg_buffer *page, char *out, size_t room)
{
    struct head *head = JG_ITEMS(page, struct head);
    JG_AUTO_BUFFER text = {0};
    size_t size = 0;
    while (size < room && head->family < JG_FAMILY_COUNT) {
        if (!head->unread[head->family]) {
            head->family++;
            head->has_header = false;
            continue;
        }
        const struct line *line = line_at(page, head->unread[head->family]);
        jg_buffer_clear(&text);
        add_line(&text, page, line);
        if (text.failed)
            return -1;
        size_t part = (size_t)jg_min((int64_t)(text.size - head->given), (int64_t)(room - size));
        memcpy(out + size, text.data + head->given, part);
        size += part;
        head->given += part;
        if (head->given == text.size) {
            head->unread[head->family] = line->next;
            head->has_header = true;
            head->given = 0;
        }
    }
    return (int64_t)size;
}
