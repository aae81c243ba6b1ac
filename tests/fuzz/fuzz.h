/* What the targets share. */
#ifndef JG_FUZZ_H
#define JG_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
_Noreturn void fail(const char *condition, const char *file, int line);

/* An input with several parts is a script, which a person can read. Each step is the bytes "\n@@ ",
 * a line that says what to do, and a body. */
struct script {
    const char *at, *end;
    char line[256];
    struct jg_buffer body;
};
struct script script_over(const uint8_t *data, size_t size);
/* Frees the body when it returns false. */
bool script_next(struct script *script);
/* The rest of the line if it starts with this word and a blank, else NULL. */
const char *script_says(const struct script *script, const char *verb);

/* Requires text that is UTF-8, with nothing in it but a newline that a terminal would obey. */
void require_printable(const struct jg_buffer *text);
/* Removes the files of the current folder's subfolder of this name, and makes it if need be. */
void empty_folder(const char *name);

#endif
