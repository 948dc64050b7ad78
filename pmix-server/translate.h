/* PMIx's structures to and from the JSON of the exchange. JSON results are new references. */
#pragma once

#include <jansson.h>
#include <pmix.h>

pmix_status_t translate_status(const json_t *answer);

/* From a NULL-terminated array, which may itself be NULL. */
json_t *translate_strings(char *const *strings);

json_t *translate_members(const pmix_proc_t procs[], size_t count);

/* Processes in their own order, and back. The caller frees the array. */
json_t *translate_from_procs(const pmix_proc_t procs[], size_t count);
pmix_proc_t *translate_to_procs(const json_t *list, size_t *count);

json_t *translate_publish(const pmix_proc_t *owner, const pmix_info_t info[], size_t count);

/* The caller destructs each value and frees the array. */
pmix_pdata_t *translate_found_names(const json_t *answer, size_t *count);

json_t *translate_spawn(const pmix_info_t info[], size_t count, const pmix_app_t apps[],
                        size_t app_count);
