#include "recorder/stall/purpose.h"

#include <strings.h>

/* A word that ends with "_" must be whole. Any other may go on, as "work" does in "worker". */
static const char *const of_heartbeats[] = {
    "alive",   "beat", "heartbeat", "keepalive", "log_",      "logger", "logging",  "logs_",
    "monitor", "ping", "pulse",     "status",    "telemetry", "tick",   "watchdog", NULL};
static const char *const of_work[] = {
    "checkpoint", "ckpt", "copy",   "crawl",  "download", "eval",  "export", "fetch", "job_",
    "load",       "save", "saving", "scrape", "task",     "train", "upload", "work",  NULL};
static const char *const libraries_of_heartbeats[] = {
    "/codecarbon/", "/logging/", "/loguru/", "/system_metrics/", "/tqdm/_monitor", "/wandb/"};

static bool has_word(const char *function, const char *const *words)
{
    for (const char *at = function; *at; at += strcspn(at, "_"), at += strspn(at, "_")) {
        for (const char *const *word = words; *word; word++) {
            size_t length = strcspn(*word, "_");
            if (strncasecmp(at, *word, length) == 0 &&
                (!(*word)[length] || strchr("_", at[length])))
                return true;
        }
    }
    return false;
}

static bool is_in_library_of_heartbeats(const char *file)
{
    for (size_t i = 0; i < JG_COUNT(libraries_of_heartbeats); i++) {
        if (strstr(file, libraries_of_heartbeats[i]))
            return true;
    }
    return false;
}

/* The outermost name that says anything counts, since a worker logs too. */
enum jg_purpose jg_purpose_of(const struct jg_stack_table *table, jg_stack stack)
{
    enum jg_purpose purpose = JG_PURPOSE_UNKNOWN;
    bool is_of_user = jg_stack_is_of_user(table, stack);
    for (; stack; stack = jg_stack_top(table, stack).caller) {
        struct jg_code_frame frame = jg_stack_top(table, stack);
        if (jg_is_start_of_worker(frame.file, frame.function))
            break;
        if (frame.kind < JG_CODE_WITHOUT_FILE)
            purpose = !is_of_user && is_in_library_of_heartbeats(frame.file) ? JG_PURPOSE_HEARTBEAT
                                                                             : purpose;
        else if (has_word(frame.function, of_heartbeats))
            purpose = JG_PURPOSE_HEARTBEAT;
        else if (has_word(frame.function, of_work))
            purpose = JG_PURPOSE_WORK;
    }
    return purpose;
}
