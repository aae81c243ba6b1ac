#include "views/listing/differences.h"

#include <ctype.h>

#include "analysis/runs/program.h"
#include "base/text.h"

enum {
    BRIEF_BYTES = 48, /* a command that is no longer is shown whole */
    WANTED_BYTES = 120,
    MOST_CHARACTERS = 400,
};

/* A word of a command, or of a script that is one argument, or a part of a long path or list. */
struct piece {
    size_t at, size;
    uint64_t hash;      /* with its program, and its option or position */
    bool is_of_option;  /* that the piece before it names */
    bool names_program; /* which is shown in any case */
    size_t runs;
};

struct tally {
    uint64_t hash;
    size_t runs;
    const void *last_run;
};

struct line {
    char program[JG_PROGRAM_BYTES];
    uint64_t program_hash;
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

static void add_piece(struct line *line, size_t at, size_t size, bool names_program)
{
    const char *text = line->text.data;
    const struct piece *before =
        line->pieces.size ? (struct piece *)(void *)(line->pieces.data + line->pieces.size) - 1
                          : NULL;
    bool is_option = text[at] == '-' && !isdigit((unsigned char)text[at + 1]);
    struct piece piece = {at, size, .names_program = names_program};
    piece.is_of_option = !is_option && before && text[before->at] == '-' && !before->is_of_option &&
                         !memchr(text + before->at, '=', before->size);
    uint64_t context = piece.is_of_option                          ? before->hash
                       : is_option || memchr(text + at, '=', size) ? 0
                                                                   : ++line->positions;
    piece.hash = jg_hash((uint64_t[]){line->program_hash, context, jg_hash(text + at, size)},
                         3 * sizeof(uint64_t));
    jg_buffer_add(&line->pieces, &piece, sizeof piece);
}

static void split(struct line *line, const struct jg_runs *runs, const struct jg_listed_run *run)
{
    struct jg_buffer command = jg_run_command_of(runs, run);
    const char *script = jg_program_of(line->program, &command);
    line->program_hash = jg_hash(line->program, strlen(line->program));
    JG_EACH_STRING (word, &command) {
        size_t at = line->text.size;
        jg_text_add_shell_word(&line->text, word);
        jg_buffer_add_byte(&line->text, ' ');
        for (size_t size, end = at; at < line->text.size && !line->text.failed; at += size) {
            const char *text = line->text.data + at;
            bool is_long = at < end || (end = at + strcspn(text, " \n") + 1) - at > BRIEF_BYTES;
            size = strcspn(text, is_long ? " \n,/" : " \n") + 1;
            add_piece(line, at, size, word == command.data || word == script);
        }
    }
}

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

static void count_all(struct jg_listing *listing)
{
    JG_EACH_ROW (row, listing) {
        AUTO_LINE line = {0};
        split(&line, listing->runs, *row);
        count(&listing->words, line.program_hash, *row);
        JG_EACH_ITEM (piece, &line.pieces, const struct piece)
            count(&listing->words, piece->hash, *row);
    }
}

static size_t bytes_up_to(const struct line *line, size_t most_runs)
{
    size_t bytes = 0;
    JG_EACH_ITEM (piece, &line->pieces, const struct piece)
        bytes += piece->runs <= most_runs ? piece->size : 0;
    return bytes;
}

static void add_rare_pieces(struct jg_buffer *out, const struct line *line, size_t most_runs)
{
    const struct piece *pieces = JG_ITEMS(&line->pieces, struct piece);
    size_t total = JG_ITEM_COUNT(&line->pieces, struct piece);
    jg_buffer_printf(out, "%s ", line->program);
    bool is_in_gap = false;
    for (size_t i = 0; i < total; i++) {
        bool is_shown =
            pieces[i].runs <= most_runs ||
            (i + 1 < total && pieces[i + 1].is_of_option && pieces[i + 1].runs <= most_runs);
        if (is_shown)
            jg_buffer_add(out, line->text.data + pieces[i].at, pieces[i].size);
        else if (!is_in_gap && !pieces[i].names_program)
            jg_buffer_add_text(out, "... ");
        is_in_gap = !is_shown && (is_in_gap || !pieces[i].names_program);
    }
}

void jg_describe_differences(struct jg_buffer *out, struct jg_listing *listing, const void *row)
{
    if (listing->words.items.size == 0)
        count_all(listing);
    AUTO_LINE line = {0};
    split(&line, listing->runs, row);
    size_t alike = runs_with(&listing->words, line.program_hash), rarest = alike;
    JG_EACH_ITEM (piece, &line.pieces, struct piece) {
        piece->runs = runs_with(&listing->words, piece->hash);
        rarest = piece->runs < rarest ? piece->runs : rarest;
    }
    /* One odd run must not make all the arguments of the others count as different. */
    size_t most_runs = alike - 1;
    while (most_runs / 2 >= rarest && bytes_up_to(&line, most_runs) > WANTED_BYTES)
        most_runs /= 2;

    bool is_whole = line.text.size <= BRIEF_BYTES + 1 || rarest == alike;
    JG_AUTO_BUFFER brief = {0};
    if (!is_whole)
        add_rare_pieces(&brief, &line, most_runs);
    struct jg_buffer *text = is_whole ? &line.text : &brief;
    if (text->size > 0)
        text->data[text->size - 1] = '\0';
    jg_text_add_printable(out, jg_buffer_text(text), is_whole ? BRIEF_BYTES + 3 : MOST_CHARACTERS);
}
