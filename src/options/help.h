/* Help, made from the commands' tables. */
#pragma once

#include "options/command.h"

/* Every command has it, though no table lists it. */
extern const struct jg_option jg_help_option;
/* Of jobgauge as a whole. */
extern const struct jg_option jg_version_option;
extern const char jg_help_examples[];

void jg_help_usage(struct jg_buffer *out, const struct jg_command *command);
void jg_help_command(struct jg_buffer *out, const struct jg_command *command);
/* `commands` ends with NULL. */
void jg_help_overview(struct jg_buffer *out, const struct jg_command *const *commands);
