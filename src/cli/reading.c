#include "cli/reading.h"

#include "cli/progress.h"
#include "options/console.h"

const struct jg_option jg_json_option = {"json", 0, NULL, "Print JSON, for programs"};

int jg_reading_find(struct jg_catalog *catalog, const struct jg_arguments *arguments,
                    enum jg_folder_choice choice, struct jg_error *error)
{
    jg_progress_begin();
    int status = jg_catalog_add(catalog, arguments->operands[0], choice, error);
    for (size_t i = 1; i < arguments->operand_count && status == 0; i++)
        status = jg_catalog_add(catalog, arguments->operands[i], choice, error);
    jg_catalog_group(catalog);
    jg_progress_expect(catalog);
    return status;
}

int jg_reading_each(const struct jg_catalog *catalog,
                    void (*show)(void *context, const struct jg_job *job), void *context)
{
    int exit_code = 0;
    for (size_t first = 0, count; first < jg_catalog_count(catalog); first += count) {
        const struct jg_catalog_entry *entries = jg_catalog_job(catalog, first, &count);
        JG_AUTO_JOB job;
        struct jg_error error;
        if (jg_job_read(&job, entries, count, &error) < 0) {
            exit_code = jg_complain("%s", error.text);
            continue;
        }
        JG_EACH_STRING (complaint, &job.complaints)
            exit_code = jg_complain("%s", complaint);
        show(context, &job);
    }
    return exit_code;
}

int jg_read_job(struct jg_read_job *read, const char *path, struct jg_error *error)
{
    jg_progress_begin();
    int status = jg_catalog_add(&read->catalog, path, JG_LATEST_JOB, error);
    if (status < 0)
        return status;
    jg_catalog_group(&read->catalog);
    jg_progress_expect(&read->catalog);
    size_t count;
    const struct jg_catalog_entry *entries = jg_catalog_latest_job(&read->catalog, &count);
    return jg_job_read(&read->job, entries, count, error);
}

void jg_read_job_free(struct jg_read_job *read)
{
    jg_job_free(&read->job);
    jg_catalog_free(&read->catalog);
}
