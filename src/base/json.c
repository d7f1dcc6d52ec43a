#include "json.h"

#include <inttypes.h>
#include <math.h>

/* The bytes of the UTF-8 character here, or 0 if there is none. */
static int character_bytes(const unsigned char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    int bytes = *text >= 0xf8 ? 0 : *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : *text >= 0xc0 ? 2 : 0;
    uint32_t code = *text & 0x7f >> bytes;
    for (int i = 1; i < bytes; i++) {
        if (text[i] >> 6 != 2)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least[bytes] && code <= 0x10ffff && !is_surrogate ? bytes : 0;
}

static void quote(FILE *file, const char *text) {
    fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int bytes = character_bytes(at);
        if (!bytes || *at < ' ' || *at == 0x7f)
            fprintf(file, "\\u%04x", bytes ? *at : 0xfffd);
        else
            fprintf(file, "%s%.*s", *at == '"' || *at == '\\' ? "\\" : "", bytes, at);
        at += bytes ? bytes : 1;
    }
    fputc('"', file);
}

static FILE *begin_value(struct json *json, const char *key) {
    if (json->depth > 0)
        fprintf(json->file, "%s\n%*s", json->follows ? "," : "", 2 * json->depth, "");
    if (key) {
        quote(json->file, key);
        fputs(": ", json->file);
    }
    json->follows = true;
    return json->file;
}

void json_open(struct json *json, const char *key, char bracket) {
    fputc(bracket, begin_value(json, key));
    json->depth++;
    json->follows = false;
}

void json_close(struct json *json, char bracket) {
    json->depth--;
    if (json->follows)
        fprintf(json->file, "\n%*s", 2 * json->depth, "");
    fprintf(json->file, "%c%s", bracket, json->depth ? "" : "\n");
    json->follows = true;
}

void json_text(struct json *json, const char *key, const char *text) {
    if (text)
        quote(begin_value(json, key), text);
    else
        fputs("null", begin_value(json, key));
}

void json_integer(struct json *json, const char *key, int64_t value) {
    fprintf(begin_value(json, key), "%" PRId64, value);
}

void json_integer_if(struct json *json, const char *key, bool exists, int64_t value) {
    if (exists)
        json_integer(json, key, value);
    else
        json_text(json, key, NULL);
}

void json_real(struct json *json, const char *key, double value) {
    if (isfinite(value))
        fprintf(begin_value(json, key), "%.15g", value);
    else
        json_text(json, key, NULL);
}

void json_truth(struct json *json, const char *key, bool value) {
    fputs(value ? "true" : "false", begin_value(json, key));
}
