#include "collect/launchers/clients.h"

#include "base/secrets.h"
#include "base/text.h"

enum {
    LONGEST_SUGGESTION = 300,
    /* As in `python3 -s /usr/bin/ray`. */
    MOST_INTERPRETER_WORDS = 2,
};

#define IN_SCRIPT "put `jobgauge run --` before the command inside the script"
#define IN_CONTAINER "start the container's command with `jobgauge run --`"
#define ASKS_ONLY " --help --usage --version "

static const char srun_switches[] =
    " -E -H -I -k -K -l -O -Q -s -u -v -X -Z --contiguous --disable-status --exact --exclusive "
    "--hold --immediate --kill-on-bad-exit --label --multi-prog --no-allocate --no-kill "
    "--overcommit --overlap --oversubscribe --preserve-env --pty --quiet --quit-on-interrupt "
    "--spread-job --unbuffered --use-min-nodes --verbose --x11 ";
static const char container_switches[] =
    " -a -d -D -i -P -q -t --attach --build --debug --detach --init --interactive --privileged "
    "--quiet --read-only --rm --stdin --tls --tlsverify --tty ";
static const char ssh_valued[] =
    " -B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w ";
/* What people run on another host beside their work, mostly to move its files. */
static const char chores[] =
    " [ borg cat cd chmod cp date dd df du echo exit find git gunzip gzip hg hostname kill ln ls "
    "md5sum mkdir mv nvidia-smi rm rsync sacct sbatch scp sftp-server sha256sum squeue stat "
    "svnserve "
    "tail tar tee test touch true uname unison uptime zstd ";

static const struct jg_client {
    const char *names;
    const char *verb, *second_verb; /* lists, of which its first operands must be one each */
    struct jg_syntax syntax;
    const char *idle;   /* options with which it starts nothing */
    const char *waits;  /* options that make an aside wait for the work */
    const char *leaves; /* and the reverse */
    const char *daemon;
    const char *advice; /* NULL to put `jobgauge run --` between its options and its command */
    enum jg_client_use use;
    bool takes_host;        /* and then a line for that host's shell */
    bool has_known_options; /* all of them, so that the place of its command is sure */
} clients[] = {
    {" srun ", .use = JG_LAUNCHES, .syntax.switches = srun_switches, .idle = " -h -V --test-only ",
     .has_known_options = true},
    {" aprun jsrun blaunch pbsdsh ", .use = JG_LAUNCHES, .syntax.switches = " "},
    {" flux ", " run ", .use = JG_LAUNCHES, .syntax.switches = " -v ", .idle = " -h --dry-run ",
     .daemon = "flux-broker", .advice = "use `flux run [OPTIONS] jobgauge run -- COMMAND`"},
    /* What `flux run` becomes, once it has submitted its job. */
    {" flux-job ", " attach ", .use = JG_LAUNCHES, .daemon = "flux-broker",
     .advice = "use `flux run [OPTIONS] jobgauge run -- COMMAND`"},
    {" flux ", " submit bulksubmit batch alloc ", .use = JG_ASIDE, .idle = " --dry-run ",
     .daemon = "flux-broker", .advice = "put `jobgauge run --` before the command that Flux runs"},
    {" sbatch ", .use = JG_ASIDE, .idle = " -V --test-only ", .waits = " -W --wait ",
     .advice = IN_SCRIPT},
    {" qsub ", .use = JG_ASIDE, .idle = " -help -verify ",
     .waits = " -I -sync block=true -Wblock=true ", .advice = IN_SCRIPT},
    {" bsub ", .use = JG_ASIDE, .idle = " -V ", .waits = " -I -Ip -Is -K "},
    {" qrsh ", .use = JG_WAITS, .idle = " -help -verify "},
    {" condor_submit condor_submit_dag ", .use = JG_ASIDE, .idle = " -help -dry-run -no_submit ",
     .advice = "put `jobgauge run --` before the command inside the job's executable"},
    {" condor_run ", .use = JG_WAITS, .advice = "use `condor_run 'jobgauge run -- COMMAND'`"},
    {" ray ", " job ", " submit ", .use = JG_WAITS, .leaves = " --no-wait ", .daemon = "raylet",
     .advice = "use `ray job submit [OPTIONS] -- jobgauge run -- COMMAND`"},
    {" ssh rsh ", .use = JG_WAITS, .syntax.valued = ssh_valued, .idle = " -G -N -O -Q -s -V -W ",
     .takes_host = true, .advice = "use `ssh [OPTIONS] HOST jobgauge run -- COMMAND`"},
    {" pdsh clush ", .use = JG_WAITS, .syntax.switches = " -a -b -B -L -N -q -S -v ",
     .idle = " -c -h -V --copy --rcopy "},
    {" docker ", " run ", .use = JG_WAITS, .syntax.switches = container_switches,
     .leaves = " -d --detach ", .daemon = "containerd",
     .advice = "use `docker run -v \"$(command -v jobgauge)\":/usr/local/bin/jobgauge:ro [OPTIONS] "
               "IMAGE jobgauge run -- COMMAND`"},
    {" nerdctl ", " run ", .use = JG_WAITS, .syntax.switches = container_switches,
     .leaves = " -d --detach ", .daemon = "containerd",
     .advice = "use `nerdctl run [OPTIONS] IMAGE jobgauge run -- COMMAND`"},
    {" docker nerdctl ", " container compose ", " run exec up ", .use = JG_WAITS,
     .syntax.switches = container_switches, .leaves = " -d --detach ", .daemon = "containerd",
     .advice = IN_CONTAINER},
    {" docker nerdctl docker-compose kubectl oc ", " run exec up ", .use = JG_WAITS,
     .syntax.switches = container_switches, .leaves = " -d --detach ", .daemon = "containerd",
     .advice = IN_CONTAINER},
};

