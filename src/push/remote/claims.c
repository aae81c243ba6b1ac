#include "push/remote/claims.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/number.h"

/* A period in which one recording owns a claim. A folder's recordings are sent one after
 * another, in any order, so each fills what the earlier ones have left. */
struct turn {
    const struct jg_start *owner; /* NULL once it has ended */
    int64_t from_ms, sent_ms;
    int64_t until_ms; /* how long it may go on */
};

struct jg_claim {
    uint64_t key;
    struct jg_buffer turns;
    int fd; /* the lock, while any turn goes on */
    struct jg_claim *previous;
};

uint64_t jg_key_of(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned size = (unsigned)strlen(text);
    return (uint64_t)crc32(0, bytes, size) << 32 | adler32(1, bytes, size);
}

static int by_key(const void *a, const void *b)
{
    return JG_COMPARE(((const struct jg_claim *)a)->key, ((const struct jg_claim *)b)->key);
}

static void free_claim(void *item)
{
    struct jg_claim *claim = item;
    jg_close(&claim->fd);
    jg_buffer_free(&claim->turns);
    free(claim);
}

static struct jg_claim *find(struct jg_claims *claims, uint64_t key)
{
    struct jg_claim **found = tfind(&(struct jg_claim){.key = key}, &claims->tree, by_key);
    struct jg_claim *claim = found ? *found : malloc(sizeof *claim);
    if (found || !claim)
        return claim;
    *claim = (struct jg_claim){key, {0}, -1, claims->latest};
    if (tsearch(claim, &claims->tree, by_key))
        return claims->latest = claim;
    free_claim(claim);
    return NULL;
}

/* The name of an abstract socket is a lock that needs no file, and ends with its holder. Nothing
 * listens on it. Where sockets fail, duplicates are better than a gap. */
static bool lock_on_machine(struct jg_claim *claim, const char *url)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "jobgauge-speaks-%u-%lx-%x-%x", getuid(),
             crc32(0, (const unsigned char *)url, (unsigned)strlen(url)),
             (unsigned)(claim->key >> 32), (unsigned)claim->key);
    claim->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (claim->fd < 0 || bind(claim->fd, (struct sockaddr *)&name, sizeof name) == 0)
        return true;
    jg_close(&claim->fd);
    return errno != EADDRINUSE;
}

bool jg_claims_take(struct jg_claims *claims, uint64_t key, const struct jg_start *claimant,
                    int64_t time_ms)
{
    struct jg_claim *claim = find(claims, key);
    if (!claim)
        return true;
    struct turn fresh = {claimant, time_ms, time_ms, INT64_MAX};
    JG_EACH_ITEM (turn, &claim->turns, struct turn) {
        if (time_ms < turn->from_ms) {
            fresh.until_ms = jg_min(fresh.until_ms, turn->from_ms - 1);
        } else if (time_ms <= turn->until_ms) {
            turn->sent_ms = turn->owner == claimant ? time_ms : turn->sent_ms;
            return turn->owner == claimant;
        }
    }
    struct utsname machine;
    if (claim->fd < 0 && uname(&machine) == 0 && strcmp(machine.nodename, claimant->host) == 0 &&
        !lock_on_machine(claim, claims->url))
        return false;
    jg_buffer_add(&claim->turns, &fresh, sizeof fresh);
    return true;
}

void jg_claims_restore(struct jg_claims *claims, const struct jg_claim_span *span)
{
    struct jg_claim *claim = find(claims, span->key);
    struct turn past = {NULL, span->from_ms, span->until_ms, span->until_ms};
    if (claim)
        jg_buffer_add(&claim->turns, &past, sizeof past);
}

void jg_claims_release(struct jg_claims *claims, const struct jg_start *claimant)
{
    for (struct jg_claim *claim = claims->latest; claim; claim = claim->previous) {
        bool is_needed = false;
        JG_EACH_ITEM (turn, &claim->turns, struct turn) {
            if (turn->owner == claimant)
                *turn = (struct turn){NULL, turn->from_ms, turn->sent_ms, turn->sent_ms};
            is_needed |= turn->owner != NULL;
        }
        if (!is_needed)
            jg_close(&claim->fd);
    }
}

void jg_claims_free(struct jg_claims *claims)
{
    tdestroy(claims->tree, free_claim);
    claims->tree = claims->latest = NULL;
}
