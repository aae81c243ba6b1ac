#include "push/round.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "options/console.h"
#include "push/remote/sender.h"
#include "recording/place.h"

#define LONGEST_PAUSE_US (5 * JG_SECOND)
/* For a file that a job is about to make. */
#define LONGEST_WAIT_FOR_FILE_US (2 * JG_SECOND)

struct round {
    const struct jg_errand *errand;
    struct jg_http *http;
    struct jg_buffer parcels; /* of struct jg_parcel, those that are not settled */
    void *known_paths;        /* a tree of tsearch(), which owns them */
    int64_t began_us;
    int64_t hopeful_us; /* when a job last ran, or the collector last took something */
    bool has_failed, has_warned;

    bool some_may_grow;
    struct jg_error hitch; /* why the collector took no more in this round; code 0 if it did */
    bool hitch_is_of_one;  /* recording, so the others are still sent */
};

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void add_parcel(struct round *round, const char *path)
{
    if (tfind(path, &round->known_paths, by_text))
        return;
    char *copy = strdup(path);
    if (copy && tsearch(copy, &round->known_paths, by_text)) {
        jg_buffer_add(&round->parcels, &(struct jg_parcel){.path = copy}, sizeof(struct jg_parcel));
    } else {
        free(copy);
        round->parcels.failed = true;
    }
}

static void gather(struct round *round, const char *path)
{
    DIR *listing = round->errand->own_id ? NULL : opendir(path);
    if (!listing) {
        if (!round->errand->watches || errno != ENOENT)
            add_parcel(round, path);
        return;
    }
    JG_AUTO_BUFFER inside = {0};
    for (struct dirent *entry; (entry = readdir(listing));) {
        if (!jg_names_recording(entry->d_name) || entry->d_type == DT_DIR)
            continue;
        jg_buffer_clear(&inside);
        jg_buffer_printf(&inside, "%s%s%s", path, jg_text_ends(path, "/") ? "" : "/",
                         entry->d_name);
        add_parcel(round, jg_buffer_text(&inside));
    }
    closedir(listing);
    if (inside.size == 0 && !round->errand->watches) {
        jg_complain("there are no recordings (*" JG_RECORDING_SUFFIX ") in %s", path);
        round->has_failed = true;
    }
}

static bool is_last(const struct round *round)
{
    return round->errand->once || jg_goodbye_has_come(round->http->goodbye);
}

static bool may_appear(const struct round *round)
{
    return !is_last(round) && (round->errand->own_id || round->errand->watches ||
                               jg_now_us() - round->began_us < LONGEST_WAIT_FOR_FILE_US);
}

static bool may_grow(const struct round *round, const struct jg_parcel *parcel)
{
    /* Our own recorder is still at work if its watcher was killed. */
    if (round->errand->own_id)
        return !jg_goodbye_has_come(round->http->goodbye) || jg_parcel_may_grow(parcel);
    return !is_last(round) && jg_parcel_may_grow(parcel);
}

static int64_t progress_of(const struct round *round, const struct jg_parcel *parcel)
{
    return round->errand->remote ? round->errand->remote->answered : parcel->offset;
}

/* Returns whether there is more to do for it. */
static bool attend_to(struct round *round, struct jg_parcel *parcel)
{
    struct jg_error error;
    /* Both are asked first, so that nothing can be written between the last look and the answer. */
    bool is_expected = may_appear(round);
    int status = jg_parcel_open(parcel, round->errand->own_id, &error);
    if (status == -ENODATA && is_expected)
        return true;
    bool grows = status == 0 && may_grow(round, parcel);
    round->some_may_grow |= grows;
    if (status == 0 && round->hitch.code && !round->hitch_is_of_one)
        return true;
    int64_t progress = progress_of(round, parcel);
    if (status == 0 && round->errand->remote)
        status = jg_remote_send(round->errand->remote, parcel, grows, round->http, &error);
    else if (status == 0)
        status = jg_parcel_send(parcel, round->http, round->errand->url, &error);
    if (progress_of(round, parcel) > progress)
        round->hopeful_us = jg_now_us();

    if (status == -EAGAIN || status == -EACCES || status == -EBUSY) {
        round->hitch_is_of_one = status == -EBUSY;
        round->hitch = error;
        round->hitch.code = -status;
        return true;
    }
    if (status < 0) {
        jg_complain("%s%s", round->errand->own_id ? "warning: " : "", error.text);
        round->has_failed = true;
    } else if (status > 0 && !grows && !is_last(round)) {
        jg_complain("warning: %s ends in an unfinished record, whose %d bytes were not pushed",
                    parcel->path, status);
    }
    return status >= 0 && grows && !parcel->has_end;
}

