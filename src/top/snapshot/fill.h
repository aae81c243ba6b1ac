/* Makes a snapshot of the job that `top` follows, from its model and its histories. */
#pragma once

#include "top/follow/follower.h"
#include "top/follow/tree.h"
#include "top/snapshot/snapshot.h"

/* Fills a new snapshot from a follower that has caught up, and updates the tree. */
void jg_snapshot_fill(struct jg_snapshot *snapshot, const struct jg_follower *follower,
                      struct jg_live_tree *tree, struct jg_wish wish);
