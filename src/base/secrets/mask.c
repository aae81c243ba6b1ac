/* Walks a text from name to name, and masks it in place behind itself. */
#include "base/error.h"
#include "base/secrets.h"
#include "base/secrets/parts.h"
#include "base/text.h"

enum {
    FEW_STARS = 3,
    MOST_PASSES = 6,
    LONGEST_GAP = 64
};

/* Programs that take a password by an option whose name does not say so. */
static const struct program {
    const char *names;
    const char *verb; /* that must follow the name */
    const char *option;
    const char *long_options;
    enum {
        PASSWORD,
        JOINED_PASSWORD, /* mysql -pPASSWORD */
        USER_AND_PASSWORD,
        OPERAND
    } takes;
} programs[] = {
    {" curl ", NULL, "-u", " --user --proxy-user -u ", USER_AND_PASSWORD},
    {" mysql mysqldump mysqladmin mariadb 7z ", NULL, "-p", "", JOINED_PASSWORD},
    {" sshpass mongo mongosh mongodump mongorestore ", NULL, "-p", "", PASSWORD},
    {" redis-cli ", NULL, "-a", "", PASSWORD},
    {" zip unzip ", NULL, "-P", "", PASSWORD},
    {" docker podman buildah skopeo nerdctl oras registry az oc ", "login", "-p", "", PASSWORD},
    {" wandb swanlab ", "login", "", "", OPERAND},
};

struct scan {
    struct jg_slice rest;
    bool is_command;
    const char *word;         /* where the command's current word starts */
    const char *floor;        /* what lies before it may have been moved */
    struct jg_slice previous; /* name, or empty */
    const struct program *program;
    bool is_remote;    /* after ssh, whose words are scripts */
    bool is_in_values; /* right after an option's secret, which may be the first of several */
};

static char byte_before(const struct scan *scan, const char *at, size_t distance)
{
    return (char)((size_t)(at - scan->floor) >= distance ? *(at - distance) : 0);
}

static bool is_named(struct jg_slice name, const char *text)
{
    return jg_slice_starts(name, text) && jg_slice_size(name) == strlen(text);
}

static void skip(struct jg_slice *rest, const char *bytes)
{
    rest->at += jg_slice_span(jg_slice_head(*rest, LONGEST_GAP), bytes);
}

/* In "sh -c 'TOKEN=x ./job'" a blank ends the value, and in "env 'TOKEN=x y'" it does not. */
static bool starts_script(const struct scan *scan, struct jg_slice name)
{
    struct jg_slice option = scan->previous;
    bool is_short = jg_slice_peek(option, 0) == '-' && jg_slice_size(option) <= 5;
    return *name.at != '-' && (scan->is_remote || (is_short && option.end[-1] == 'c') ||
                               jg_slice_is_listed(option, " --wrap --command --cmd eval "));
}

/* Steps to the next word: of a command, a script, or a list such as ['--token', 'x']. */
static bool take_gap(const struct scan *scan, struct jg_slice *rest, struct jg_value_rule *rule)
{
    const char *start = rest->at;
    rule->end = JG_ENDS_AT_BLANK;
    if (scan->is_command && rest->at < rest->end && !*rest->at) {
        rule->end = JG_ENDS_WITH_WORD;
        return ++rest->at < rest->end;
    }
    skip(rest, "\\'\"");
    if (rest->at > start && jg_slice_peek(*rest, 0) == ',') {
        rest->at++;
        skip(rest, " \n");
        return jg_is_one_of(jg_slice_peek(*rest, 0), "\\'\"");
    }
    skip(rest, " \t");
    if (jg_slice_starts(*rest, "\\\n")) {
        rest->at += 2;
        skip(rest, " \t");
    }
    return rest->at > start && rest->at < rest->end && jg_is_one_of(rest->at[-1], " \t\n");
}

static bool find_in_next_word(const struct scan *scan, enum jg_secrecy secrecy,
                              struct jg_slice *secret)
{
    struct jg_slice rest = scan->rest;
    struct jg_value_rule rule = {.secrecy = secrecy, .may_be_prose = true};
    if (secrecy == JG_PUBLIC || !take_gap(scan, &rest, &rule))
        return false;
    struct jg_slice bare = rest;
    skip(&bare, "\\'\"");
    if (jg_slice_starts(bare, "--") ||
        (rule.end != JG_ENDS_WITH_WORD && jg_is_one_of(*rest.at, "|&<>")))
        return false;
    if (jg_slice_starts(bare, "-"))
        rule.secrecy = JG_SECRET_IF_RANDOM;
    return jg_find_value(rest, rule, secret);
}

