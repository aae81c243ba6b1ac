/* Man pages, made from the commands' tables when jobgauge is built. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "options/console.h"
#include "options/help.h"

static const struct {
    const char *name;
    const char *meaning;
} variables[] = {
    {"JOBGAUGE_DIR", "Where recordings are written and looked for. By default ./jobgauge-runs"},
    {"JOBGAUGE_JOB_ID", "Recordings that have the same value are one job"},
    {"JOBGAUGE_TIME_RECORD", "If it is 1, `time` records as with `--record`"},
    {"JOBGAUGE_TOKEN", "The token that `serve` demands and `push --to` sends"},
    {"JOBGAUGE_TOKEN_FILE", "A file that holds that token"},
    {"JOBGAUGE_REMOTE_WRITE_TOKEN", "The token that `push --remote-write` sends"},
    {"JOBGAUGE_REMOTE_WRITE_TOKEN_FILE", "A file that holds that token"},
    {"JOBGAUGE_CA_FILE", "Certificates for `push` to trust instead of the system's"},
    {"JOBGAUGE_DCGM", "The address of DCGM's host engine, if it is not on this host"},
    {"JOBGAUGE_RECORDING", "Set for the job: the path of its recording"},
    {"NO_COLOR", "Print plain text on a terminal too"},
};

/* Unescaped, some of these come out as typographic signs that cannot be pasted into a shell. */
static const char *const escapes[128] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
    ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
};

/* Appends the character at `text`, and returns its length. */
static size_t add_character(struct jg_buffer *out, const char *text)
{
    uint32_t code_point = 0;
    size_t length = jg_text_decode(text, &code_point);
    if (*text == '.' && jg_text_ends(jg_buffer_text(out), "\n"))
        jg_buffer_add_text(out, "\\&");
    if (code_point >= JG_COUNT(escapes))
        jg_buffer_printf(out, "\\[u%04X]", code_point);
    else if (escapes[code_point])
        jg_buffer_add_text(out, escapes[code_point]);
    else
        jg_buffer_add_byte(out, *text);
    return length ? length : 1;
}

/* What stands between backquotes is set in bold. */
static void add_prose(struct jg_buffer *out, const char *text, size_t length)
{
    bool is_bold = false;
    for (const char *end = text + length; text < end;) {
        if (*text == '`') {
            is_bold = !is_bold;
            jg_buffer_add_text(out, is_bold ? "\\fB" : "\\fR");
            text++;
        } else {
            text += add_character(out, text);
        }
    }
}

static void add_sentence(struct jg_buffer *out, const char *text)
{
    add_prose(out, text, strlen(text));
    jg_buffer_add_text(out, ".\n");
}

/* Lines are filled, but for those that are indented: examples and tables. */
static void add_lines(struct jg_buffer *out, const char *text)
{
    bool is_filled = true;
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (is_filled == (*text == ' ')) {
            is_filled = !is_filled;
            jg_buffer_add_text(out, is_filled ? ".fi\n" : ".nf\n");
        }
        add_prose(out, text, length);
        jg_buffer_add_text(out, length ? "\n" : ".PP\n");
        text += length + (text[length] == '\n');
    }
    jg_buffer_add_text(out, is_filled ? "" : ".fi\n");
}

