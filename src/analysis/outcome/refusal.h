/* What the verdicts on the system's limits have in common. Each function that looks for a limit
 * fills in a struct jg_limit_verdict, and returns whether it found one. */
#pragma once

#include "analysis/digest/digest.h"
#include "analysis/outcome/outcome.h"
#include "base/refusals.h"

enum {
    JG_LIMIT_SENTENCES = 3
};

struct jg_limit_input {
    const struct jg_digest *digest;
    const struct jg_outcome *outcome;
    enum jg_refusal said; /* by the job's exception, or at the end of its log */
    int64_t speaker;      /* the pid of that exception, or JG_UNKNOWN */
};

struct jg_limit_verdict {
    struct jg_reached_limit reached;
    bool is_proven; /* by the kernel's own act or count, whatever the job said */
    int count;
    char sentences[JG_LIMIT_SENTENCES][sizeof *((struct jg_outcome *)0)->evidence];
};

void jg_limit_verdict_add(struct jg_limit_verdict *verdict, const char *format, ...) JG_PRINTF(2);
/* Whether the job ended so soon after that time that it may have followed from it. */
bool jg_is_just_before_end(const struct jg_digest *digest, int64_t time_us);
/* "python3 (pid 412)" */
struct jg_process_label {
    char text[JG_NAME_BYTES + 32];
} jg_format_process(const char *name, int64_t pid);

/* A process that the kernel ended for `ulimit -t` or `-f`, at any time unless `is_recent`. */
bool jg_find_limit_kill(const struct jg_limit_input *input, bool is_recent,
                        struct jg_limit_verdict *verdict);
bool jg_find_refused_task(const struct jg_limit_input *input, struct jg_limit_verdict *verdict);
bool jg_find_reached_ulimit(const struct jg_limit_input *input, struct jg_limit_verdict *verdict);
bool jg_find_full_java_heap(const struct jg_limit_input *input, struct jg_limit_verdict *verdict);
bool jg_find_full_disk(const struct jg_limit_input *input, struct jg_limit_verdict *verdict);
