/* One recording on its way to a collector. */
#ifndef JG_PUSH_PARCEL_H
#define JG_PUSH_PARCEL_H

#include "push/http.h"
#include "recording/shipping.h"

/* Set `path`, and zero the rest. */
struct jg_parcel {
    const char *path;      /* borrowed */
    struct jg_start start; /* its id is empty until the file has shown it */
    bool is_in_step;       /* the collector holds what is before `offset` */
    int64_t offset;        /* where a record starts */
    uint32_t checksum;     /* of the bytes before it */
    uint32_t seal;         /* the last four of them, which another file would not have */
    bool has_end;          /* among those */
    bool has_secrets;      /* as an older recording may: they are sent masked */
    bool is_verbatim;      /* or not, since the collector has them already */
    bool is_recalled;      /* only for remote write */
    struct jg_remote_progress *remote; /* owned; only for remote write */
};

/* Reads the Start record, unless that is known. -ENODATA means that it is not there yet, or not
 * with `wanted_id`, which may be NULL. */
int jg_parcel_open(struct jg_parcel *parcel, const char *wanted_id, struct jg_error *error);
/* Whether its recorder may still add to it. */
bool jg_parcel_may_grow(const struct jg_parcel *parcel);
/* Sends all whole records that the collector lacks. Returns how many bytes of an unfinished record
 * follow them; or -EAGAIN if the collector may take them later, -EBUSY if only this recording must
 * wait, -EACCES if it will take no recording of ours, and another error if it will not take this
 * one. */
int jg_parcel_send(struct jg_parcel *parcel, struct jg_http *http, const char *url,
                   struct jg_error *error);

#endif
