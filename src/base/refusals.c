#include "base/refusals.h"

#include "base/text.h"

enum {
    /* An error, and what a shell or a launcher adds. Indented lines, as of a stack, are free. */
    LAST_LINES = 3
};

static const struct jg_refusal_phrase phrases[] = {
    {"No space left on device", JG_REFUSED_SPACE},
    {"database or disk is full", JG_REFUSED_SPACE},
    {"Disk quota exceeded", JG_REFUSED_QUOTA},
    {"File too large", JG_REFUSED_FILE_SIZE},
    {"File size limit exceeded", JG_REFUSED_FILE_SIZE},
    {"Too many open files in system", JG_NO_REFUSAL},
    {"Too many open files", JG_REFUSED_FILE},
    {"received 0 items of ancdata", JG_REFUSED_FILE},
    {"OutOfMemoryError: Java heap space", JG_REFUSED_JAVA_HEAP},
    {"OutOfMemoryError: GC overhead limit exceeded", JG_REFUSED_JAVA_HEAP},
    {"can't start new thread", JG_REFUSED_TASK},
    {"unable to create native thread", JG_REFUSED_TASK},
    {"Thread creation failed", JG_REFUSED_TASK},
    {"Cannot fork", JG_REFUSED_TASK},
    {"fork: Resource temporarily unavailable", JG_REFUSED_TASK},
    {"Resource temporarily unavailable", JG_REFUSED_FOR_NOW},
    /* These tell of other memory than the address space. */
    {"in static TLS block", JG_NO_REFUSAL},
    {"OutOfMemoryError", JG_NO_REFUSAL},
    {"CUDA", JG_NO_REFUSAL},
    {"HIP out of memory", JG_NO_REFUSAL},
    {"MemoryError", JG_REFUSED_MEMORY},
    {"Cannot allocate", JG_REFUSED_MEMORY},
    {"can't allocate memory", JG_REFUSED_MEMORY},
    {"std::bad_alloc", JG_REFUSED_MEMORY},
    {"out of memory", JG_REFUSED_MEMORY},
    {"memory exhausted", JG_REFUSED_MEMORY},
    {"memory allocation of", JG_REFUSED_MEMORY},
    {"Could not reserve enough space", JG_REFUSED_MEMORY},
    {"failed to map segment", JG_REFUSED_MEMORY},
    /* torch.save and numpy.save */
    {"failed writing file", JG_REFUSED_WRITE},
    {"unexpected pos", JG_REFUSED_WRITE},
    {"requested and", JG_REFUSED_WRITE},
    {"", JG_NO_REFUSAL},
};

const struct jg_refusal_phrase *jg_find_refusal(const char *text)
{
    const struct jg_refusal_phrase *phrase = phrases;
    while (!strcasestr(text, phrase->text))
        phrase++;
    return phrase;
}

const struct jg_refusal_phrase *jg_find_last_refusal(const char *log, size_t size)
{
    JG_AUTO_BUFFER line = {0};
    for (int lines = 0; size > 0 && lines < LAST_LINES;) {
        const char *before = memrchr(log, '\n', size);
        const char *start = before ? before + 1 : log;
        jg_buffer_clear(&line);
        jg_buffer_add(&line, start, (size_t)(log + size - start));
        size = before ? (size_t)(before - log) : 0;
        const char *text = jg_buffer_text(&line);
        if (jg_text_starts(text, "Traceback ("))
            break;
        bool is_indented = *text == '\0' || *text == ' ' || *text == '\t';
        if (jg_text_starts(text, "jobgauge") || (is_indented && !strstr(text, "what():")))
            continue;
        lines++;
        const struct jg_refusal_phrase *phrase = jg_find_refusal(text);
        if (phrase->refusal != JG_NO_REFUSAL)
            return phrase;
    }
    return jg_find_refusal("");
}
