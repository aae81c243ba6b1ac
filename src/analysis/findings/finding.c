#include "analysis/findings/finding.h"

#include "base/number.h"
#include "base/text.h"

void jg_finding_set_message(struct jg_finding *finding, const char *format, ...)
{
    JG_FORMAT_INTO(finding->message, format);
}

void jg_finding_add_evidence(struct jg_finding *finding, const char *format, ...)
{
    if (finding->evidence_count == JG_FINDING_EVIDENCE)
        return;
    JG_FORMAT_INTO(finding->evidence[finding->evidence_count], format);
    finding->evidence_count++;
}

bool jg_finding_costs_more(const struct jg_finding *finding, const struct jg_finding *other)
{
    return jg_larger(finding->cost_percent, -1) > jg_larger(other->cost_percent, -1);
}

void jg_finding_add_rank(struct jg_finding *finding, int64_t rank)
{
    size_t count = JG_ITEM_COUNT(&finding->ranks, int64_t), place = count;
    if (!jg_buffer_reserve(&finding->ranks, sizeof rank))
        return;
    int64_t *ranks = JG_ITEMS(&finding->ranks, int64_t);
    while (place > 0 && ranks[place - 1] > rank)
        place--;
    if (place > 0 && ranks[place - 1] == rank)
        return;
    memmove(ranks + place + 1, ranks + place, (count - place) * sizeof rank);
    ranks[place] = rank;
    finding->ranks.size += sizeof rank;
}

struct jg_finding *jg_findings_named(const struct jg_buffer *findings, const char *name)
{
    JG_EACH_ITEM (finding, findings, struct jg_finding) {
        if (strcmp(finding->name, name) == 0)
            return finding;
    }
    return NULL;
}

void jg_findings_add(struct jg_buffer *findings, const struct jg_finding *finding)
{
    if (!jg_buffer_reserve(findings, sizeof *finding))
        return;
    struct jg_finding *place = jg_findings_named(findings, finding->name);
    struct jg_finding joined = place && !jg_finding_costs_more(finding, place) ? *place : *finding;
    joined.ranks = place ? place->ranks : (struct jg_buffer){0};
    JG_EACH_ITEM (rank, &finding->ranks, const int64_t)
        jg_finding_add_rank(&joined, *rank);
    if (!place) {
        place = JG_ITEMS(findings, struct jg_finding) + JG_ITEM_COUNT(findings, struct jg_finding);
        findings->size += sizeof joined;
    }
    for (;
         place > JG_ITEMS(findings, struct jg_finding) && jg_finding_costs_more(&joined, place - 1);
         place--)
        *place = place[-1];
    *place = joined;
}

void jg_findings_drop(struct jg_buffer *findings, const char *name)
{
    struct jg_finding *finding = jg_findings_named(findings, name);
    if (!finding)
        return;
    jg_buffer_free(&finding->ranks);
    findings->size -= sizeof *finding;
    memmove(finding, finding + 1, (size_t)(findings->data + findings->size - (char *)finding));
}

void jg_findings_free(struct jg_buffer *findings)
{
    JG_EACH_ITEM (finding, findings, struct jg_finding)
        jg_buffer_free(&finding->ranks);
    jg_buffer_free(findings);
}
