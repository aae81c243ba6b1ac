#include "recorder/marks/failures.h"

#include <signal.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

static void take_traceback(struct jg_failure *failure, const char *text)
{
    const char *end = strrchr(text, JG_FRAMES_SEPARATOR);
    size_t size = end ? (size_t)(end - text) : strlen(text);
    if (size > 0)
        jg_buffer_add(&failure->traceback, text, size);
    if (end)
        jg_buffer_add_text(&failure->frames, end + 1);
}

static void take_exception(struct jg_failure *failure, const struct jg_received_mark *received)
{
    enum {
        KIND,
        EXCEPTION,
        MESSAGE,
        TRACEBACK
    };
    int64_t number = received->message->number;
    failure->is_fatal = number & 1;
    failure->rank = number > 1 ? number / 2 - 1 : JG_UNKNOWN;
    int part = 0;
    JG_EACH_STRING (text, &received->strings) {
        if (part == KIND)
            jg_text_copy(failure->kind, sizeof failure->kind, text);
        else if (part == EXCEPTION)
            jg_marks_copy_name(failure->exception, sizeof failure->exception, text);
        else if (part == MESSAGE)
            jg_marks_copy_name(failure->message, sizeof failure->message, text);
        else if (part == TRACEBACK)
            take_traceback(failure, text);
        else
            jg_buffer_add_string(&failure->phases, "%s", text);
        part++;
    }
}

static void add_utf8(struct jg_buffer *out, uint32_t code)
{
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    jg_buffer_add_byte(out, (unsigned char)((more ? 0xff80U >> more : 0) | code >> 6 * more));
    while (more-- > 0)
        jg_buffer_add_byte(out, (unsigned char)(0x80 | (code >> 6 * more & 0x3f)));
}

/* faulthandler writes what is not ASCII as \xe9, \u4e2d or \U0001f600. */
static void add_unescaped(struct jg_buffer *out, const char *at, const char *end)
{
    for (; at < end; at++) {
        size_t count = *at != '\\' ? 0 : at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
        char digits[9] = "";
        if (count > 0 && strspn(at + 2, "0123456789abcdef") >= count)
            memcpy(digits, at + 2, count);
        uint32_t code = (uint32_t)strtoul(digits, NULL, 16);
        if (code < 0x80 || code > 0x10ffff) {
            jg_buffer_add_byte(out, (unsigned char)*at);
            continue;
        }
        if (code >= 0xdc80 && code <= 0xdcff) /* a byte of a file's name that is not UTF-8 */
            jg_buffer_add_byte(out, (unsigned char)code);
        else
            add_utf8(out, code);
        at += 1 + count;
    }
}

/* A line of faulthandler's: `  File "train.py", line 6 in load`, or `  ...` after 100 of them. */
static void add_frame(struct jg_buffer *frames, const char *line, const char *end)
{
    static const char before_number[] = "\", line ", before_function[] = " in ";
    if (jg_text_starts(line, "  ...\n"))
        jg_buffer_add_text(frames,
                           "File \"" JG_FRAMES_LEFT_OUT "\", line 0, in " JG_FRAMES_LEFT_OUT "\n");
    const char *number = memmem(line, (size_t)(end - line), before_number, strlen(before_number));
    const char *function =
        number ? memmem(number, (size_t)(end - number), before_function, strlen(before_function))
               : NULL;
    if (!function || !jg_text_starts(line, "  File \""))
        return;
    add_unescaped(frames, line + strlen("  "), function);
    jg_buffer_add_byte(frames, ',');
    add_unescaped(frames, function, end + 1);
}

static void take_crash(struct jg_failure *failure, const struct jg_received_mark *received)
{
    const char *name = received->message->strings;
    failure->is_fatal = 1;
    failure->signal = jg_clamp(received->message->number, 0, NSIG);
    jg_text_copy(failure->kind, sizeof failure->kind, "crash");
    jg_text_copy(failure->exception, sizeof failure->exception,
                 jg_format_signal((int)failure->signal).text);
    jg_marks_copy_name(failure->message, sizeof failure->message, name);
    const char *dump = strlen(name) < received->strings.size ? name + strlen(name) + 1 : "";
    /* It has the innermost frame first, and its last line may be cut. */
    for (const char *end = strrchr(dump, '\n'), *before; end; end = before) {
        before = memrchr(dump, '\n', (size_t)(end - dump));
        add_frame(&failure->frames, before ? before + 1 : dump, end);
    }
}

void jg_failure_of_mark(struct jg_failure *failure, const struct jg_received_mark *received)
{
    failure->pid = received->pid;
    failure->rank = failure->signal = JG_UNKNOWN;
    if (received->message->type == JG_MARK_CRASH)
        take_crash(failure, received);
    else
        take_exception(failure, received);
}
