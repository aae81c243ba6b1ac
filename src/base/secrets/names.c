/* Which names announce a secret. A name is judged by its parts, the last first: hf, Token. */
#include "base/error.h"
#include "base/secrets/parts.h"

enum {
    LONGEST_PART = 30,
    LONGEST_NAME = 96
};

/* Last parts that make a name one of something about a secret: --token-file, pad_token_id. */
static const char about[] =
    " file files filename path dir id ids idx index name names type types kind env var url uri "
    "endpoint len length count size limit budget stdin fd cmd command helper provider manager "
    "store source method mode format policy prompt required enabled ttl expiry timeout ref arn "
    "version user username header field column col error exception warning ";
/* And those that change nothing: API_KEY_PROD. */
static const char neutral[] = " value val str string b64 base64 hex prod dev test old new ";
/* Before "token", in a language model. */
static const char of_models[] =
    " eos bos pad unk sep cls mask eot eod eoi boi sos start end stop special image img video "
    "audio vision per max min num n next first last new placeholder initializer instance class "
    "prefix suffix middle think blank delimiter padding unknown added extra target trigger "
    "modifier prompt response sentinel total batch to by context ctx seq sequence "
    "window chunk output completion generated tokenizer vocab ";
static const char of_secret_keys[] =
    " api access secret license licence auth encryption encrypt decryption master account app "
    "application client signing subscription session service admin consumer storage hmac wandb "
    "openai anthropic hf comet aws ";
static const char of_public_keys[] =
    " sort cache text label metric input output primary foreign partition group public pub s3 "
    "object index join data dataset prompt answer question target source image feature column "
    "config model state json content row shard split loss monitor hash idempotency ";
static const char of_other_passes[] =
    " forward backward single two multi one first second last per num n max high low band ";

static char lowered(char byte)
{
    return (char)(jg_is_upper(byte) ? byte - 'A' + 'a' : byte);
}

bool jg_slice_is_listed(struct jg_slice word, const char *list)
{
    char padded[LONGEST_PART + sizeof "  "] = " ";
    size_t size = jg_slice_size(word);
    if (size == 0 || size > LONGEST_PART)
        return false;
    for (size_t i = 0; i < size; i++) {
        if (word.at[i] == ' ' || !word.at[i])
            return false;
        padded[i + 1] = lowered(word.at[i]);
    }
    padded[size + 1] = ' ';
    return strstr(list, padded) != NULL;
}

static bool ends_with(struct jg_slice part, const char *suffix)
{
    size_t size = strlen(suffix);
    if (size > jg_slice_size(part))
        return false;
    for (const char *at = part.end - size; *suffix; at++, suffix++) {
        if (lowered(*at) != *suffix)
            return false;
    }
    return true;
}

/* Takes the last part off a name. Numbers, as in TOKEN_2, are no parts. */
static struct jg_slice take_part(struct jg_slice *name)
{
    while (name->end > name->at && !jg_is_lower(lowered(name->end[-1])))
        name->end--;
    struct jg_slice part = {name->end, name->end};
    while (part.at > name->at && jg_is_alnum(part.at[-1])) {
        part.at--;
        if (jg_is_upper(part.at[0]) && part.at + 1 < part.end && jg_is_lower(part.at[1]))
            break;
        if (jg_is_upper(part.at[0]) && part.at > name->at && jg_is_lower(part.at[-1]))
            break;
    }
    name->end = part.at;
    return part;
}

static enum jg_secrecy judge_key(struct jg_slice key, struct jg_slice before)
{
    if (jg_slice_is_listed(before, of_secret_keys))
        return JG_SECRET;
    if (jg_slice_is_listed(before, of_public_keys) || ends_with(key, "s"))
        return JG_PUBLIC;
    bool is_variable = jg_slice_size(before) > 0 && jg_is_upper(key.end[-1]);
    return is_variable || ends_with(before, "private") ? JG_SECRET_IF_OPAQUE : JG_SECRET_IF_RANDOM;
}

static enum jg_secrecy judge_part(struct jg_slice part, struct jg_slice before)
{
    /* These count with no break before them too: PGPASSWORD. */
    static const char *const endings[] = {"password",  "passwords", "passwd",       "passphrase",
                                          "secret",    "apikey",    "authkey",      "accesskey",
                                          "secretkey", "sshpass",   "authorization"};
    for (size_t i = 0; i < JG_COUNT(endings); i++) {
        if (ends_with(part, endings[i]))
            return JG_SECRET;
    }
    if (ends_with(part, "token") && jg_is_lower(part.end[-1]) &&
        jg_slice_is_listed(before, " model input text encoder decoder "))
        return JG_SECRET_UNLESS_WORD;
    if (ends_with(part, "token"))
        return jg_slice_is_listed(before, of_models) ? JG_SECRET_IF_RANDOM : JG_SECRET_IF_OPAQUE;
    if (!jg_slice_is_listed(part, " key keys tokens pass cookie cookies sig signature pat pw pwd "
                                  "auth jwt bearer secrets credential credentials creds privatekey "
                                  "storepass keypass requirepass dbpass webhook "))
        return JG_PUBLIC;
    if (jg_slice_is_listed(part, " key keys "))
        return judge_key(part, before);
    if (ends_with(part, "tokens"))
        return jg_slice_is_listed(before, " api access auth ") ? JG_SECRET_IF_OPAQUE : JG_PUBLIC;
    if (ends_with(part, "pass") && jg_slice_is_listed(before, of_other_passes))
        return JG_PUBLIC;
    if (jg_slice_is_listed(part, " cookie cookies "))
        return JG_SECRET_LINE;
    return jg_slice_is_listed(part, " sig signature ") ? JG_SECRET_IF_RANDOM : JG_SECRET_IF_OPAQUE;
}

enum jg_secrecy jg_secrecy_of(struct jg_slice name)
{
    if (jg_slice_size(name) > LONGEST_NAME)
        name.at = name.end - LONGEST_NAME;
    bool is_switch = jg_slice_starts(name, "--no-") || jg_slice_starts(name, "--ask-");
    struct jg_slice part = take_part(&name), before = take_part(&name);
    if (jg_slice_size(before) > 0 && jg_slice_is_listed(part, neutral)) {
        part = before;
        before = take_part(&name);
    }
    enum jg_secrecy secrecy = judge_part(part, before);
    if (secrecy != JG_PUBLIC)
        return is_switch ? JG_SECRET_IF_RANDOM : secrecy;
    if (jg_slice_size(before) == 0)
        return JG_PUBLIC;
    if (jg_slice_is_listed(part, about)) {
        bool is_secret = (ends_with(before, "webhook") && ends_with(part, "url")) ||
                         (ends_with(part, "id") && ends_with(before, "key") &&
                          ends_with(take_part(&name), "access"));
        return is_secret ? JG_SECRET_IF_OPAQUE : JG_PUBLIC;
    }
    /* PASSWORD_DB, TOKEN_GITHUB; but also token_dropout and secret.py. */
    secrecy = judge_part(before, take_part(&name));
    return secrecy == JG_SECRET && *before.end != '.' ? JG_SECRET_IF_OPAQUE
           : secrecy > JG_SECRET_IF_RANDOM            ? JG_SECRET_IF_RANDOM
                                                      : JG_PUBLIC;
}