/* What the user replaces, which is written in capitals, is set in italics. */
static void add_form(struct jg_buffer *out, const char *form, const char *blank)
{
    while (*form) {
        int capitals = (int)strspn(form, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        if (capitals)
            jg_buffer_printf(out, "\\fI%.*s\\fR", capitals, form);
        else if (*form == ' ')
            jg_buffer_add_text(out, blank);
        else
            add_character(out, form);
        form += capitals ? capitals : 1;
    }
}

static void add_flag(struct jg_buffer *out, const struct jg_option *option, bool is_short)
{
    jg_buffer_add_text(out, "\\fB\\-");
    if (is_short) {
        jg_buffer_add_byte(out, option->letter);
    } else {
        jg_buffer_add_text(out, "\\-");
        add_prose(out, option->name, strlen(option->name));
    }
    jg_buffer_add_text(out, "\\fR");
}

static void add_value(struct jg_buffer *out, const struct jg_option *option)
{
    if (option->value) {
        jg_buffer_add_text(out, "\\ ");
        add_form(out, option->value, "\\ ");
    }
}

static void add_option(struct jg_buffer *out, const struct jg_option *option)
{
    jg_buffer_add_text(out, ".TP\n");
    if (option->letter) {
        add_flag(out, option, true);
        jg_buffer_add_text(out, ", ");
    }
    add_flag(out, option, false);
    add_value(out, option);
    jg_buffer_add_byte(out, '\n');
    add_sentence(out, option->help);
}

static void add_head(struct jg_buffer *out, const char *page, const char *summary)
{
    jg_buffer_add_text(out, ".TH ");
    for (const char *at = page; *at; at++)
        jg_buffer_add_byte(out, toupper((unsigned char)*at));
    /* No hyphenation, which would cut flags and paths. */
    jg_buffer_printf(out,
                     " 1 " JG_RELEASE_DATE " \"jobgauge " JG_VERSION "\" \"jobgauge Manual\"\n"
                     ".nh\n.ad l\n.SH NAME\n%s \\- %c",
                     page, tolower((unsigned char)*summary));
    add_prose(out, summary + 1, strlen(summary + 1));
    jg_buffer_add_text(out, "\n.SH SYNOPSIS\n");
}

static void add_command_page(struct jg_buffer *out, const char *page,
                             const struct jg_command *command)
{
    add_head(out, page, command->summary);
    jg_buffer_printf(out, ".B jobgauge %s\n", command->name);
    for (const struct jg_option *const *option = command->options; *option; option++) {
        jg_buffer_add_byte(out, '[');
        add_flag(out, *option, (*option)->letter);
        add_value(out, *option);
        jg_buffer_add_text(out, "]\n");
    }
    add_form(out, command->operands, " ");
    jg_buffer_printf(out, "%s.SH DESCRIPTION\n", *command->operands ? "\n" : "");
    add_sentence(out, command->summary);
    add_lines(out, command->details);
    jg_buffer_add_text(out, ".SH OPTIONS\n");
    for (const struct jg_option *const *option = command->options; *option; option++)
        add_option(out, *option);
    add_option(out, &jg_help_option);
    jg_buffer_add_text(out, ".SH EXAMPLES\n");
    add_lines(out, command->examples);
    jg_buffer_add_text(out, ".SH SEE ALSO\n.BR jobgauge (1)\n");
}

static void add_overview(struct jg_buffer *out, const struct jg_command *const *commands)
{
    add_head(out, "jobgauge", "Tell what a job used, why it died and what to request next time");
    jg_buffer_add_text(out, ".B jobgauge\n");
    add_form(out, "COMMAND [OPTION...]", " ");
    jg_buffer_add_text(out, "\n.SH DESCRIPTION\n");
    add_lines(out, "jobgauge records the memory, CPU, GPUs and I/O of a job's whole process tree,\n"
                   "under Slurm, in Kubernetes or on a workstation.\n"
                   "It needs no root, no daemon and no change to the job.\n");
    jg_buffer_add_text(out, ".SH COMMANDS\n");
    for (const struct jg_command *const *command = commands; *command; command++) {
        jg_buffer_printf(out, ".TP\n.BR jobgauge\\-%s (1)\n", (*command)->name);
        add_sentence(out, (*command)->summary);
    }
    jg_buffer_add_text(out, ".SH OPTIONS\n");
    add_option(out, &jg_help_option);
    add_option(out, &jg_version_option);
    jg_buffer_add_text(out, ".SH ENVIRONMENT\n");
    for (size_t i = 0; i < JG_COUNT(variables); i++) {
        jg_buffer_printf(out, ".TP\n.B %s\n", variables[i].name);
        add_sentence(out, variables[i].meaning);
    }
    jg_buffer_add_text(out, ".SH EXIT STATUS\n");
    add_lines(out, "0 for success, 1 for a failure and 2 for a mistake on the command line.\n"
                   "`run`, `time` and `check` have their own.\n");
    jg_buffer_add_text(out, ".SH EXAMPLES\n");
    add_lines(out, jg_help_examples);
}

static int save(const char *folder, const char *page, const struct jg_buffer *text)
{
    JG_AUTO_BUFFER path = {0};
    jg_buffer_printf(&path, "%s/%s.1", folder, page);
    int status = text->failed || path.failed ? -ENOMEM : jg_make_folders_above(path.data);
    if (status == 0) {
        JG_AUTO_CLOSE fd = open(path.data, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
        status = fd < 0 ? -errno : jg_write_all(fd, text->data, text->size);
    }
    return status < 0 ? jg_complain("cannot write %s: %s", jg_buffer_text(&path), strerror(-status))
                      : 0;
}

static int manual(const struct jg_arguments *arguments)
{
    if (arguments->operand_count != 1 || !*arguments->operands[0])
        return jg_complain_of_usage(arguments->command, "name one folder");
    JG_AUTO_BUFFER text = {0};
    JG_AUTO_BUFFER page = {0};
    add_overview(&text, arguments->all_commands);
    int exit_code = save(arguments->operands[0], "jobgauge", &text);
    for (const struct jg_command *const *command = arguments->all_commands; *command && !exit_code;
         command++) {
        jg_buffer_clear(&text);
        jg_buffer_clear(&page);
        jg_buffer_printf(&page, "jobgauge-%s", (*command)->name);
        add_command_page(&text, jg_buffer_text(&page), *command);
        exit_code = save(arguments->operands[0], jg_buffer_text(&page), &text);
    }
    return exit_code;
}

static const struct jg_option *const options[] = {NULL};

const struct jg_command jg_manual_command = {
    .name = "manual",
    .operands = "DIR",
    .summary = "Write the man pages into a folder",
    .details = "",
    .options = options,
    .examples = "  jobgauge manual ~/.local/share/man/man1\n",
    .run = manual,
};