/* The second key of "--api-key KEY KEY". It is judged by its start, to keep the time linear. */
static bool find_further_key(const struct scan *scan, struct jg_slice *secret)
{
    struct scan ahead = *scan;
    ahead.rest = jg_slice_head(scan->rest, LONGEST_GAP);
    return find_in_next_word(&ahead, JG_SECRET_IF_OPAQUE, secret) && jg_looks_like_key(*secret) &&
           find_in_next_word(scan, JG_SECRET_IF_OPAQUE, secret);
}

static bool find_joined(const struct scan *scan, struct jg_slice option, const char *at,
                        struct jg_slice *secret)
{
    struct jg_value_rule rule = {.secrecy = JG_SECRET, .quote = byte_before(scan, option.at, 1)};
    if (option.at == scan->word)
        rule.end = JG_ENDS_WITH_WORD;
    return jg_find_value((struct jg_slice){at, scan->rest.end}, rule, secret);
}

static bool find_for_program(struct scan *scan, struct jg_slice name, struct jg_slice *secret)
{
    const struct program *program = scan->program;
    if (program->takes == OPERAND) {
        bool is_last = jg_slice_is_listed(name, " login --relogin --verify --cloud ");
        if (is_last && find_in_next_word(scan, JG_SECRET_IF_OPAQUE, secret))
            return true;
        *secret = name;
        return jg_has_random_run(name);
    }
    bool is_long = jg_slice_is_listed(name, program->long_options);
    /* curl -fsSLu */
    is_long |= program->takes == USER_AND_PASSWORD && *name.at == '-' && name.end[-1] == 'u' &&
               jg_slice_span(name, "-fkLsSvi") == jg_slice_size(name) - 1;
    if (!is_long && !jg_slice_starts(name, program->option))
        return false;
    const char *joined = is_long ? name.end : name.at + strlen(program->option);
    joined += is_long && jg_slice_peek(scan->rest, 0) == '=';
    bool is_found = joined == name.end && program->takes != JOINED_PASSWORD &&
                    find_in_next_word(scan, JG_SECRET, secret);
    if (!is_found && !find_joined(scan, name, joined, secret))
        return false;
    if (program->takes != USER_AND_PASSWORD) {
        scan->program = NULL; /* the second -p of "sshpass -p x ssh -p 22" */
        return true;
    }
    const char *colon = memchr(secret->at, ':', jg_slice_size(*secret));
    if (colon && colon + 1 < secret->end &&
        !jg_has_random_run((struct jg_slice){secret->at, colon}))
        secret->at = colon + 1;
    if (colon && jg_value_is_secret(*secret, JG_SECRET))
        return true;
    scan->program = NULL; /* or each -u could be measured to the end */
    return false;
}

static void note_program(struct scan *scan, struct jg_slice name)
{
    char next = jg_slice_peek(scan->rest, 0);
    if (scan->rest.at == scan->rest.end || (next && !jg_is_one_of(next, " '\"\\")))
        return;
    bool is_login = is_named(name, "login");
    scan->is_remote |= is_named(name, "ssh");
    for (const struct program *program = programs; program < programs + JG_COUNT(programs);
         program++) {
        if ((program->verb != NULL) == is_login &&
            jg_slice_is_listed(is_login ? scan->previous : name, program->names))
            scan->program = program;
    }
}

/* Such as the InvalidToken of a traceback's last line. */
static bool is_class(struct jg_slice name)
{
    const char *at = name.end;
    int capitals = 0;
    while (at > name.at && jg_is_alnum(at[-1]))
        capitals += jg_is_upper(*--at);
    return capitals > 1 && jg_is_upper(*at) && jg_is_lower(name.end[-1]);
}

/* In a message, "API key" is one name. */
static enum jg_secrecy secrecy_in_context(const struct scan *scan, struct jg_slice name)
{
    if (scan->previous.end + 1 == name.at && *scan->previous.end == ' ' &&
        jg_slice_is_listed(name, " key ") &&
        jg_slice_is_listed(scan->previous, " api access secret "))
        return JG_SECRET;
    return jg_secrecy_of(name);
}

