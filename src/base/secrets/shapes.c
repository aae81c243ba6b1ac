/* What secrets look like, and what values that are none look like. */
#include "base/error.h"
#include "base/secrets/parts.h"

enum {
    JUDGED_BYTES = 256,
    SHORTEST_TOKEN = 20,
    LONGEST_WORD = 12
};

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The longest run of letters and digits, and the longest that has both. */
struct runs {
    size_t longest, mixed;
};

static struct runs runs_of(struct jg_slice value)
{
    struct runs runs = {0};
    size_t letters = 0, digits = 0;
    value = jg_slice_head(value, JUDGED_BYTES);
    for (const char *at = value.at; at < value.end; at++) {
        if (!jg_is_alnum(*at))
            letters = digits = 0;
        else if (jg_is_digit(*at))
            digits++;
        else
            letters++;
        if (letters + digits > runs.longest)
            runs.longest = letters + digits;
        if (letters && digits && letters + digits > runs.mixed)
            runs.mixed = letters + digits;
    }
    return runs;
}

bool jg_has_random_run(struct jg_slice value)
{
    struct runs runs = runs_of(value);
    return runs.mixed >= 16 || runs.longest >= 24;
}

/* Such as resnet50v2 or Qwen2-7B-Instruct. Only its first word tells it from hunter22. */
static bool is_model(struct jg_slice value)
{
    struct jg_slice word = {value.at, value.at + jg_slice_span(value, JG_SMALL_LETTERS CAPITALS)};
    struct runs rest = runs_of((struct jg_slice){word.end, value.end});
    if (jg_slice_size(word) > 1 && jg_is_one_of(word.end[-1], "vVbB") &&
        jg_is_digit(jg_slice_peek(value, jg_slice_size(word))))
        word.end--;
    return rest.mixed <= 5 && rest.longest <= 8 &&
           jg_slice_is_listed(word, " resnet resnext wideresnet densenet mobilenet efficientnet "
                                    "regnet convnext inception unet vgg vit yolo bert roberta "
                                    "deberta gpt llama qwen gemma mistral mixtral phi cifar "
                                    "imagenet wikitext layer block epoch ");
}

/* Not such as layer1.weight or rouge1_f. */
static bool looks_random(struct jg_slice value)
{
    size_t size = jg_slice_size(value);
    struct runs runs = runs_of(value);
    bool is_compound = memchr(value.at, '.', size) || memchr(value.at, '_', size) ||
                       memchr(value.at, '/', size) || memchr(value.at, ' ', size);
    return !is_model(value) &&
           (runs.mixed >= 12 || runs.longest >= 20 || (runs.mixed && size >= 8 && !is_compound));
}

bool jg_looks_like_key(struct jg_slice word)
{
    if (jg_slice_starts(word, "***"))
        return true;
    while (word.end > word.at && word.end[-1] == '=')
        word.end--;
    size_t size = jg_slice_size(word);
    if (size == 0 || !jg_is_alnum(*word.at) ||
        jg_slice_span(word, JG_SMALL_LETTERS CAPITALS DIGITS "-_+/") < size)
        return false;
    if (memchr(word.at, '/', size))
        return jg_has_random_run(word);
    return looks_random(word) || (runs_of(word).mixed >= 6 && !is_model(word));
}

/* $HF_TOKEN, $(cat file), ${oc.env:KEY} and {token} only say where it comes from. */
static bool is_reference(struct jg_slice value)
{
    struct jg_slice name = {value.at + 1, value.end};
    if (*value.at == '{' && value.end[-1] == '}')
        return jg_slice_span(name, JG_SMALL_LETTERS "_.}") == jg_slice_size(name);
    return *value.at == '$' && (jg_is_one_of(jg_slice_peek(name, 0), "({") ||
                                (jg_is_upper(jg_slice_peek(name, 0)) &&
                                 jg_slice_span(name, CAPITALS DIGITS "_") == jg_slice_size(name)));
}

static bool is_transparent(struct jg_slice value)
{
    size_t size = jg_slice_size(value);
    bool is_path = *value.at == '/' || jg_slice_starts(value, "./") ||
                   jg_slice_starts(value, "../") || jg_slice_starts(value, "~/");
    bool is_number = jg_slice_span(value, DIGITS ".-e") == size &&
                     (size <= 5 || (memchr(value.at, '.', size) && size <= 24));
    bool is_marker = jg_is_one_of(*value.at, "<[") && size <= 40;
    bool is_term = jg_slice_is_listed(value, " forward backward fwd bwd both train eval inference "
                                             "warmup prefill decode bpe wordpiece unigram ");
    return is_number || is_term || size < 3 ||
           ((is_path || is_marker) && !jg_has_random_run(value));
}

