/* Writes JSON. A value's key is NULL in an array, and at the top. */
#ifndef GPUBLAS_JSON_H
#define GPUBLAS_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *file;
    int depth;
    bool follows; /* another value at this depth */
};

/* `bracket` is one of {[ and then of }]. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void json_text(struct json *json, const char *key, const char *text);
void json_integer(struct json *json, const char *key, int64_t value);
void json_integer_if(struct json *json, const char *key, bool exists, int64_t value);
void json_real(struct json *json, const char *key, double value);
void json_truth(struct json *json, const char *key, bool value);

#endif
