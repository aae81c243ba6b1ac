#include "views/listing/differences.h"

#include <ctype.h>

#include "analysis/runs/program.h"
#include "base/text.h"

enum {
    BRIEF_BYTES = 48, /* a command that is no longer is shown whole */
    END_BYTES = 28,   /* of each end of one that is like all its kind */
    WANTED_BYTES = 200,
    MOST_CHARACTERS = 600,
};

/* A word of a command, or of a script that is one argument, or a part of a long path or list. */
struct piece {
    size_t at, size;
    uint64_t hash;      /* with the kind of run, and its option or position */
    size_t option;      /* the index of the piece that says what it is a value of, or its own */
    bool names_program; /* which is shown in any case */
    size_t runs;
    bool is_shown;
};

struct tally {
    uint64_t hash;
    size_t runs;
    const void *last_run;
};

struct line {
    uint64_t kind;
    struct jg_buffer text;
    struct jg_buffer pieces;
    size_t positions;
};

static void free_line(struct line *line)
{
    jg_buffer_free(&line->text);
    jg_buffer_free(&line->pieces);
}
#define AUTO_LINE __attribute__((cleanup(free_line))) struct line

static void count(struct jg_map *tallies, uint64_t hash, const void *run)
{
    struct tally *tally = JG_MAP_GET(tallies, struct tally, &hash);
    if (tally && tally->last_run != run)
        *tally = (struct tally){hash, tally->runs + 1, run};
}

static size_t runs_with(const struct jg_map *tallies, uint64_t hash)
{
    const struct tally *tally = JG_MAP_FIND(tallies, struct tally, &hash);
    return tally ? tally->runs : 1;
}

static uint64_t hash_of(const struct jg_runs *runs, const struct jg_listed_run *run,
                        enum jg_run_text which)
{
    const char *text = jg_run_text(runs, run, which);
    return jg_hash(text, strlen(text)) + which;
}

static bool is_option(const char *text)
{
    return text[0] == '-' && !isdigit((unsigned char)text[1]);
}

static void add_piece(struct line *line, size_t at, size_t size, bool names_program)
{
    const char *text = line->text.data;
    const struct piece *pieces = JG_ITEMS(&line->pieces, struct piece);
    size_t index = JG_ITEM_COUNT(&line->pieces, struct piece);
    struct piece piece = {at, size, .option = index, .names_program = names_program};
    if (index > 0) {
        const struct piece *before = &pieces[index - 1];
        bool goes_on = !isspace((unsigned char)text[at - 1]);
        bool is_value = !is_option(text + at) && before->option == index - 1 &&
                        is_option(text + before->at) &&
                        !memchr(text + before->at, '=', before->size);
        piece.option = goes_on || is_value ? before->option : index;
    }
    uint64_t context = piece.option != index ? pieces[piece.option].hash + index - piece.option
                       : is_option(text + at) || memchr(text + at, '=', size) ? 0
                                                                              : ++line->positions;
    piece.hash =
        jg_hash((uint64_t[]){line->kind, context, jg_hash(text + at, size)}, 3 * sizeof(uint64_t));
    jg_buffer_add(&line->pieces, &piece, sizeof piece);
}

static void split(struct line *line, const struct jg_listing *listing,
                  const struct jg_listed_run *run)
{
    uint64_t name = hash_of(listing->runs, run, JG_RUN_NAME);
    line->kind = run->texts[JG_RUN_NAME] && runs_with(&listing->words, name) > 1
                     ? name + JG_RUN_TEXTS
                     : hash_of(listing->runs, run, JG_RUN_PROGRAM);
    char program[JG_PROGRAM_BYTES];
    struct jg_buffer command = jg_run_command_of(listing->runs, run);
    const char *script = jg_program_of(program, &command);
    JG_EACH_STRING (word, &command) {
        size_t at = line->text.size;
        bool names_program = (word == command.data || word == script) && !strpbrk(word, " \n");
        jg_text_add_shell_word(&line->text, word);
        jg_buffer_add_byte(&line->text, ' ');
        for (size_t size, end = at; at < line->text.size && !line->text.failed; at += size) {
            const char *text = line->text.data + at;
            bool is_long = at < end || (end = at + strcspn(text, " \n") + 1) - at > BRIEF_BYTES;
            size = strcspn(text, is_long && !names_program ? " \n,/=" : " \n") + 1;
            add_piece(line, at, size, names_program);
        }
    }
}