/* What "NAME: " says in a message, where the name may be a common noun. */
static enum jg_secrecy secrecy_of_label(const struct scan *scan, struct jg_slice name,
                                        enum jg_secrecy secrecy)
{
    if (is_class(name) || jg_slice_is_listed(name, " pass auth pat "))
        return JG_SECRET_IF_RANDOM;
    if (!jg_slice_is_listed(name, " token ") || jg_is_upper(name.end[-1]) ||
        jg_slice_is_listed(scan->previous,
                           " invalid incorrect wrong bad expired revoked api access "
                           "auth authentication bearer refresh session secret hf "
                           "hub github gitlab face wandb your my with using "))
        return secrecy;
    return jg_slice_is_listed(scan->previous, " unexpected ") ? JG_SECRET_IF_RANDOM
                                                              : JG_SECRET_UNLESS_WORD;
}

/* Steps to the colon of "API key provided: X" or "token is not valid: X". A reason may follow the
 * second kind, so it lowers `most`. */
static void skip_remark(struct jg_slice *rest, enum jg_secrecy *most)
{
    enum jg_secrecy secrecy = *most;
    struct jg_slice ahead = jg_slice_head(*rest, LONGEST_GAP);
    while (jg_slice_starts(ahead, " ")) {
        struct jg_slice word = {++ahead.at, NULL};
        word.end = ahead.at += jg_slice_span(ahead, JG_SMALL_LETTERS);
        if (jg_slice_is_listed(word,
                               " not valid invalid incorrect expired rejected revoked found "))
            secrecy = JG_SECRET_IF_RANDOM;
        else if (!jg_slice_is_listed(word, " is was you provided given supplied specified passed "
                                           "used sent received entered "))
            return;
    }
    if (jg_slice_starts(ahead, ": ")) {
        rest->at = ahead.at;
        *most = secrecy;
    }
}

/* The api_key of lm_eval's api_key=x,model=gpt2. An option, a variable or one of Hydra's overrides
 * has one value. */
static bool is_setting(struct jg_slice name)
{
    return jg_slice_span(name, JG_SMALL_LETTERS "_") == jg_slice_size(name);
}

/* After NAME=, NAME: and "NAME": with their blanks, NAME: TYPE =, env["NAME"] = and ("NAME", . */
static bool find_assigned(const struct scan *scan, struct jg_slice name, struct jg_slice *secret)
{
    struct jg_slice rest = scan->rest;
    char before = byte_before(scan, name.at, 1);
    bool has_quote = before == '\'' || before == '"';
    if (has_quote)
        skip(&rest, "\\'\"]");
    bool is_closed = rest.at > name.end;
    enum jg_secrecy most = JG_SECRET_LINE;
    skip_remark(&rest, &most);
    skip(&rest, " ");
    char sign = jg_slice_peek(rest, 0);
    bool is_pair = sign == ',' && is_closed && byte_before(scan, name.at, 2) == '(';
    if ((sign != '=' && sign != ':' && !is_pair) || jg_slice_starts(rest, "::") ||
        (sign == ':' && before == '/'))
        return false;
    struct jg_value_rule rule = {.secrecy = secrecy_in_context(scan, name)};
    if (rule.secrecy == JG_PUBLIC)
        return false;
    size_t annotation =
        sign == ':' ? jg_annotation_size((struct jg_slice){rest.at + 1, rest.end}) : 0;
    if (annotation) {
        rest.at += 1 + annotation;
        sign = '=';
    }
    bool is_tight = rest.at++ == name.end && sign == '=';
    if (!is_tight) {
        rule.may_be_prose = true;
        skip(&rest, sign == '=' ? "=>" : "");
        skip(&rest, " \t");
    }
    if (is_pair && !jg_is_one_of(jg_slice_peek(rest, 0), "'\""))
        return false;
    bool is_label = sign == ':' && rest.at > name.end + 1 && !has_quote && name.at != scan->word;
    if (is_label && jg_is_one_of(rest.at[-1], " \t"))
        rule.secrecy = secrecy_of_label(scan, name, rule.secrecy);
    rule.secrecy = rule.secrecy < most ? rule.secrecy : most;
    rule.may_end_sentence = is_label;
    rule.may_start_list = is_tight && is_setting(name);

    bool is_whole = !is_closed && !(is_tight && starts_script(scan, name));
    if (has_quote && !is_closed)
        rule.quote = before;
    if (is_tight && (before == '?' || before == '&')) {
        rule.end = JG_ENDS_IN_QUERY;
        rule.secrecy = rule.secrecy < JG_SECRET_IF_OPAQUE ? JG_SECRET_IF_OPAQUE : rule.secrecy;
    } else if (is_whole && has_quote) {
        rule.end = JG_ENDS_AT_QUOTE;
    } else if (is_whole && name.at == scan->word && !starts_script(scan, name)) {
        rule.end = JG_ENDS_WITH_WORD;
    }
    return jg_find_value(rest, rule, secret);
}

