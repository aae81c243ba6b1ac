/* What the commands need to run jobgauge's Python package. */
#pragma once

#include "options/command.h"
#include "recorder/settings.h"

/* Appends the PYTHONPATH=... that makes every interpreter of a job import the package. `purpose`
 * begins the error's text, as in "--python". */
int jg_python_variable(const char *purpose, struct jg_buffer *variable, struct jg_error *error);

/* Fills a zeroed `logging` for the trackers that `option` names. `program` is the job's, or NULL.
 */
int jg_python_logging(const struct jg_arguments *arguments, const struct jg_option *option,
                      const char *program, struct jg_logging *logging, struct jg_error *error);
void jg_python_logging_free(struct jg_logging *logging);
#define JG_AUTO_LOGGING __attribute__((cleanup(jg_python_logging_free))) struct jg_logging
