/* What the two halves of `play` share. page_model.py says what each verb does. */
#ifndef PLAY_H
#define PLAY_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct action {
    char verb[24];
    size_t numbers[4];
};

static inline bool is(const struct action *action, const char *verb)
{
    return strcmp(action->verb, verb) == 0;
}

extern long tag;

/* Ends the job with a message unless `condition` holds. */
void require(bool condition, const char *what);
pthread_t start_thread(void *(*run)(void *), void *argument);
void perform_on_memory(const struct action *action);

#endif
