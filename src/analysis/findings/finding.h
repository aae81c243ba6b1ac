/* A finding: a bottleneck or a waste of resources, with its evidence and a suggestion. The manual's
 * page on findings lists the rules. */
#pragma once

#include <stdint.h>

#include "recording/stack_table.h"

enum {
    JG_FINDING_EVIDENCE = 5,
    JG_FINDING_TEXT_BYTES = 320
};

/* A problem that lasts less than this is not worth a finding. */
#define JG_SHORTEST_FINDING_SECONDS 2.0
/* A job younger than this may have done nothing but start: import libraries and load its data. */
#define JG_START_UP_SECONDS 60.0
/* A job that wants less than this share of its cores leaves them unused. */
#define JG_CORES_UNUSED_BELOW 0.6

/* The sentences quote names that the job chose, so they may hold any bytes. */
struct jg_finding {
    const char *name; /* static */
    char message[JG_FINDING_TEXT_BYTES];
    char evidence[JG_FINDING_EVIDENCE][JG_FINDING_TEXT_BYTES];
    int evidence_count;
    const char *suggestion; /* static */
    double start_seconds, end_seconds;
    double cost_percent;    /* of the job's time, or of the wasted resource; or NAN */
    char device[56];        /* empty for a finding about the whole job */
    struct jg_place place;  /* of the digest, and in a job of the job */
    struct jg_buffer ranks; /* of int64_t, rising; empty for a job without ranks */
};

/* For a problem that a different request would solve: what to suggest if the advice changes the
 * request, and if it does not. A rule sets either, and the job then chooses. */
struct jg_suggestions {
    const char *new_request, *same_request;
};
extern const struct jg_suggestions jg_oversubscribed_suggestions, jg_gpu_unused_suggestions;

void jg_finding_set_message(struct jg_finding *finding, const char *format, ...) JG_PRINTF(2);
/* Adds a sentence of evidence, while there is room. */
void jg_finding_add_evidence(struct jg_finding *finding, const char *format, ...) JG_PRINTF(2);
void jg_finding_add_rank(struct jg_finding *finding, int64_t rank);
/* A cost that is unknown counts as the least. */
bool jg_finding_costs_more(const struct jg_finding *finding, const struct jg_finding *other);

/* A list of findings is a buffer of struct jg_finding: each name once, the most costly first. */

/* Adds a copy. If the name is taken, the more costly finding stays, with the ranks of both. */
void jg_findings_add(struct jg_buffer *findings, const struct jg_finding *finding);
/* NULL if there is none. */
struct jg_finding *jg_findings_named(const struct jg_buffer *findings, const char *name);
void jg_findings_drop(struct jg_buffer *findings, const char *name);
void jg_findings_free(struct jg_buffer *findings);
