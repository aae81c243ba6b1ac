#include "collect/limits/log_end.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"

enum {
    /* Enough for the stack that Java prints below its error. */
    READ_BYTES = 16 << 10
};

struct question {
    pid_t holder;
    int64_t from;
    const struct jg_refusal_phrase *answer;
};

static void read_end(void *data)
{
    struct question *question = data;
    char path[32], text[READ_BYTES];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", question->holder, STDERR_FILENO);
    struct stat file;
    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode))
        return;
    JG_AUTO_CLOSE fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    ssize_t size = pread(fd, text, sizeof text, jg_max(question->from, file.st_size - READ_BYTES));
    question->answer = jg_find_last_refusal(text, (size_t)jg_max(size, 0));
}

struct jg_errand *jg_log_end_ask(pid_t holder, int64_t from)
{
    return jg_errand_start(read_end, &(struct question){holder, from, NULL},
                           sizeof(struct question));
}

const struct jg_refusal_phrase *jg_log_end_await(struct jg_errand *errand, int64_t deadline_us)
{
    const struct question *question = jg_errand_await(errand, deadline_us);
    return question && question->answer && question->answer->refusal != JG_NO_REFUSAL
               ? question->answer
               : NULL;
}