static void count_all(struct jg_listing *listing)
{
    JG_EACH_ITEM (run, &listing->runs->list, const struct jg_listed_run)
        count(&listing->words, hash_of(listing->runs, run, JG_RUN_NAME), run);
    JG_EACH_ITEM (run, &listing->runs->list, const struct jg_listed_run) {
        AUTO_LINE line = {0};
        split(&line, listing, run);
        count(&listing->words, line.kind, run);
        JG_EACH_ITEM (piece, &line.pieces, const struct piece)
            count(&listing->words, piece->hash, run);
    }
}

/* Chooses the pieces that at most so many runs have, with their options. Returns their size. */
static size_t choose_rare(const struct line *line, size_t most_runs)
{
    size_t bytes = 0;
    JG_EACH_ITEM (piece, &line->pieces, struct piece) {
        piece->is_shown = piece->runs <= most_runs;
        JG_ITEMS(&line->pieces, struct piece)[piece->option].is_shown |= piece->is_shown;
        bytes += piece->is_shown ? piece->size : 0;
    }
    return bytes;
}

static void choose_ends(const struct line *line)
{
    JG_EACH_ITEM (piece, &line->pieces, struct piece)
        piece->is_shown = !piece->names_program && (piece->at + piece->size <= END_BYTES ||
                                                    piece->at + END_BYTES >= line->text.size);
}

static void add_chosen(struct jg_buffer *out, const struct line *line)
{
    bool is_in_gap = false;
    JG_EACH_ITEM (piece, &line->pieces, const struct piece) {
        const char *text = line->text.data + piece->at, *end = text + piece->size;
        const char *slash =
            piece->is_shown || *text == '\'' ? NULL : memrchr(text, '/', piece->size);
        bool is_left_out = !piece->is_shown && !piece->names_program;
        if (!is_left_out) {
            /* No blank parts a gap from the rest of its word. */
            out->size -= is_in_gap && !isspace((unsigned char)text[-1]);
            text = slash ? slash + 1 : text;
            jg_buffer_add(out, text, (size_t)(end - text));
        } else if (!is_in_gap) {
            jg_buffer_add_text(out, "... ");
        }
        is_in_gap = is_left_out && !out->failed;
    }
}

void jg_describe_differences(struct jg_buffer *out, struct jg_listing *listing, const void *run)
{
    if (listing->words.items.size == 0)
        count_all(listing);
    AUTO_LINE line = {0};
    split(&line, listing, run);
    size_t alike = runs_with(&listing->words, line.kind), rarest = alike;
    JG_EACH_ITEM (piece, &line.pieces, struct piece) {
        piece->runs = runs_with(&listing->words, piece->hash);
        rarest = piece->runs < rarest ? piece->runs : rarest;
    }
    if (line.text.size <= BRIEF_BYTES + 1)
        choose_rare(&line, alike);
    else if (rarest == alike)
        choose_ends(&line);
    /* One odd run must not make all the arguments of the others count as different. */
    else if (choose_rare(&line, alike - 1) > WANTED_BYTES && rarest <= alike / 2)
        choose_rare(&line, alike / 2);
    JG_AUTO_BUFFER brief = {0};
    add_chosen(&brief, &line);
    if (brief.size > 0)
        brief.data[brief.size - 1] = '\0';
    jg_text_add_printable(out, jg_buffer_text(&brief), MOST_CHARACTERS);
}