/* "Bearer X", "password X" and login("X"): in prose too, so only what is clearly random. */
static bool find_mentioned(const struct scan *scan, struct jg_slice name, struct jg_slice *secret)
{
    struct jg_slice rest = scan->rest;
    if (jg_slice_starts(rest, "(\"") || jg_slice_starts(rest, "('")) {
        rest.at++;
        return (is_named(name, "login") || is_named(name, "wandb.login")) &&
               jg_find_value(rest, (struct jg_value_rule){.secrecy = JG_SECRET_IF_RANDOM}, secret);
    }
    if (rest.at == rest.end || (*rest.at && !jg_is_one_of(*rest.at, " '\"")))
        return false;
    enum jg_secrecy secrecy = secrecy_in_context(scan, name);
    if (secrecy == JG_PUBLIC)
        return false;
    /* "aws configure set aws_session_token X", and yacs's "--opts DB.PASSWORD X". */
    size_t size = jg_slice_size(name);
    if ((is_named(scan->previous, "set") && memchr(name.at, '_', size)) ||
        (name.at == scan->word && !*rest.at && secrecy == JG_SECRET && memchr(name.at, '.', size)))
        return find_in_next_word(scan, secrecy, secret);
    /* It is judged by its start first, or a text of such words would take quadratic time. */
    struct scan ahead = *scan;
    ahead.rest = jg_slice_head(rest, LONGEST_GAP);
    return find_in_next_word(&ahead, JG_SECRET_IF_RANDOM, secret) &&
           !memchr(secret->at, '=', jg_slice_size(*secret) - jg_slice_size(*secret) / 4) &&
           (secrecy > JG_SECRET_IF_RANDOM || jg_has_random_run(*secret)) &&
           find_in_next_word(scan, JG_SECRET_IF_RANDOM, secret);
}

static bool find_at_name(struct scan *scan, struct jg_slice name, struct jg_slice *secret)
{
    if (jg_slice_starts(scan->rest, "://"))
        return jg_find_userinfo(name, (struct jg_slice){name.end + 3, scan->rest.end}, secret);
    if (!jg_slice_starts(scan->previous, "-----END") &&
        jg_find_known_shape(name, scan->rest.end, secret))
        return true;
    note_program(scan, name);
    if ((scan->program && find_for_program(scan, name, secret)) ||
        find_assigned(scan, name, secret))
        return true;
    if (jg_slice_starts(scan->rest, ":"))
        return jg_find_bare_password((struct jg_slice){name.end + 1, scan->rest.end}, secret);
    if (*name.at != '-')
        return find_mentioned(scan, name, secret);
    scan->is_in_values = find_in_next_word(scan, jg_secrecy_of(name), secret);
    return scan->is_in_values;
}

static void step_over(struct scan *scan, struct jg_slice secret)
{
    scan->rest.at = scan->floor = secret.end;
    scan->previous = (struct jg_slice){secret.end, secret.end};
}