static void go_round(struct round *round)
{
    struct jg_error earlier = round->hitch;
    round->hitch.code = 0;
    round->some_may_grow = false;
    JG_EACH_ITEM (parcel, &round->parcels, struct jg_parcel) {
        if (round->errand->remote && jg_parcel_open(parcel, NULL, &(struct jg_error){0}) == 0)
            jg_remote_recall(round->errand->remote, parcel);
    }
    /* Under Retry-After the round only looks at the files, and the last hitch stands. */
    if (jg_now_us() < round->http->not_before_us) {
        round->hitch = earlier;
        round->hitch_is_of_one = false;
    }
    size_t kept = 0;
    JG_EACH_ITEM (parcel, &round->parcels, struct jg_parcel) {
        if (attend_to(round, parcel))
            JG_ITEMS(&round->parcels, struct jg_parcel)[kept++] = *parcel;
        else
            jg_remote_forget(parcel);
    }
    round->parcels.size = kept * sizeof(struct jg_parcel);
    /* A try that we cut short says less than the one before. */
    if (round->hitch.code && earlier.code && jg_goodbye_is_overdue(round->http->goodbye))
        round->hitch = earlier;
    if (round->some_may_grow || round->errand->watches)
        round->hopeful_us = jg_now_us();
}

/* Whether the server has asked for a pause that we will not be here to see the end of. */
static bool must_wait_too_long(const struct round *round)
{
    int64_t not_before_us = round->http->not_before_us;
    if (not_before_us <= jg_now_us())
        return false;
    if (jg_goodbye_has_come(round->http->goodbye))
        return not_before_us >= round->http->goodbye->deadline_us;
    return !round->some_may_grow && !round->errand->watches &&
           not_before_us - round->hopeful_us > round->errand->timeout_us;
}

static bool is_hopeless(const struct round *round)
{
    return round->hitch.code == EACCES || jg_goodbye_is_overdue(round->http->goodbye) ||
           (round->hitch.code && (jg_now_us() - round->hopeful_us >= round->errand->timeout_us ||
                                  must_wait_too_long(round)));
}

static void give_up(struct round *round)
{
    round->has_failed = true;
    if (must_wait_too_long(round)) {
        struct jg_error cause = round->hitch;
        jg_refuse(&round->hitch, "%.400s; it asks for a pause of %s", cause.text,
                  jg_format_duration(jg_seconds(round->http->not_before_us - jg_now_us())).text);
    }
    if (!round->errand->own_id) {
        jg_complain("%s", round->hitch.text);
        return;
    }
    JG_AUTO_BUFFER command = {0};
    jg_text_add_shell_word(&command, round->errand->paths[0]);
    jg_buffer_add_text(&command, " --to ");
    jg_text_add_shell_word(&command, round->errand->url);
    jg_complain("warning: %s; send the rest with `jobgauge push %s`", round->hitch.text,
                jg_buffer_text(&command));
}

/* At random, so that the clients of a collector that comes back do not all call at once. */
static int64_t pause_after(int failures)
{
    int64_t longest_us = jg_min(JG_SECOND / 2 << jg_min(failures, 8), LONGEST_PAUSE_US);
    return longest_us / 2 + (jg_now_us() * 7919 + getpid()) % (longest_us / 2);
}

bool jg_deliver(const struct jg_errand *errand, struct jg_http *http)
{
    struct round round = {.errand = errand, .http = http};
    round.began_us = round.hopeful_us = jg_now_us();
    for (int failures = 0, count = 0;; count += count == 0) {
        int64_t began_us = jg_now_us();
        bool was_last = is_last(&round);
        for (const char *const *path = errand->paths; *path && (errand->watches || !count); path++)
            gather(&round, *path);
        go_round(&round);
        if (round.parcels.size == 0 && (!errand->watches || was_last))
            break;
        if (is_hopeless(&round)) {
            if (round.hitch.code)
                give_up(&round);
            break;
        }
        if (round.hitch.code && !round.has_warned && !is_last(&round)) {
            jg_complain("warning: %s; retrying", round.hitch.text);
            round.has_warned = true;
        }
        failures = round.hitch.code ? failures + 1 : 0;
        int64_t pause_us = failures ? jg_min(pause_after(failures), errand->timeout_us)
                                    : began_us + JG_SECOND - jg_now_us();
        int64_t asked_us = http->not_before_us + JG_MILLISECOND - jg_now_us();
        jg_goodbye_sleep(http->goodbye, jg_max(pause_us, jg_min(asked_us, LONGEST_PAUSE_US)));
    }
    if (round.parcels.failed)
        round.has_failed = jg_complain("cannot list the recordings: %s", strerror(ENOMEM));
    JG_EACH_ITEM (parcel, &round.parcels, struct jg_parcel)
        jg_remote_forget(parcel);
    jg_buffer_free(&round.parcels);
    tdestroy(round.known_paths, free);
    return !round.has_failed;
}
