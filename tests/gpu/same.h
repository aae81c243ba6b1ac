/* Assertions that our declarations are a vendor's. */
#ifndef SAME_H
#define SAME_H

#include <stddef.h>

#define SAME_VALUE(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #theirs)
#define SAME_SIZE(ours, theirs) _Static_assert(sizeof(struct ours) == sizeof(theirs), #theirs)
#define SAME_MEMBER(ours, member, theirs, their_member)                               \
    _Static_assert(offsetof(struct ours, member) == offsetof(theirs, their_member) && \
                       sizeof(__typeof__(((struct ours *)0)->member)) ==              \
                           sizeof(__typeof__(((theirs *)0)->their_member)),           \
                   #theirs "." #their_member)

#endif
