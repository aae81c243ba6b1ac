/* Knows the clients, such as srun, ssh and docker, whose work a daemon runs, so that it is not
 * their descendant. It judges command lines, and reads no file. */
#pragma once

#include "collect/launchers/words.h"

struct jg_client;

enum jg_client_use {
    JG_STARTS_NOTHING, /* `srun --version`, `docker ps` */
    JG_ASIDE,          /* it queues a job and returns, or does a chore: `sbatch`, `ssh HOST ls` */
    JG_WAITS,    /* for work, if it lasts: `ssh HOST COMMAND`, `docker run`, `sbatch --wait` */
    JG_LAUNCHES, /* a step of a parallel job: `srun` */
};

struct jg_client_call {
    enum jg_client_use use;
    const struct jg_client *client; /* this and the rest only if it starts something */
    const char *name;
    const char *daemon;   /* how the name of the process that runs the work begins; or NULL */
    jg_word_list command; /* its first operand */
};

/* Whether a process of this name may be a client. This is cheap. */
bool jg_names_client(const char *name);
/* `program` is the client's own word, and its arguments follow. */
struct jg_client_call jg_client_judge(jg_word_list program);
/* The same for the words of a process, which may begin with an interpreter. */
struct jg_client_call jg_client_judge_process(const char *name, jg_word_list *words);
/* Appends where `jobgauge run` belongs in `line`, the command that was judged. */
void jg_client_advise(struct jg_buffer *out, const struct jg_client_call *call, jg_word_list line);
