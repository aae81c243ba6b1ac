#include "collect/allocation/job_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

#define BLANKS " \t\r\n"

int64_t jg_job_file_read(struct jg_buffer *text, const char *path, size_t most)
{
    jg_buffer_clear(text);
    struct stat file;
    if (!path || stat(path, &file) < 0 || !S_ISREG(file.st_mode))
        return JG_UNKNOWN;
    JG_AUTO_CLOSE fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return JG_UNKNOWN;
    char chunk[4096];
    for (ssize_t got;
         text->size < most && !text->failed && (got = read(fd, chunk, sizeof chunk)) > 0;)
        jg_buffer_add(text, chunk, (size_t)got);
    /* A file server's clock may be ahead. */
    return jg_clamp(file.st_mtime, 0, jg_clock_us(CLOCK_REALTIME) / JG_SECOND) * JG_SECOND;
}

struct share {
    const char *host;
    int64_t slots;
};

static int by_host(const void *a, const void *b)
{
    return strcmp(((const struct share *)a)->host, ((const struct share *)b)->host);
}

/* Either may lack the domain. */
static bool is_same_host(const char *a, const char *b)
{
    size_t length = (size_t)jg_min((int64_t)strlen(a), (int64_t)strlen(b));
    return strncmp(a, b, length) == 0 && strchr(".", a[length]) && strchr(".", b[length]);
}

static char *take_word(char **cursor, const char *separators)
{
    char *word = NULL;
    while (*cursor && (!word || !*word))
        word = strsep(cursor, separators);
    return word && *word ? word : NULL;
}

static bool list_shares(struct jg_buffer *shares, char *list, enum jg_host_list form)
{
    for (char *line; (line = take_word(&list, form == JG_HOST_AND_COUNT_WORDS ? "" : "\n"));) {
        for (const char *host; (host = take_word(&line, BLANKS));) {
            const char *count = form == JG_HOST_FOR_EACH_SLOT ? "1" : take_word(&line, BLANKS);
            struct share share = {host, count ? jg_parse_count(count) : JG_UNKNOWN};
            if (share.slots < 1 || share.slots > INT32_MAX)
                return false;
            size_t known = JG_ITEM_COUNT(shares, struct share);
            struct share *last = known ? JG_ITEMS(shares, struct share) + known - 1 : NULL;
            if (last && by_host(last, &share) == 0)
                last->slots += share.slots;
            else
                jg_buffer_add(shares, &share, sizeof share);
            if (form != JG_HOST_AND_COUNT_WORDS)
                break;
        }
    }
    return shares->size > 0 && !shares->failed;
}

struct jg_host_shares jg_host_shares_count(char *list, enum jg_host_list form)
{
    JG_AUTO_BUFFER shares = {0};
    if (!list_shares(&shares, list, form))
        return (struct jg_host_shares){JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN};
    char own[256] = "";
    gethostname(own, sizeof own - 1);
    const char *first = JG_ITEMS(&shares, struct share)->host, *previous = "";
    jg_buffer_sort(&shares, sizeof(struct share), by_host);
    struct jg_host_shares counted = {0};
    int64_t first_slots = 0;
    JG_EACH_ITEM (share, &shares, const struct share) {
        counted.hosts += strcmp(share->host, previous) != 0;
        counted.slots += share->slots;
        counted.own_slots += is_same_host(share->host, own) ? share->slots : 0;
        first_slots += strcmp(share->host, first) == 0 ? share->slots : 0;
        previous = share->host;
    }
    counted.own_slots = counted.own_slots ? counted.own_slots : first_slots;
    return counted;
}

static void list_options(struct jg_buffer *resources, char *options)
{
    for (char *word; (word = take_word(&options, BLANKS)) && *word != '#';) {
        /* What follows is a wish, which Grid Engine must not be told to insist on. */
        if (strcmp(word, "-soft") == 0)
            return;
        if (!jg_text_starts(word, "-l"))
            continue;
        char *list = word[2] ? word + 2 : take_word(&options, BLANKS);
        if (list && *list && strchr("'\"", *list) && list[strlen(list) - 1] == *list) {
            list[strlen(list) - 1] = '\0';
            list += *list != '\0';
        }
        for (const char *resource; (resource = take_word(&list, ","));)
            jg_buffer_add_string(resources, "%s", resource);
    }
}

void jg_script_list_resources(struct jg_buffer *resources, char *script, const char *prefix,
                              bool ends_at_command)
{
    bool is_soft = false;
    for (char *line; (line = take_word(&script, "\n"));) {
        const char *start = line + strspn(line, BLANKS);
        if (ends_at_command && *start && *start != '#')
            return;
        if (!jg_text_starts(line, prefix))
            continue;
        char *hard = strstr(line, "-hard");
        bool ends_soft = hard ? strstr(hard, "-soft") != NULL : is_soft || strstr(line, "-soft");
        if (hard || !is_soft)
            list_options(resources, hard ? hard : line + strlen(prefix));
        is_soft = ends_soft;
    }
}

const char *jg_resource_value(const char *resource, const char *name)
{
    return jg_text_starts(resource, name) && resource[strlen(name)] == '='
               ? resource + strlen(name) + 1
               : NULL;
}

void jg_extras_add(char *extras, size_t capacity, char separator, const char *resource)
{
    size_t length = strlen(extras);
    if (length + 1 + strlen(resource) < capacity)
        snprintf(extras + length, capacity - length, "%c%s", separator, resource);
}
