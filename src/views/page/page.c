#include "views/page/page.h"

#include <errno.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "views/model/sentences.h"
#include "views/page/assets.h"
#include "views/page/data.h"
#include "views/page/runs.h"
#include "views/text/listing.h"
#include "views/text/summary.h"

enum {
    TITLE_CHARACTERS = 72,
    PLAIN_COLUMNS = 100
};

struct parts {
    const char *title, *plain, *data;
    bool may_connect;
};

/* Leaves `script` empty if there is none that can stand in a page. */
static void find_dygraphs(struct jg_buffer *script)
{
    const char *folder = getenv("JOBGAUGE_DYGRAPHS_DIR");
    if (jg_page_dygraphs[0])
        jg_buffer_add_text(script, (const char *)jg_page_dygraphs);
    else if (jg_read_path(script, "%s/dygraph.min.js",
                          folder && *folder ? folder : "/usr/share/javascript/dygraphs") < 0 ||
             strcasestr(jg_buffer_text(script), "</script"))
        jg_buffer_clear(script);
}

const char *jg_page_lack(void)
{
    JG_AUTO_BUFFER script = {0};
    find_dygraphs(&script);
    return script.size > 0 ? NULL
                           : "The charts need dygraphs: install libjs-dygraphs, or set "
                             "JOBGAUGE_DYGRAPHS_DIR to a folder with dygraph.min.js.";
}

/* Only dygraphs that was there at build time has a hash. */
static void add_policy(struct jg_buffer *out, bool may_connect)
{
    jg_buffer_printf(out,
                     "default-src 'none'; script-src %s; style-src 'unsafe-inline'; img-src data:; "
                     "base-uri 'none'; form-action 'none'%s",
                     jg_page_dygraphs[0] ? jg_page_script_hashes : "'unsafe-inline'",
                     may_connect ? "; connect-src 'self'" : "");
}

static void add_replacing(struct jg_buffer *out, const char *text, const char *less_than,
                          const char *ampersand)
{
    while (*text) {
        size_t length = strcspn(text, "<&");
        jg_buffer_add(out, text, length);
        text += length;
        if (*text)
            jg_buffer_add_text(out, *text++ == '<' ? less_than : ampersand);
    }
}

static void add_part(struct jg_buffer *out, const char *name, const struct parts *parts)
{
    JG_AUTO_BUFFER dygraphs = {0};
    if (jg_text_starts(name, "policy}}")) {
        add_policy(out, parts->may_connect);
    } else if (jg_text_starts(name, "title}}")) {
        add_replacing(out, parts->title, "&lt;", "&amp;");
    } else if (jg_text_starts(name, "plain}}")) {
        add_replacing(out, parts->plain, "&lt;", "&amp;");
    } else if (jg_text_starts(name, "data}}")) {
        /* Only its strings can hold a '<', and without one nothing can end the element. */
        add_replacing(out, parts->data, "\\u003c", "&");
    } else if (jg_text_starts(name, "style}}")) {
        jg_buffer_add_text(out, (const char *)jg_page_style);
    } else if (jg_text_starts(name, "script}}")) {
        jg_buffer_add_text(out, (const char *)jg_page_script);
    } else if (jg_text_starts(name, "licence}}")) {
        add_replacing(out, (const char *)jg_page_dygraphs_licence, "&lt;", "&amp;");
    } else if (jg_text_starts(name, "lack}}")) {
        const char *lack = jg_page_lack();
        jg_buffer_add_text(out, lack ? lack : "");
    } else if (jg_text_starts(name, "dygraphs}}")) {
        find_dygraphs(&dygraphs);
        jg_buffer_add_text(out, jg_buffer_text(&dygraphs));
    }
}

static void fill_template(struct jg_buffer *out, const struct parts *parts)
{
    const char *rest = (const char *)jg_page_template;
    for (const char *slot; (slot = strstr(rest, "{{")); rest = strchr(slot, '}') + 2) {
        jg_buffer_add(out, rest, (size_t)(slot - rest));
        add_part(out, slot + 2, parts);
    }
    jg_buffer_add_text(out, rest);
}

int jg_page_of_job(struct jg_buffer *out, const struct jg_job *job, struct jg_error *error)
{
    JG_AUTO_BUFFER data = {0};
    int status = jg_page_data(&data, job, error);
    if (status < 0)
        return status;
    JG_AUTO_BUFFER title = {0};
    jg_describe_subject(&title, job, TITLE_CHARACTERS);
    /* For viewers that run no scripts, as those of CI servers and notebooks often do not. */
    JG_AUTO_BUFFER plain = {0};
    jg_view_text(&plain, &(struct jg_style){.columns = PLAIN_COLUMNS}, job, JG_AFTERWARDS);
    fill_template(out, &(struct parts){.title = jg_buffer_text(&title),
                                       .plain = jg_buffer_text(&plain),
                                       .data = jg_buffer_text(&data)});
    return out->failed ? jg_fail(error, ENOMEM, "cannot make the page of %s", job->lead->path) : 0;
}

void jg_page_of_runs(struct jg_buffer *out, struct jg_listing *runs, struct jg_grouping *grouping)
{
    JG_AUTO_BUFFER data = {0};
    JG_AUTO_BUFFER plain = {0};
    struct jg_style style = {.columns = PLAIN_COLUMNS};
    jg_page_runs_data(&data, runs, grouping, true);
    jg_view_listing(&plain, &style, grouping ? &grouping->listing : runs);
    if (grouping)
        jg_view_group_requests(&plain, &style, &grouping->listing);
    out->failed |= data.failed || plain.failed;
    fill_template(out, &(struct parts){.title = "Runs",
                                       .plain = jg_buffer_text(&plain),
                                       .data = jg_buffer_text(&data)});
}

void jg_page_of_collector(struct jg_buffer *out, struct jg_buffer *policy, bool needs_token)
{
    fill_template(out, &(struct parts){.title = "Jobs",
                                       .plain = "",
                                       .data = needs_token ? "{\"needs_token\": true}"
                                                           : "{\"needs_token\": false}",
                                       .may_connect = true});
    add_policy(policy, true);
    jg_buffer_add_text(policy, "; frame-ancestors 'none'");
}
