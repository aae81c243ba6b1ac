/* jobgauge-serve, which `jobgauge serve` becomes. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "options/console.h"
#include "options/part.h"
#include "options/serve.h"
#include "options/token.h"
#include "recording/place.h"
#include "serve/listener.h"
#include "serve/server.h"
#include "serve/sync.h"

enum {
    MOST_CONNECTIONS = 1000000,
    OWN_DESCRIPTORS = JG_SPARE_CONNECTIONS + JG_SYNC_THREADS + 64
};

static int read_amount(const struct jg_arguments *arguments, const struct jg_option *option,
                       jg_value_parser *parse, int64_t *value, struct jg_error *error)
{
    if (jg_arguments_read(arguments, option, parse, value, error) < 0)
        return -error->code;
    return *value == 0 ? jg_refuse(error, "--%s must be more than 0", option->name) : 0;
}

static int parse_connections(const char *text, int64_t *count, struct jg_error *error)
{
    *count = jg_parse_count(text);
    if (*count < 0 || *count > MOST_CONNECTIONS)
        return jg_refuse(error, "'%.60s' is not a number from 1 to %d", text, MOST_CONNECTIONS);
    return 0;
}

static int read_settings(const struct jg_arguments *arguments, struct jg_server *server,
                         struct jg_error *error)
{
    struct jg_store *store = &server->store;
    const char *folder = jg_arguments_get(arguments, &jg_dir_option);
    store->folder = folder ? folder : jg_recording_folder();
    store->max_age_us = JG_UNKNOWN;
    store->max_bytes = 10 * JG_GIB;
    server->max_connections = 4096;
    server->idle_us = 60 * JG_SECOND;
    if (arguments->operand_count > 0 || !*store->folder)
        return jg_refuse(error, "give the folder as --dir DIR, and the address as --listen");
    if (!jg_arguments_get(arguments, &jg_tls_cert_option) !=
        !jg_arguments_get(arguments, &jg_tls_key_option))
        return jg_refuse(error, "--tls-cert and --tls-key go together");
    if (read_amount(arguments, &jg_max_age_option, jg_parse_duration, &store->max_age_us, error) ||
        read_amount(arguments, &jg_max_size_option, jg_parse_size, &store->max_bytes, error) ||
        read_amount(arguments, &jg_idle_option, jg_parse_duration, &server->idle_us, error) ||
        read_amount(arguments, &jg_max_connections_option, parse_connections,
                    &server->max_connections, error))
        return -error->code;
    if (server->idle_us > 86400 * JG_SECOND)
        return jg_refuse(error, "--idle-timeout is a day at most");
    return 0;
}

static int read_pem(const struct jg_arguments *arguments, const struct jg_option *option,
                    struct jg_buffer *text, struct jg_error *error)
{
    const char *path = jg_arguments_get(arguments, option);
    int status = jg_read_stream(path, JG_MIB + 1, text);
    if (status < 0)
        return jg_fail(error, -status, "--%s: cannot read %s", option->name, path);
    if (text->size == 0)
        return jg_refuse(error, "--%s: %.300s is empty", option->name, path);
    if (text->size > JG_MIB)
        return jg_refuse(error, "--%s: %.300s is over 1 MiB", option->name, path);
    if (!strstr(jg_buffer_text(text), "-----BEGIN "))
        return jg_refuse(error,
                         "--%s: %.300s is not in the PEM format, which is ASCII text (not UTF-16 "
                         "or DER) with a line -----BEGIN",
                         option->name, path);
    return 0;
}

static int read_tls(const struct jg_arguments *arguments, struct jg_server *server,
                    struct jg_error *error)
{
    const char *path = jg_arguments_get(arguments, &jg_tls_cert_option);
    int status = path ? read_pem(arguments, &jg_tls_cert_option, &server->certificate, error) : 0;
    if (status < 0 || !path)
        return status;
    /* One pipe may carry both, and can be read only once. */
    if (strcmp(path, jg_arguments_get(arguments, &jg_tls_key_option)) != 0)
        return read_pem(arguments, &jg_tls_key_option, &server->key, error);
    jg_buffer_add(&server->key, server->certificate.data, server->certificate.size);
    return 0;
}

static void claim_descriptors(struct jg_server *server)
{
    int64_t room = jg_raise_descriptor_limit() - OWN_DESCRIPTORS;
    if (room >= server->max_connections)
        return;
    server->max_connections = jg_max(room, 1);
    jg_complain("warning: `ulimit -Hn` allows only %lld connections",
                (long long)server->max_connections);
}

/* As `run` does for the usual folder. One that the user has named is theirs to manage. */
static void keep_out_of_git(const struct jg_store *store)
{
    static const char rules[] = "# Made by jobgauge.\n*\n";
    JG_AUTO_CLOSE fd =
        openat(store->folder_fd, ".gitignore", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    jg_write_all(fd, rules, strlen(rules));
}

static int serve(const struct jg_arguments *arguments)
{
    /* It is never taken down: each acknowledged byte is in its file, and a worker may be busy. */
    static struct jg_server server;
    struct jg_error error;
    if (read_settings(arguments, &server, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);
    if (jg_read_token(arguments, JG_COLLECTOR_TOKEN, &server.token, &error) < 0 ||
        read_tls(arguments, &server, &error) < 0)
        return jg_complain("%s", error.text);

    const char *wanted = jg_arguments_get(arguments, &jg_listen_option);
    JG_AUTO_BUFFER url = {0};
    jg_buffer_add_text(&url, server.certificate.size ? "https://" : "http://");
    int listener = jg_listen(wanted ? wanted : "127.0.0.1", server.token.size > 0, &url, &error);
    if (listener == -EINVAL)
        return jg_complain_of_usage(arguments->command, error.text);

    /* A reader has room for every series, and only as a mapping of its own does that cost nothing.
     * Left alone, glibc raises the threshold. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    claim_descriptors(&server);
    if (listener < 0 || jg_store_open(&server.store, &error) < 0)
        return jg_complain("%s", error.text);
    if (!jg_arguments_get(arguments, &jg_dir_option) && !jg_named_folder())
        keep_out_of_git(&server.store);
    int stop_fd =
        jg_part_open_stop_fd(jg_arguments_get(arguments, &jg_until_eof_option) ? STDIN_FILENO : -1);
    if (jg_server_start(&server, listener, &error) < 0)
        return jg_complain("%s", error.text);
    jg_buffer_add_byte(&url, '\n');
    jg_print(&url);
    if (isatty(STDERR_FILENO))
        jg_complain("serving the recordings in %s until Ctrl-C", server.store.folder);
    jg_server_run(&server, stop_fd);
    return 0;
}

int main(int count, char **words)
{
    return jg_command_main(&jg_serve_command, NULL, count, words, serve);
}