#define EACH_CLIENT(client) \
    for (const struct jg_client *client = clients; client < clients + JG_COUNT(clients); client++)

bool jg_names_client(const char *name)
{
    EACH_CLIENT(client)
    {
        if (jg_is_listed(client->names, name))
            return true;
    }
    return false;
}

/* Whether each command of the line that these words make is a chore. */
static bool are_chores(jg_word_list command)
{
    JG_AUTO_BUFFER line = {0};
    for (; *command; command++)
        jg_buffer_printf(&line, "%s ", *command);
    JG_AUTO_WORDS words = {0};
    for (const char *at = jg_buffer_text(&line); *at; at += *at != '\0') {
        size_t size = strcspn(at, ";&|\n");
        bool is_redirection = at > line.data + 1 && at[-1] == '&' && at[-2] == '>';
        jg_words_split(&words, at, size);
        const char *program = *jg_words_unwrap(&words);
        if (program && !is_redirection && !jg_is_listed(chores, basename(program)) &&
            !jg_text_starts(basename(program), "git-"))
            return false;
        at += size;
    }
    return true;
}

/* The words after the verb, or NULL if they have another. */
static jg_word_list skip_verb(jg_word_list list, struct jg_syntax syntax, const char *verbs)
{
    if (!list || !verbs)
        return list;
    list = jg_options_skip(list, syntax);
    return *list && jg_is_listed(verbs, *list) ? list + 1 : NULL;
}

static bool is_idle(const struct jg_client *client, jg_word_list options)
{
    return jg_options_have(options, client->syntax, ASKS_ONLY) ||
           jg_options_have(options, client->syntax, client->idle);
}

static enum jg_client_use find_use(const struct jg_client *client, jg_word_list options,
                                   jg_word_list *command)
{
    *command = jg_options_skip(options, client->syntax);
    /* With no words at all, sbatch, qsub and bsub read a script from their input. */
    if (is_idle(client, options) || (!*options && client->use == JG_LAUNCHES))
        return JG_STARTS_NOTHING;
    if (client->takes_host) {
        if (!**command || is_idle(client, *command + 1))
            return JG_STARTS_NOTHING;
        *command = jg_options_skip(*command + 1, client->syntax);
        return !**command ? JG_STARTS_NOTHING : are_chores(*command) ? JG_ASIDE : client->use;
    }
    if (jg_options_have(options, client->syntax, client->waits))
        return JG_WAITS;
    return jg_options_have(options, client->syntax, client->leaves) ? JG_ASIDE : client->use;
}

struct jg_client_call jg_client_judge(jg_word_list program)
{
    struct jg_client_call call = {.name = *program ? basename(*program) : ""};
    EACH_CLIENT(client)
    {
        if (!jg_is_listed(client->names, call.name))
            continue;
        jg_word_list options = skip_verb(skip_verb(program + 1, client->syntax, client->verb),
                                         client->syntax, client->second_verb);
        if (!options)
            continue;
        call.client = client;
        call.daemon = client->daemon;
        call.use = find_use(client, options, &call.command);
        break;
    }
    return call;
}

struct jg_client_call jg_client_judge_process(const char *name, jg_word_list *words)
{
    for (int i = 0; i <= MOST_INTERPRETER_WORDS && (*words)[i]; i++) {
        if (strcmp(basename((*words)[i]), name) == 0) {
            *words += i;
            return jg_client_judge(*words);
        }
    }
    return (struct jg_client_call){.use = JG_STARTS_NOTHING};
}

/* Appends the line, its secrets masked, with `jobgauge run --` before the word `command`. */
static void insert_jobgauge(struct jg_buffer *out, jg_word_list line, jg_word_list command)
{
    JG_AUTO_BUFFER masked = {0};
    for (jg_word_list word = line; *word; word++)
        jg_buffer_add_string(&masked, "%s", *word);
    jg_mask_buffer(&masked, 0);
    jg_word_list word = line;
    JG_EACH_STRING (text, &masked) {
        jg_buffer_add_text(out, word == command ? " jobgauge run -- " : word > line ? " " : "");
        jg_text_add_shell_word(out, text);
        word++;
    }
}

void jg_client_advise(struct jg_buffer *out, const struct jg_client_call *call, jg_word_list line)
{
    if (call->client->advice) {
        jg_buffer_add_text(out, call->client->advice);
        return;
    }
    JG_AUTO_BUFFER changed = {0};
    if (call->client->has_known_options && *call->command)
        insert_jobgauge(&changed, line, call->command);
    if (changed.size > 0 && changed.size <= LONGEST_SUGGESTION)
        jg_buffer_printf(out, "use `%s`", changed.data);
    else
        jg_buffer_printf(out, "use `%s [OPTIONS] jobgauge run -- COMMAND`", call->name);
}
