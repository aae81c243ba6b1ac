/* The options of `serve`, which src/serve reads. */
#pragma once

#include "options/command.h"

extern const struct jg_command jg_serve_command;
extern const struct jg_option jg_listen_option, jg_dir_option, jg_tls_cert_option,
    jg_tls_key_option, jg_max_age_option, jg_max_size_option, jg_max_connections_option,
    jg_idle_option;
