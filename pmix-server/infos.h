/* Arrays of PMIx attributes: building one, and reading one. */
#pragma once

#include <pmix.h>
#include <stdbool.h>

/* A zeroed struct is empty. */
struct infos {
    pmix_info_t *items;
    size_t count;
};

/* These copy the value. */
void infos_add(struct infos *infos, const char *key, const void *value, pmix_data_type_t type);
void infos_add_text(struct infos *infos, const char *key, const char *text);
void infos_add_flag(struct infos *infos, const char *key);
void infos_add_u32(struct infos *infos, const char *key, int number);
void infos_add_u16(struct infos *infos, const char *key, int number);

/* Moves `inner` in, as one attribute. */
void infos_nest(struct infos *infos, const char *key, struct infos *inner);
void infos_release(struct infos *infos);

/* An attribute that is absent or of another type reads as NULL, false or 0. */
const pmix_value_t *infos_find(const pmix_info_t *items, size_t count, const char *key);
const char *infos_text(const pmix_info_t *items, size_t count, const char *key);
bool infos_flag(const pmix_info_t *items, size_t count, const char *key);
int infos_number(const pmix_info_t *items, size_t count, const char *key);

pmix_proc_t infos_proc(const char *world, pmix_rank_t rank);