bool jg_value_is_secret(struct jg_slice value, enum jg_secrecy secrecy)
{
    value = jg_slice_head(value, JUDGED_BYTES);
    if (secrecy == JG_PUBLIC || value.at == value.end || is_reference(value) ||
        jg_slice_is_listed(value, " none null true false yes no on off "))
        return false;
    /* So that a star for each byte is shortened. */
    if (secrecy >= JG_SECRET || jg_slice_starts(value, "***"))
        return true;
    size_t size = jg_slice_size(value);
    if (secrecy == JG_SECRET_UNLESS_WORD && size <= LONGEST_WORD &&
        jg_slice_span(value, JG_SMALL_LETTERS) == size)
        return false;
    return !is_transparent(value) && (secrecy > JG_SECRET_IF_RANDOM || looks_random(value));
}

static const struct issuer {
    const char *prefix;
    size_t run; /* of letters and digits, which tells it from hf_hub_download or sk-learn */
} issuers[] = {
    {"hf_", 20},      {"api_org_", 20}, {"sk-", 16},      {"sk-ant-", 8},      {"sk-proj-", 8},
    {"sk_live_", 16}, {"sk_test_", 16}, {"rk_live_", 16}, {"ghp_", 16},        {"gho_", 16},
    {"ghu_", 16},     {"ghs_", 16},     {"ghr_", 16},     {"github_pat_", 16}, {"glpat-", 8},
    {"xoxb-", 8},     {"xoxp-", 8},     {"xapp-", 10},    {"AKIA", 16},        {"ASIA", 16},
    {"AIza", 10},     {"ya29.", 10},    {"pypi-AgE", 8},  {"npm_", 30},        {"gsk_", 30},
    {"xai-", 30},     {"nvapi-", 12},   {"dapi", 32},     {"r8_", 30},         {"wandb_v1_", 12},
    {"dckr_pat_", 8}, {"hvs.", 16},     {"eyJ", 12},
};

/* TorchBench's hf_BertForMaskedLM. These words are too long to be in a token by chance. */
static bool is_transformers_class(struct jg_slice rest)
{
    static const char *const words[] = {
        "ForQuestion",    "ForMasked", "ForCausal",  "ForConditional", "ForPreTraining",
        "ForMultiple",    "HeadModel", "Generation", "Segmentation",   "Detection",
        "Classification", "Tokenizer", "Prediction", "Transformer"};
    size_t size =
        jg_slice_span(jg_slice_head(rest, JUDGED_BYTES), JG_SMALL_LETTERS CAPITALS DIGITS);
    for (size_t i = 0; i < JG_COUNT(words); i++) {
        if (memmem(rest.at, size, words[i], strlen(words[i])))
            return true;
    }
    return false;
}

static bool find_token(struct jg_slice name, struct jg_slice *secret)
{
    for (const char *at = name.at; name.end - at >= SHORTEST_TOKEN; at++) {
        if (!jg_is_alnum(*at) || (at > name.at && jg_is_alnum(at[-1])))
            continue;
        for (const struct issuer *issuer = issuers; issuer < issuers + JG_COUNT(issuers);
             issuer++) {
            *secret = (struct jg_slice){at, name.end};
            if (!jg_slice_starts(*secret, issuer->prefix))
                continue;
            struct jg_slice rest = {at + strlen(issuer->prefix), name.end};
            /* Tokens with a prefix that is also a word have no breaks. */
            if (runs_of(issuer->run >= 20 ? jg_slice_head(rest, issuer->run) : rest).longest <
                issuer->run)
                continue;
            if (jg_slice_starts(*secret, "hf_") && is_transformers_class(rest))
                continue;
            while (secret->end[-1] == '.')
                secret->end--;
            return true;
        }
    }
    return false;
}

static bool find_private_key(struct jg_slice rest, struct jg_slice *secret)
{
    if (!jg_slice_starts(rest, "PRIVATE KEY-----") &&
        !jg_slice_starts(rest, "PRIVATE KEY BLOCK-----"))
        return false;
    rest.at = (const char *)memchr(rest.at, '-', jg_slice_size(rest)) + strlen("-----");
    rest.at += jg_slice_span(rest, "\r\n ");
    *secret = rest;
    while (jg_slice_peek(rest, 0) && !jg_slice_starts(rest, "-----END"))
        rest.at++;
    secret->end = rest.at;
    return secret->at < secret->end;
}

static bool find_web_hook(struct jg_slice rest, struct jg_slice *secret)
{
    static const char *const hooks[] = {"hooks.slack.com/services/", "discord.com/api/webhooks/"};
    for (size_t i = 0; i < JG_COUNT(hooks); i++) {
        if (!jg_slice_starts(rest, hooks[i]))
            continue;
        secret->at = secret->end = rest.at + strlen(hooks[i]);
        while (secret->end < rest.end && (jg_is_in_name(*secret->end) || *secret->end == '/'))
            secret->end++;
        return secret->at < secret->end;
    }
    return false;
}

bool jg_find_known_shape(struct jg_slice name, const char *end, struct jg_slice *secret)
{
    struct jg_slice rest = {name.at, end};
    return find_token(name, secret) || find_private_key(rest, secret) ||
           find_web_hook(rest, secret);
}