static bool find_next(struct scan *scan, struct jg_slice *secret)
{
    scan->is_in_values = scan->is_in_values && find_further_key(scan, secret);
    if (scan->is_in_values) {
        step_over(scan, *secret);
        return true;
    }
    struct jg_slice *rest = &scan->rest;
    while (rest->at < rest->end) {
        char byte = *rest->at;
        if (!jg_is_in_name(byte)) {
            /* Hydra's overrides may start with + or ~. */
            bool is_prefix = rest->at == scan->word && (byte == '+' || byte == '~');
            if (scan->is_command && (!byte || is_prefix))
                scan->word = rest->at + 1;
            if (byte == ';' || byte == '|' || jg_slice_starts(*rest, "&&") ||
                (byte == '\n' && byte_before(scan, rest->at, 1) != '\\'))
                scan->program = NULL;
            rest->at++;
            continue;
        }
        struct jg_slice name = {rest->at, NULL};
        while (rest->at < rest->end && jg_is_in_name(*rest->at))
            rest->at++;
        name.end = rest->at;
        if (find_at_name(scan, name, secret)) {
            step_over(scan, *secret);
            return true;
        }
        /* The kind of a key stands between its last line's END and PRIVATE. */
        if (!jg_slice_starts(scan->previous, "-----END") || !jg_is_upper(*name.at) ||
            is_named(name, "PRIVATE"))
            scan->previous = name;
    }
    return false;
}

/* Returns the new size. `is_changed` is set unless the bytes stay as they were. */
static size_t put_stars(char *to, struct jg_slice secret, enum jg_stars stars, bool *is_changed)
{
    size_t size = jg_slice_size(secret);
    size_t count = stars == JG_FEW_STARS && size > FEW_STARS ? FEW_STARS : size;
    *is_changed |= count < size || jg_slice_span(secret, "*") < size;
    memset(to, '*', count);
    return count;
}

static size_t mask_once(char *text, size_t size, enum jg_stars stars, bool *is_changed)
{
    bool is_command = text[size - 1] == '\0';
    struct scan scan = {.rest = {text, text + size},
                        .is_command = is_command,
                        .word = is_command ? text : text + size,
                        .floor = text,
                        .previous = {text, text}};
    char *to = text;
    const char *from = text;
    for (struct jg_slice secret; find_next(&scan, &secret); from = secret.end) {
        memmove(to, from, (size_t)(secret.at - from));
        to += secret.at - from;
        to += put_stars(to, secret, stars, is_changed);
    }
    if (to < from)
        memmove(to, from, (size_t)(text + size - from));
    return size - (size_t)(from - to);
}

size_t jg_mask_bytes(char *text, size_t size, enum jg_stars stars)
{
    /* A secret may have hidden another's shape, as with a blank inside a URL's password. */
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        bool is_changed = false;
        size = size > 0 ? mask_once(text, size, stars, &is_changed) : 0;
        if (!is_changed)
            return size;
    }
    /* Only a text that was made for it gets here. */
    for (size_t i = 0; i < size; i++)
        text[i] = text[i] ? '*' : '\0';
    return size;
}

void jg_mask_text(char *text)
{
    text[jg_mask_bytes(text, strlen(text), JG_FEW_STARS)] = '\0';
}

void jg_mask_buffer(struct jg_buffer *buffer, size_t from)
{
    if (buffer->size <= from)
        return;
    buffer->size = from + jg_mask_bytes(buffer->data + from, buffer->size - from, JG_FEW_STARS);
    buffer->data[buffer->size] = '\0';
}

bool jg_is_secret(const char *name, size_t name_size, const char *value, size_t value_size)
{
    return jg_value_is_secret((struct jg_slice){value, value + value_size},
                              jg_secrecy_of((struct jg_slice){name, name + name_size}));
}

static size_t item_size(const char *at, const char *end)
{
    const char *separator = memchr(at, JG_METADATA_SEPARATOR, (size_t)(end - at));
    return (size_t)((separator ? separator : end) - at);
}

size_t jg_mask_metadata(char *metadata, size_t size, enum jg_stars stars)
{
    char *to = metadata;
    const char *end = metadata + size;
    bool is_secret = false, is_key = true;
    for (const char *at = metadata; at < end; is_key = !is_key) {
        size_t length = item_size(at, end), letter = !is_key && length > 0;
        const char *next = at + length + (at + length < end);
        if (is_key) {
            const char *value = next + (next < end);
            is_secret = jg_is_secret(at, length, value, item_size(value, end));
        }
        bool has_separator = at + length < end, is_changed = false;
        memmove(to, at, length);
        if (letter && is_secret) {
            *to = JG_METADATA_TEXT;
            to += 1 + put_stars(to + 1, (struct jg_slice){to + 1, to + length}, stars, &is_changed);
        } else {
            to += letter + jg_mask_bytes(to + letter, length - letter, stars);
        }
        if (has_separator)
            *to++ = JG_METADATA_SEPARATOR;
        at = next;
    }
    return (size_t)(to - metadata);
}
