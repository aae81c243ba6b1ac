/* The collector behind its HTTP library: uploads, and every route on what they stored. A step is
 *
 *   METHOD PATH?NAME=VALUE&...
 *
 * and the body of that request. An upload with no offset goes on from what the collector holds. */
#include <microhttpd.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "fuzz.h"
#include "recording/shipping.h"
#include "serve/router.h"
#include "serve/sync.h"

#define FOLDER "collected"

static struct jg_buffer parameters; /* strings: NAME=VALUE */

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(MHD_lookup_connection_value) __wrap_MHD_lookup_connection_value;

const char *__wrap_MHD_lookup_connection_value(struct MHD_Connection *connection,
                                               enum MHD_ValueKind kind, const char *key)
{
    (void)connection;
    if (kind == MHD_HEADER_KIND)
        return strcmp(key, "Content-Type") == 0 ? JG_UPLOAD_TYPE : NULL;
    JG_EACH_STRING (parameter, &parameters) {
        if (strncmp(parameter, key, strlen(key)) == 0 && parameter[strlen(key)] == '=')
            return parameter + strlen(key) + 1;
    }
    return NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

/* Waiting for the disk would leave the fuzzer few runs. */
int fsync(int fd)
{
    return fd < 0 ? -1 : 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

static void read_held(const struct jg_request *request, struct jg_buffer *bytes)
{
    const struct jg_stored *stored = jg_store_find(request->store, request->name);
    if (stored)
        REQUIRE(jg_read_path(bytes, "%s", stored->path) == 0 &&
                (size_t)stored->size == bytes->size);
}

/* What is acknowledged is stored, what is refused changes nothing, and no byte ever changes. */
static void upload(struct jg_request *request)
{
    JG_AUTO_BUFFER before = {0};
    JG_AUTO_BUFFER after = {0};
    read_held(request, &before);
    jg_buffer_add_string(&parameters, "offset=%zu", before.size);
    jg_answer_upload(request);
    read_held(request, &after);
    REQUIRE(after.size >= before.size);
    REQUIRE(memcmp(jg_buffer_text(&after), jg_buffer_text(&before), before.size) == 0);
    if (request->status != MHD_HTTP_OK) {
        REQUIRE(after.size == before.size && request->status != MHD_HTTP_INTERNAL_SERVER_ERROR);
        return;
    }
    size_t offset = (size_t)jg_parse_count(jg_request_parameter(request, "offset"));
    REQUIRE(offset + request->body.size <= after.size);
    REQUIRE(memcmp(jg_buffer_text(&after) + offset, request->body.data, request->body.size) == 0);
}

static void check_reply(struct jg_request *request)
{
    REQUIRE(!request->reply.failed);
    JG_EACH_STRING (header, &request->headers)
        REQUIRE(!strpbrk(header, "\r\n"));
    JG_AUTO_BUFFER text = {0};
    char chunk[4096];
    bool unfolds = request->stream_reply && request->status == MHD_HTTP_OK;
    for (int64_t got;
         unfolds && (got = request->stream_reply(&request->reply, chunk, sizeof chunk));) {
        REQUIRE(got > 0);
        jg_buffer_add(&text, chunk, (size_t)got);
    }
    require_printable(unfolds ? &text : &request->reply);
}

static void ask(struct jg_store *store, struct script *script)
{
    char *rest = script->line;
    const char *method = strsep(&rest, " ");
    const char *path = strsep(&rest, "?");
    for (const char *parameter; (parameter = strsep(&rest, "&"));)
        jg_buffer_add_string(&parameters, "%s", parameter);
    struct jg_request request;
    jg_request_init(&request, NULL, store);
    request.body = script->body;
    script->body = (struct jg_buffer){0};
    jg_answer *answer = jg_route_find(&request, method, path ? path : "");
    if (answer == jg_answer_upload) {
        upload(&request);
    } else if (answer) {
        store->grouping.spent = 0;
        jg_store_group(store);
        answer(&request);
    }
    if (request.deferred)
        request.deferred(&request);
    if (request.sync.is_wanted)
        jg_sync_end(&request);
    REQUIRE(!request.is_postponed);
    check_reply(&request);
    jg_request_free(&request);
    jg_buffer_free(&parameters);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    empty_folder(FOLDER);
    struct jg_store store = {.folder = FOLDER, .max_age_us = JG_UNKNOWN, .max_bytes = JG_GIB};
    REQUIRE(jg_store_open(&store, &(struct jg_error){0}) == 0);
    for (struct script script = script_over(data, size); script_next(&script);)
        ask(&store, &script);
    while (store.files.size > 0)
        jg_store_forget(&store, JG_ITEMS(&store.files, struct jg_stored *)[0]);
    REQUIRE(store.pushed_bytes == 0);
    jg_buffer_free(&store.files);
    jg_close(&store.folder_fd);
    return 0;
}