static bool ends_url(struct jg_slice rest)
{
    return (unsigned char)jg_slice_peek(rest, 0) <= ' ' || *rest.at == '"' ||
           jg_slice_starts(rest, "://");
}

/* Whether what follows "://name:" is the port of http://host:8080/a@b, and not the password of
 * postgres://me:1234/abc@db. */
static bool is_port(struct jg_slice scheme, struct jg_slice name, struct jg_slice rest)
{
    size_t digits = jg_slice_span(rest, DIGITS), slashes = 0;
    if (digits == 0 || digits > 5 || !jg_is_one_of(jg_slice_peek(rest, digits), "/?,;'"))
        return false;
    for (bool has_settings = false; !jg_slice_starts(rest, "@"); rest.at++) {
        if (ends_url(rest) || *rest.at == '\'' || (has_settings && *rest.at == '='))
            return true;
        has_settings |= jg_is_one_of(*rest.at, "?,;");
        slashes += *rest.at == '/';
    }
    if (!jg_slice_is_listed(scheme, " http https ws wss ssh git svn docker oci oras hdfs s3 "))
        return false;
    /* The paths of these have an @ often, so there must be a clear host after it alone. */
    if (slashes > 1 || memchr(name.at, '.', jg_slice_size(name)) ||
        jg_slice_is_listed(name, " localhost ") || jg_slice_starts(rest, "@sha256:"))
        return true;
    struct jg_slice host = {++rest.at, NULL};
    while (jg_is_in_name(jg_slice_peek(rest, 0)))
        rest.at++;
    host.end = rest.at;
    bool has_port = jg_slice_starts(rest, ":") && jg_is_digit(jg_slice_peek(rest, 1));
    return !has_port && !(memchr(host.at, '.', jg_slice_size(host)) && jg_is_lower(host.end[-1]));
}

/* Whether what follows "://user@host:" is a path, as in git+ssh://git@host:me/r.git@main. */
static bool is_repository(struct jg_slice scheme, struct jg_slice user, struct jg_slice rest)
{
    while (!ends_url(rest) && !jg_is_one_of(*rest.at, "/@"))
        rest.at++;
    return jg_slice_is_listed(user, " git hg ") ||
           (jg_slice_is_listed(scheme, " ssh git ") && jg_slice_starts(rest, "/"));
}

/* People do not escape the / ? # and @ in a password. */
bool jg_find_userinfo(struct jg_slice scheme, struct jg_slice rest, struct jg_slice *secret)
{
    struct jg_slice user = {rest.at, rest.at};
    const char *last_at = NULL;
    for (; !ends_url(rest) && !jg_is_one_of(*rest.at, ":/?#[',"); rest.at++)
        last_at = *rest.at == '@' ? rest.at : last_at;
    user.end = last_at ? last_at : rest.at;
    *secret = user;
    if (ends_url(rest) || *rest.at != ':')
        return last_at && jg_has_random_run(user);

    struct jg_slice name = {user.at, rest.at};
    struct jg_slice password = {++rest.at, NULL};
    bool is_variable = jg_slice_peek(rest, 0) == '$' || jg_slice_peek(rest, 0) == '{';
    if (is_port(scheme, name, rest) || (last_at && is_repository(scheme, user, rest)))
        return last_at && jg_has_random_run(user);
    /* The last @ counts, up to the end of what is clearly a host: db.example or db:5432. */
    for (bool has_host = false; !ends_url(rest); rest.at++) {
        if (*rest.at == '@' && !jg_slice_starts(rest, "@sha256:")) {
            password.end = rest.at;
            has_host = false;
        }
        has_host |= password.end && jg_is_one_of(*rest.at, ".:");
        if (((has_host || is_variable) && jg_is_one_of(*rest.at, "/?")) ||
            (password.end && *rest.at == '\''))
            break;
    }
    if (!password.end)
        return last_at && jg_has_random_run(user);
    *secret = (struct jg_slice){jg_has_random_run(user) ? user.at : password.at, password.end};
    return secret->at < secret->end && !is_reference(jg_slice_head(*secret, JUDGED_BYTES));
}

bool jg_find_bare_password(struct jg_slice rest, struct jg_slice *secret)
{
    rest = jg_slice_head(rest, JUDGED_BYTES / 2);
    *secret = rest;
    while (!ends_url(rest) && !jg_is_one_of(*rest.at, "@:/'"))
        rest.at++;
    secret->end = rest.at;
    if (secret->at == secret->end || !jg_slice_starts(rest, "@") ||
        jg_slice_starts(rest, "@sha256:") || is_reference(*secret))
        return false;
    size_t host_end = 1;
    while (jg_is_in_name(jg_slice_peek(rest, host_end)))
        host_end++;
    return jg_slice_starts(rest, "@tcp(") ||
           (jg_slice_peek(rest, host_end) == ':' && jg_is_digit(jg_slice_peek(rest, host_end + 1)));
}
