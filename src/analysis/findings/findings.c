#include "analysis/findings/findings.h"

#include "analysis/findings/culprit.h"
#include "analysis/findings/rules.h"
#include "base/text.h"

enum subject {
    JOB,
    EACH_GPU,
    EACH_ALLOCATOR
};

static const struct rule { // NOLINT(clang-analyzer-optin.performance.Padding)
    const char *name;
    enum subject subject;
    jg_rule *find;
    const char *causes[5]; /* earlier findings that make this one a mere symptom */
    const char *alerts[2]; /* that report the same problem */
    enum jg_culprit culprit;
} rules[] = {
    {"thrashing", JOB, jg_find_thrashing, .alerts = {"thrashing"}},
    {"io-wait", JOB, jg_find_io_wait, .causes = {"thrashing"}, .culprit = JG_CULPRIT_OF_WAIT},
    {"cpu-throttled", JOB, jg_find_cpu_throttled, .alerts = {"cpu-throttled"}},
    {"cpu-oversubscribed", JOB, jg_find_oversubscription, .causes = {"cpu-throttled"}},
    {"data-wait", JOB, jg_find_data_wait, .causes = {"thrashing"}},
    {"gpu-starved", EACH_GPU, jg_find_gpu_starved, .alerts = {"gpu-idle"},
     .culprit = JG_CULPRIT_OF_IDLE_GPU},
    {"gpu-unused", EACH_GPU, jg_find_gpu_unused, .alerts = {"gpu-idle"}},
    {"gpu-low-occupancy", EACH_GPU, .find = jg_find_low_occupancy},
    {"gpu-throttled", EACH_GPU, .find = jg_find_gpu_throttled},
    {"cores-unused", JOB, jg_find_cores_unused,
     .causes = {"thrashing", "io-wait", "cpu-throttled", "gpu-starved", "data-wait"}},
    {"copy-on-write", JOB, .find = jg_find_copy_on_write, .culprit = JG_CULPRIT_OF_COPIES},
    {"memory-leak", JOB, jg_find_leak, .alerts = {"memory-growth", "memory-forecast"}},
    {"gpu-memory-leak", EACH_GPU, jg_find_gpu_leak, .alerts = {"memory-growth", "memory-forecast"}},
    {"allocator-fragmentation", EACH_ALLOCATOR, jg_find_fragmentation, .alerts = {"fragmentation"}},
    {"hidden-gpu-memory", EACH_ALLOCATOR, .find = jg_find_hidden_memory},
};

static bool is_a_symptom(const struct rule *rule, const struct jg_buffer *findings)
{
    for (size_t i = 0; i < JG_COUNT(rule->causes) && rule->causes[i]; i++) {
        if (jg_findings_named(findings, rule->causes[i]))
            return true;
    }
    return false;
}

/* Points the input at GPU or allocator number `index`, or at the job. False past the last one. */
static bool select_subject(struct jg_rule_input *input, enum subject subject, size_t index)
{
    const struct jg_summary *summary = input->summary;
    if (subject == EACH_GPU && index < JG_ITEM_COUNT(&summary->gpus, struct jg_gpu_use)) {
        input->gpu = &JG_ITEMS(&summary->gpus, struct jg_gpu_use)[index];
        input->device = input->gpu->record.device;
        return true;
    }
    input->gpu = NULL;
    bool has_allocator = subject == EACH_ALLOCATOR &&
                         index < JG_ITEM_COUNT(&summary->allocators, struct jg_allocator_use);
    input->device = has_allocator
                        ? JG_ITEMS(&summary->allocators, struct jg_allocator_use)[index].device
                        : NULL;
    return has_allocator || (subject == JOB && index == 0);
}

/* A rule about devices gives one finding: the worst device's, with the mean cost over all. */
static bool run_rule(const struct rule *rule, struct jg_rule_input *input, struct jg_finding *worst)
{
    JG_AUTO_BUFFER devices = {0};
    size_t count = 0, found = 0;
    double costs = NAN;
    for (; select_subject(input, rule->subject, count); count++) {
        struct jg_finding finding = {.name = rule->name};
        jg_text_copy(finding.device, sizeof finding.device, input->device ? input->device : "");
        if (!rule->find(input, &finding))
            continue;
        jg_buffer_printf(&devices, "%s%s", found ? ", " : "", finding.device);
        costs = jg_sum(costs, finding.cost_percent);
        if (found++ == 0 || jg_finding_costs_more(&finding, worst))
            *worst = finding;
    }
    if (found > 1)
        jg_finding_add_evidence(worst, "%zu devices have this problem: %.200s.", found,
                                jg_buffer_text(&devices));
    if (found > 0 && !isnan(costs))
        worst->cost_percent = jg_smaller(jg_larger(costs / (double)count, 0), 100);
    return found > 0;
}

void jg_findings_find(struct jg_buffer *findings, const struct jg_digest *digest,
                      const struct jg_summary *summary, const struct jg_outcome *outcome)
{
    struct jg_rule_input input;
    jg_rule_input_make(&input, digest, summary, outcome);
    input.findings = findings;
    int64_t rank = digest->allocation.rank;
    for (size_t i = 0; i < JG_COUNT(rules) && input.seconds >= JG_SHORTEST_FINDING_SECONDS; i++) {
        struct jg_finding finding;
        if (is_a_symptom(&rules[i], findings) || !run_rule(&rules[i], &input, &finding))
            continue;
        jg_finding_name_culprit(&finding, &input, rules[i].culprit);
        if (jg_known(rank))
            jg_finding_add_rank(&finding, rank);
        jg_findings_add(findings, &finding);
        jg_buffer_free(&finding.ranks);
    }
}

bool jg_findings_cover_alert(const struct jg_buffer *findings, const struct jg_alert *alert)
{
    if (strcmp(alert->name, "stalled") == 0)
        return jg_findings_named(findings, alert->name);
    bool is_of_host = !alert->device[0] || jg_scope_named(alert->device) == JG_ALLOCATION;
    for (const struct rule *rule = rules; rule < rules + JG_COUNT(rules); rule++) {
        for (size_t i = 0; i < JG_COUNT(rule->alerts) && rule->alerts[i]; i++) {
            if (strcmp(rule->alerts[i], alert->name) == 0 && (rule->subject == JOB) == is_of_host &&
                jg_findings_named(findings, rule->name))
                return true;
        }
    }
    return false;
}
