/* Where a value ends: in a command's word, a script, JSON, Python's source or a message. */
#include "base/error.h"
#include "base/secrets/parts.h"

enum {
    /* A value is judged by its start, since what is kept is searched again. */
    JUDGED_BYTES = 256,
    LONGEST_NAME = 64
};

/* How a shell's single quotes hold a single quote. */
static const char *const inner_quotes[] = {"'\\''", "'\"'\"'"};

static size_t inner_quote_size(struct jg_slice rest)
{
    for (size_t i = 0; i < JG_COUNT(inner_quotes); i++) {
        if (jg_slice_starts(rest, inner_quotes[i]))
            return strlen(inner_quotes[i]);
    }
    return 0;
}

/* A quote may have backslashes before it, as in JSON inside a string. */
static size_t quote_size(struct jg_slice rest)
{
    if (jg_slice_starts(rest, "\"\"\"") || jg_slice_starts(rest, "'''"))
        return 3;
    size_t escapes = jg_slice_span(rest, "\\"), inner = inner_quote_size(rest);
    return inner ? inner : jg_is_one_of(jg_slice_peek(rest, escapes), "'\"") ? escapes + 1 : 0;
}

static const char *end_of_quoted(struct jg_slice rest, struct jg_slice quote)
{
    size_t size = jg_slice_size(quote), escapes = 0;
    bool is_simple = size == 1 || *quote.at == '\\';
    for (; jg_slice_peek(rest, 0); rest.at++) {
        size_t inner = size == 1 && *quote.at == '\'' ? inner_quote_size(rest) : 0;
        if (inner)
            rest.at += inner - 1;
        else if (is_simple && *rest.at == quote.end[-1] && escapes % (2 * size) == size - 1 &&
                 !jg_is_alnum(jg_slice_peek(rest, 1)))
            return rest.at - (size - 1);
        else if (!is_simple && jg_slice_size(rest) >= size && !memcmp(rest.at, quote.at, size))
            break;
        escapes = *rest.at == '\\' ? escapes + 1 : 0;
    }
    return rest.at;
}

/* As after the comma of a=1,b=2. */
static bool starts_next_item(struct jg_slice rest)
{
    size_t size = 0;
    while (size < LONGEST_NAME && jg_is_in_name(jg_slice_peek(rest, size)))
        size++;
    return jg_is_one_of(jg_slice_peek(rest, size), size ? "=:" : "'\"&");
}

static bool ends_bare_value(struct jg_slice rest, struct jg_value_rule rule)
{
    struct jg_slice after = {rest.at + 1, rest.end};
    char byte = *rest.at;
    if (byte == '\'' || byte == '"')
        return !jg_is_alnum(jg_slice_peek(after, 0));
    if (jg_slice_starts(rest, "):")) /* def f(token=None): */
        return (unsigned char)jg_slice_peek(after, 1) <= ' ';
    if (byte == ' ' || byte == ';')
        return rule.secrecy != JG_SECRET_LINE;
    if (rule.end == JG_ENDS_IN_QUERY && (byte == '&' || byte == '#'))
        return true;
    return (unsigned char)byte < ' ' || ((byte == ',' || byte == '&') && starts_next_item(after));
}

static const char *end_of_bare(struct jg_slice rest, struct jg_value_rule rule)
{
    const char *start = rest.at, *last = rest.at;
    for (; rest.at < rest.end && !ends_bare_value(rest, rule); rest.at++) {
        if (jg_slice_starts(rest, "\\ ") || jg_slice_starts(rest, "\\;"))
            rest.at++;
        if (!jg_is_one_of(*rest.at, ")]},`\\"))
            last = rest.at + 1;
    }
    /* The brace of {token} is its own. */
    return last > start && *start == '{' && last < rest.at && *last == '}' ? last + 1 : last;
}

static const char *end_at_one_of(struct jg_slice rest, const char *bytes)
{
    while (jg_slice_peek(rest, 0) && !jg_is_one_of(*rest.at, bytes))
        rest.at++;
    return rest.at;
}

/* At ",model=gpt2". Stricter than `starts_next_item`, since the word may be one password. */
static bool starts_setting(struct jg_slice rest, struct jg_value_rule rule)
{
    if (!rule.may_start_list || *rest.at++ != ',')
        return false;
    size_t size = jg_slice_span(jg_slice_head(rest, LONGEST_NAME), JG_SMALL_LETTERS "_");
    return size >= 3 && jg_slice_peek(rest, size) == '=' && jg_slice_peek(rest, size + 1) > ' ' &&
           rest.at[size + 1] != '=';
}

static const char *end_of_word(struct jg_slice rest, struct jg_value_rule rule)
{
    while (jg_slice_peek(rest, 0) && !starts_setting(rest, rule))
        rest.at++;
    return rest.at;
}

static const char *end_of_enclosed(struct jg_slice rest, struct jg_value_rule rule)
{
    const char *start = rest.at;
    while (jg_slice_peek(rest, 0) && *rest.at != '\n' && !starts_setting(rest, rule) &&
           (*rest.at != rule.quote || jg_is_alnum(jg_slice_peek(rest, 1))))
        rest.at++;
    while (rest.at > start && rest.at[-1] == '\\')
        rest.at--;
    return rest.at;
}

/* The length of "f(" or "os.environ[", or of a bracket alone; else 0. */
static size_t call_size(struct jg_slice rest)
{
    size_t size = 0;
    while (size < LONGEST_NAME && jg_is_in_name(jg_slice_peek(rest, size)) &&
           !jg_is_digit(rest.at[size]))
        size++;
    if (!jg_is_one_of(jg_slice_peek(rest, size), "(["))
        return 0;
    struct jg_slice inside = {rest.at + size + 1, jg_slice_head(rest, JUDGED_BYTES).end};
    if (quote_size(inside) || jg_is_one_of(jg_slice_peek(inside, 0), "*\n"))
        return size + 1;
    /* A password may have a bracket too, but code closes it. */
    inside.at = end_at_one_of(inside, rest.at[size] == '(' ? ")\n" : "]\n");
    return size > 0 && jg_is_one_of(jg_slice_peek(inside, 0), ")]") ? size + 1 : 0;
}

