/* Puts a file on the disk before a reply tells its size, so that an acknowledgement outlasts a
 * power cut. A file has one sync at a time, since only one caller would learn that a write has
 * failed. */
#pragma once

#include "serve/request.h"

enum {
    /* A file system commits the syncs that wait together with one write of its journal. */
    JG_SYNC_THREADS = 64
};

/* Defers the reply unless all of the file is known to be on the disk. The request found `old_size`
 * bytes in it. `code` is the errno of closing it, which is where NFS tells of a failed write. */
void jg_sync_begin(struct jg_request *request, struct jg_stored *stored, int64_t old_size,
                   int code);
/* For the main thread, afterwards. If the sync failed, it undoes the upload and refuses it. */
void jg_sync_end(struct jg_request *request);

/* Cuts off what a power cut can leave of an upload that was never acknowledged, and that would keep
 * its pusher from going on. Returns whether it changed the file. */
bool jg_sync_repair(const struct jg_stored *stored);
