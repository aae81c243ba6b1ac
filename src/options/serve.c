#include "options/serve.h"

#include "options/part.h"
#include "options/token.h"

const struct jg_option jg_listen_option = {"listen", 0, "HOST:PORT",
                                           "By default 127.0.0.1:9747. Port 0 is any free one"};
const struct jg_option jg_dir_option = {"dir", 0, "DIR",
                                        "Keep recordings in DIR, not in $JOBGAUGE_DIR\n"
                                        "or ./jobgauge-runs"};
const struct jg_option jg_tls_cert_option = {"tls-cert", 0, "FILE",
                                             "Serve HTTPS, with this certificate chain (PEM)"};
const struct jg_option jg_tls_key_option = {"tls-key", 0, "FILE", "The certificate's key (PEM)"};
const struct jg_option jg_max_age_option = {"max-age", 0, "TIME",
                                            "Delete a pushed recording this long after its last\n"
                                            "upload: 30d, 12h. By default never"};
const struct jg_option jg_max_size_option = {"max-size", 0, "SIZE",
                                             "Delete the oldest pushed recordings to stay\n"
                                             "within SIZE. By default 10G"};
const struct jg_option jg_max_connections_option = {
    "max-connections", 0, "N", "The most connections at once. By default 4096"};
const struct jg_option jg_idle_option = {"idle-timeout", 0, "TIME",
                                         "Close a connection idle this long. By default 60s"};

static const struct jg_option *const options[] = {
    &jg_listen_option,
    &jg_dir_option,
    &jg_token_file_option,
    &jg_tls_cert_option,
    &jg_tls_key_option,
    &jg_max_age_option,
    &jg_max_size_option,
    &jg_max_connections_option,
    &jg_idle_option,
    &jg_until_eof_option,
    NULL,
};

const struct jg_command jg_serve_command = {
    .name = "serve",
    .operands = "",
    .summary = "Collect recordings from many hosts, and serve them over HTTP",
    .details = "It prints its URL on standard output: open that in a browser for the dashboard.\n"
               "It also serves recordings that are written or copied to DIR. Without a token\n"
               "it answers only your own user, on loopback. Other users and hosts need a token.\n",
    .options = options,
    .examples = "  jobgauge serve\n"
                "  jobgauge serve --listen 0.0.0.0:9747 --token-file ~/.token --max-age 30d\n",
    .packages = "libmicrohttpd-dev (libmicrohttpd-devel with dnf, libmicrohttpd with conda)",
    .run = jg_part_become,
};
