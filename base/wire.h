/* Values inside a frame's JSON body.
 *
 * Arguments, variables and paths are arbitrary bytes, but a JSON string must be Unicode. So such
 * text travels with each byte as the code point of the same number.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/strv.h"

/* These return a new reference. A NULL text becomes JSON's null. */
json_t *wire_from_text(const char *text);
json_t *wire_from_bytes(const void *bytes, size_t size);
json_t *wire_from_strv(const struct strv *list);

/* The caller frees the result, which is NULL when the value is no string. */
char *wire_to_text(const json_t *value);
char *wire_to_bytes(const json_t *value, size_t *size);

/* Appends to the list. */
void wire_to_strv(const json_t *array, struct strv *list);

/* Members of an object. One that is missing or of another type reads as zero or "". */
int wire_int(const json_t *object, const char *key);
int64_t wire_int64(const json_t *object, const char *key);
double wire_real(const json_t *object, const char *key);
bool wire_bool(const json_t *object, const char *key);

/* For text that is known to be ASCII. It belongs to the object. */
const char *wire_name(const json_t *object, const char *key);

/* The caller frees the result. */
char *wire_text(const json_t *object, const char *key);

/* An element of an array of integers. */
int wire_int_at(const json_t *array, size_t index);
