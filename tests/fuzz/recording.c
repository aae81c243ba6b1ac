/* Recordings, through the reader, the analysis and every view. Each header in the input starts a
 * file of its own, so that ranks are merged too. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/digest/digest.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "fuzz.h"
#include "recording/masking.h"
#include "views/export/windows.h"
#include "views/json/stacks.h"
#include "views/text/comparison.h"
#include "views/text/stacks.h"
#include "views/text/summary.h"

#define FOLDER "job"
#define FIRST "job/0.jg"
#define PAGE "job/page.html"
#define LIST_PAGE "job/list.html"

enum {
    MOST_FILES = 4,
    MOST_WORDS = 10
};

static const struct use {
    const struct jg_command *command;
    const char *words[MOST_WORDS];
} uses[] = {
    {&jg_report_command, {"report", "--html", PAGE, "--json", FOLDER}},
    {&jg_check_command,
     {"check", FIRST, "--min-gpu-util", "50", "--max-memory", "1M", "-fmarkdown"}},
    {&jg_list_command, {"list", FOLDER}},
    {&jg_list_command, {"list", "--group-by", "name", "--html", LIST_PAGE, FOLDER}},
    {&jg_export_command, {"export", FIRST}},
    {&jg_export_command, {"export", "--format", "csv", FIRST}},
    {&jg_export_command, {"export", "--format", "perfetto", FOLDER}},
    {&jg_export_command, {"export", "--format", "folded", FOLDER}},
};

/* Returns the size of the first. */
static size_t write_files(const uint8_t *at, const uint8_t *end)
{
    size_t first = 0;
    empty_folder(FOLDER);
    for (int i = 0; i < MOST_FILES && at < end; i++) {
        const uint8_t *next = memmem(at + 1, (size_t)(end - at - 1), JG_MAGIC, JG_MAGIC_BYTES);
        next = next ? next : end;
        char path[32];
        snprintf(path, sizeof path, FOLDER "/%d.jg", i);
        JG_AUTO_CLOSE fd = open(path, O_WRONLY | O_CREAT, 0600);
        REQUIRE(jg_write_all(fd, at, (size_t)(next - at)) == 0);
        first = i == 0 ? (size_t)(next - at) : first;
        at = next;
    }
    return first;
}

static void run(const struct use *use)
{
    char *words[MOST_WORDS + 1] = {0};
    int count = 0;
    for (; count < MOST_WORDS && use->words[count]; count++)
        words[count] = (char *)use->words[count];
    struct jg_arguments arguments;
    REQUIRE(jg_arguments_parse(&arguments, use->command, count, words, &(struct jg_error){0}) == 0);
    use->command->run(&arguments);
    jg_arguments_free(&arguments);
}

/* Every code span ends on its line, and outside them nothing can begin a tag, a link or a mention.
 */
static void require_no_markup(const char *markdown)
{
    size_t open = 0;
    for (const char *at = markdown; *at;) {
        size_t run = strspn(at, "`");
        REQUIRE(!strchr(open ? "\n" : "<[@$\\", *at));
        if (run > 0 && (open == 0 || open == run))
            open = run - open;
        at += run ? run : 1;
    }
}

/* Of the first file alone, from bytes that come in pieces, and of all merged. Their commands would
 * read everything again for each. */
static void show_summaries(const uint8_t *data, size_t size)
{
    JG_AUTO_DIGEST digest = jg_digest_new();
    JG_AUTO_READ_JOB all = {0};
    struct jg_error error;
    if (jg_reader_feed(&digest->reader, data, size / 2, &error) < 0 ||
        jg_reader_feed(&digest->reader, data + size / 2, size - size / 2, &error) < 0 ||
        jg_read_job(&all, FOLDER, &error) < 0)
        return;
    JG_AUTO_JOB one;
    REQUIRE(jg_job_of_one(&one, digest, FIRST));
    const struct jg_job *pair[] = {&one, &all.job};
    for (size_t i = 0; i < JG_COUNT(pair); i++) {
        double peak = pair[i]->totals.tree.peak_bytes;
        REQUIRE(!(pair[i]->totals.tree.sampled_peak_bytes > peak));
        REQUIRE(!(peak > pair[i]->totals.possible_peak_bytes));
    }
    const struct jg_style plain = {0}, fancy = {.fancy = true, .unicode = true, .columns = 60};
    JG_AUTO_BUFFER out = {0};
    jg_view_text(&out, &fancy, pair[0], JG_AS_IT_ENDS);
    jg_buffer_clear(&out);

    jg_view_text(&out, &plain, pair[1], JG_IN_FULL);
    jg_view_stacks_text(&out, &plain, pair[1], false);
    jg_view_stacks_json(&(struct jg_json){.out = &out}, pair[1], true);
    jg_view_comparison(&(struct jg_document){.out = &out}, pair);
    jg_view_comparison_json(&(struct jg_json){.out = &out}, pair);
    size_t before_markdown = out.size;
    jg_view_comparison(&(struct jg_document){.out = &out, .is_markdown = true}, pair);
    require_no_markup(out.data + before_markdown);
    require_printable(&out);
}

/* In two pieces, as a recording that grows is read. */
static void show_windows(const uint8_t *data, size_t size)
{
    struct jg_windows *windows = jg_windows_new();
    JG_AUTO_BUFFER lines = {0};
    struct jg_error error;
    if (jg_windows_feed(windows, data, size / 2, false, &lines, &error) == 0)
        jg_windows_feed(windows, data + size / 2, size - size / 2, true, &lines, &error);
    jg_windows_free(windows);
    require_printable(&lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Its keys have the times of files, which would steer the fuzzer. */
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    JG_AUTO_BUFFER pushed = {0};
    jg_buffer_add(&pushed, data, size);
    if (pushed.size > 0)
        jg_mask_records(pushed.data, pushed.size);
    show_summaries(data, write_files(data, data + size));
    show_windows(data, size);
    JG_AUTO_CLOSE output = memfd_create("output", 0);
    REQUIRE(dup2(output, STDOUT_FILENO) >= 0);
    for (size_t i = 0; i < JG_COUNT(uses); i++)
        run(&uses[i]);
    JG_AUTO_BUFFER text = {0};
    REQUIRE(jg_read_list(output, &text) == 0);
    require_printable(&text);
    /* It has tabs, and no text of the job's. */
    run(&(struct use){&jg_export_command, {"export", "--format", "snakemake", FOLDER}});
    /* The seeds have this in their names. */
    jg_read_path(&text, PAGE);
    REQUIRE(!strstr(jg_buffer_text(&text), "<probe"));
    jg_read_path(&text, LIST_PAGE);
    REQUIRE(!strstr(jg_buffer_text(&text), "<probe"));
    return 0;
}
