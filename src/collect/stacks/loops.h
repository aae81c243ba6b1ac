/* How far the `for` loops of a Python stack have come. A loop that mostly waits is always found at
 * the same line, and only its iterator shows that it moves on. */
#pragma once

#include "collect/stacks/walk.h"

/* A hash of the iterators in the user's frames of the stack that has just been walked. It is not
 * recorded, and no item of a loop goes into it. */
uint64_t jg_loops_hash(const struct jg_walk *walk, const struct jg_interpreter *interpreter,
                       struct jg_remote *remote);