/* Code is kept, but for its strings: ("me", "password"), though not getenv("HF_TOKEN"). */
static struct jg_slice strings_of_call(struct jg_slice rest, size_t call)
{
    bool is_variable = memmem(rest.at, call, "env", strlen("env")) != NULL;
    rest.at += call;
    if (jg_slice_starts(rest, "default="))
        rest.at += strlen("default=");
    bool is_kept = is_variable || !quote_size(rest);
    return (struct jg_slice){rest.at, is_kept ? rest.at : end_at_one_of(rest, ")]\n")};
}

static struct jg_slice without_scheme(struct jg_slice value)
{
    struct jg_slice scheme = {value.at, end_at_one_of(jg_slice_head(value, 16), " ")};
    if (scheme.end < value.end && *scheme.end == ' ' &&
        jg_slice_is_listed(scheme, " bearer basic token apikey api-key key negotiate oauth "))
        value.at = scheme.end + 1;
    return value;
}

static bool is_prose(struct jg_slice word)
{
    return jg_slice_is_listed(
        word, " a an the is was are not or and to for in if must should can cannot did expected "
              "required requires missing invalid expired unknown failed str int bytes optional ");
}

/* In the source that a traceback quotes: token=args.token. */
static bool is_attribute(struct jg_slice value)
{
    struct jg_slice owner = {value.at, end_at_one_of(jg_slice_head(value, 16), ".")};
    return owner.end < value.end && jg_slice_is_listed(owner, " self args cfg config settings ");
}

/* Its members are judged by their own names. */
static bool is_mapping(struct jg_slice rest)
{
    size_t at = 1;
    while (at < LONGEST_NAME && jg_is_in_name(jg_slice_peek(rest, at)))
        at++;
    return jg_slice_starts(rest, "{") && (at == 1 || jg_slice_peek(rest, at) != '}');
}

static struct jg_slice extent_of(struct jg_slice rest, struct jg_value_rule rule)
{
    if (rule.end == JG_ENDS_WITH_WORD)
        return without_scheme((struct jg_slice){rest.at, end_of_word(rest, rule)});
    rest = without_scheme(rest);
    struct jg_slice none = {rest.at, rest.at}, quote = rest;
    quote.at += jg_is_one_of(jg_slice_peek(rest, 0), "bfru$");
    size_t size = quote_size(quote), call = call_size(rest);
    if (size) {
        quote.end = rest.at = quote.at + size;
        /* It closes the string that the name is in: "?token=" + token. */
        bool closes = rule.quote == quote.end[-1] || rule.end == JG_ENDS_IN_QUERY;
        if (closes && (!jg_slice_peek(rest, 0) || jg_is_one_of(*rest.at, " +)],\n")))
            return none;
        return without_scheme((struct jg_slice){rest.at, end_of_quoted(rest, quote)});
    }
    if (call)
        return strings_of_call(rest, call);
    struct jg_slice value = {rest.at, end_of_bare(rest, rule)};
    if (rule.may_end_sentence && jg_slice_size(value) > 1 && value.end[-1] == '.' &&
        value.end[-2] != '.')
        value.end--;
    if ((rule.may_be_prose && is_prose(value)) || is_attribute(value) || is_mapping(rest))
        return none;
    if (rule.end == JG_ENDS_AT_QUOTE)
        value.end = end_of_enclosed(rest, rule);
    return value;
}

size_t jg_annotation_size(struct jg_slice rest)
{
    rest = jg_slice_head(rest, JUDGED_BYTES / 2);
    const char *start = rest.at;
    rest.at += jg_slice_span(rest, " &'\"");
    struct jg_slice type = {rest.at, rest.at};
    while (type.end < rest.end && jg_is_alnum(*type.end) && !jg_is_digit(*type.end))
        type.end++;
    for (int depth = 0; depth > 0 || !jg_slice_starts(rest, "="); rest.at++) {
        char byte = jg_slice_peek(rest, 0);
        /* Outside brackets, a blank parts no two words: "password: str user=me". */
        bool is_gap = byte == ' ' && rest.at > start &&
                      (rest.at[-1] == '|' || jg_is_one_of(jg_slice_peek(rest, 1), " |="));
        bool is_in_type =
            (jg_is_in_name(byte) && !jg_is_digit(byte)) || jg_is_one_of(byte, "[|'\"");
        if (!byte || byte == '\n' || (depth == 0 && !is_gap && !is_in_type))
            return 0;
        depth += (byte == '[') - (byte == ']');
    }
    /* Another word may be the secret itself, unless a string is assigned to it. */
    bool is_type = jg_slice_is_listed(type, " str string bytes int any none optional union final "
                                            "classvar annotated list tuple secretstr typing ") ||
                   (type.at < type.end && rest.at[-1] == ' ' && jg_slice_starts(rest, "= ") &&
                    quote_size((struct jg_slice){rest.at + 2, rest.end}));
    return is_type ? (size_t)(rest.at - start) : 0;
}

bool jg_find_value(struct jg_slice rest, struct jg_value_rule rule, struct jg_slice *secret)
{
    if (rule.secrecy == JG_PUBLIC ||
        !jg_value_is_secret(extent_of(jg_slice_head(rest, JUDGED_BYTES), rule), rule.secrecy))
        return false;
    *secret = extent_of(rest, rule);
    return secret->at < secret->end;
}
