/* `samples COUNT` is to a job's script what `sleep` is, counted in its recorder's samples. */
#include <stdio.h>
#include <stdlib.h>

#include "lockstep.h"

int main(int count, char **words)
{
    if (count != 2) {
        fputs("usage: samples COUNT\n", stderr);
        return 2;
    }
    await_samples((int)strtol(words[1], NULL, 10));
    return 0;
}
