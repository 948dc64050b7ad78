#include "topo/wish.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "topo/indexes.h"

enum {
    MOST = 65535 /* for any count, index or list's length */
};

static void release_list(struct wish_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        hwloc_bitmap_free(list->sets[i]);
    free(list->sets);
    *list = (struct wish_list){0};
}

/* The position of a word among comma-separated choices, or -1. */
static int find_word(const char *word, const char *choices)
{
    for (int position = 0; *choices; position++) {
        size_t length = strcspn(choices, ",");

        if (strlen(word) == length && strncasecmp(word, choices, length) == 0)
            return position;
        choices += length + strspn(choices + length, ", ");
    }
    return -1;
}

static int choose(const char *word, const char *choices, int *position, struct error *error)
{
    if ((*position = find_word(word, choices)) >= 0)
        return 0;
    *position = 0;
    return error_set(error, "'%s' is not one of %s", word, choices);
}

static int parse_mask(const char *text, hwloc_bitmap_t set, struct error *error)
{
    const char *digits = strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;
    size_t length = strlen(digits);

    if (length == 0 || length > MOST / 4 || strspn(digits, "0123456789abcdefABCDEF") != length)
        return error_set(error, "'%s' is not a hexadecimal mask", text);
    for (size_t i = 0; i < length; i++) {
        unsigned long digit = strtoul((char[]){digits[length - 1 - i], '\0'}, NULL, 16);

        for (unsigned bit = 0; bit < 4; bit++)
            if (digit >> bit & 1)
                hwloc_bitmap_set(set, (unsigned)i * 4 + bit);
    }
    return hwloc_bitmap_iszero(set) ? error_set(error, "the mask '%s' is empty", text) : 0;
}

static int parse_index(const char *text, hwloc_bitmap_t set, struct error *error)
{
    char *end;
    unsigned long index = strtoul(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

    if (!isdigit((unsigned char)*text) || *end || index > MOST)
        return error_set(error, "'%s' is not a number from 0 to %d", text, MOST);
    return hwloc_bitmap_set(set, (unsigned)index);
}

/* Adds VALUE or VALUE*REPEATS. */
static int add_entry(struct wish_list *list, char *text, bool mask, struct error *error)
{
    hwloc_bitmap_t set = xcheck(hwloc_bitmap_alloc());
    const char *value = strsep(&text, "*");
    int repeats = 1;
    int result = mask ? parse_mask(value, set, error) : parse_index(value, set, error);

    if (result == 0 && text)
        result = quantity_parse_int(text, 1, MOST, &repeats, error);
    if (result == 0 && list->count + (size_t)repeats > MOST)
        result = error_set(error, "the list has more than %d entries", MOST);
    while (result == 0 && repeats-- > 0) {
        list->sets = xextend(list->sets, list->count, sizeof(hwloc_bitmap_t));
        list->sets[list->count++] = xcheck(hwloc_bitmap_dup(set));
    }
    hwloc_bitmap_free(set);
    return result;
}

/* One --*-bind value: keywords and at most one list, all separated by commas. */
struct binding {
    bool *verbose;
    struct wish_list *list;
    int (*keyword)(struct wish *wish, const char *word, const char *argument, struct error *error);
};

static int parse_binding(struct wish *wish, const char *value, struct binding binding,
                         struct error *error)
{
    char *copy = xstrdup(value);
    bool in_list = false, masks = false;
    int result = 0;

    release_list(binding.list);
    *binding.verbose = false;
    for (char *rest = copy, *item; result == 0 && (item = strsep(&rest, ","));) {
        int loudness = find_word(item, "q, quiet, v, verbose");

        if (loudness >= 0) {
            *binding.verbose = loudness >= 2;
        } else if (in_list && strspn(item, "0123456789abcdefABCDEFxX*") == strlen(item)) {
            result = add_entry(binding.list, item, masks, error);
        } else {
            const char *word = strsep(&item, ":=");

            masks = strncasecmp(word, "mask_", 5) == 0;
            in_list = masks || strncasecmp(word, "map_", 4) == 0;
            result = binding.keyword(wish, word, item, error);
            if (result == 0 && in_list) {
                release_list(binding.list);
                result = item ? add_entry(binding.list, item, masks, error)
                              : error_set(error, "%s needs a list, as in %s:1,2", word, word);
            } else if (result == 0 && item && find_word(word, "single, per_task") < 0) {
                result = error_set(error, "%s takes no value", word);
            }
        }
    }
    free(copy);
    return result;
}

static int cpu_keyword(struct wish *wish, const char *word, const char *argument,
                       struct error *error)
{
    static const struct {
        enum wish_cpu_bind bind;
        enum wish_level level;
    } kinds[] = {{WISH_CPU_AUTO},
                 {WISH_CPU_NONE},
                 {WISH_CPU_CORES},
                 {WISH_CPU_THREADS},
                 {WISH_CPU_SOCKETS, WISH_SOCKET},
                 {WISH_CPU_LDOMS, WISH_LDOM},
                 {WISH_CPU_LEVEL, WISH_L1},
                 {WISH_CPU_LEVEL, WISH_L2},
                 {WISH_CPU_LEVEL, WISH_L3},
                 {WISH_CPU_LEVEL, WISH_NODE},
                 {WISH_CPU_RANK},
                 {WISH_CPU_LIST},
                 {WISH_CPU_LIST},
                 {WISH_CPU_LDOM_LIST},
                 {WISH_CPU_LDOM_LIST},
                 {WISH_CPU_LDOM_LIST}};
    int at = find_word(word, "-, no, core, thread, socket, ldom");

    if (at <= 0 && choose(word,
                          "auto, none, cores, threads, sockets, ldoms, l1, l2, l3, node, rank, "
                          "map_cpu, mask_cpu, map_ldom, mask_ldom, rank_ldom",
                          &at, error) < 0)
        return -1;
    wish->cpu_bind = kinds[at].bind;
    wish->cpu_level = kinds[at].level;
    return 0;
}

/* LEVEL or LEVEL:N. */
static int parse_map(struct wish *wish, const char *value, struct error *error)
{
    const char *colon = strchrnul(value, ':');
    char *level = xstrndup(value, (size_t)(colon - value));
    int at;
    int result =
        choose(level, "none, threads, cores, l1, l2, l3, ldoms, sockets, node", &at, error);

    free(level);
    wish->map_level = at;
    wish->ranks_per_place = 0;
    if (result < 0 || !*colon)
        return result;
    return at == WISH_NO_LEVEL
               ? error_set(error, "none takes no count")
               : quantity_parse_int(colon + 1, 1, MOST, &wish->ranks_per_place, error);
}

static int mem_keyword(struct wish *wish, const char *word, const char *argument,
                       struct error *error)
{
    static const enum wish_mem_bind kinds[] = {WISH_MEM_NONE, WISH_MEM_LOCAL, WISH_MEM_RANK,
                                               WISH_MEM_LIST, WISH_MEM_LIST,  WISH_MEM_HBM};
    int at = 0;

    if (find_word(word, "p, prefer, preferred") >= 0) {
        wish->mem_prefer = true;
        if (wish->mem_bind == WISH_MEM_NONE)
            wish->mem_bind = WISH_MEM_LOCAL;
        return 0;
    }
    if (strcasecmp(word, "no") != 0 &&
        choose(word, "none, local, rank, map_mem, mask_mem, hbm, prefer", &at, error) < 0)
        return -1;
    wish->mem_bind = kinds[at];
    return 0;
}

static int gpu_keyword(struct wish *wish, const char *word, const char *argument,
                       struct error *error)
{
    int at;

    if (choose(word, "closest, none, single, per_task, map_gpu, mask_gpu", &at, error) < 0)
        return -1;
    wish->gpu_bind = at + 1 < WISH_GPU_LIST ? at + 1 : WISH_GPU_LIST;
    if (wish->gpu_bind != WISH_GPU_SINGLE && wish->gpu_bind != WISH_GPU_PER_TASK)
        return 0;
    if (!argument)
        return error_set(error, "%s needs a count, as in %s:2", word, word);
    return quantity_parse_int(argument, 1, MOST, &wish->gpu_bind_count, error);
}

/* N, TYPE:N, or TYPE for one of that type. */
static int parse_gpus(struct wish *wish, const char *text, int *count, struct error *error)
{
    const char *colon = strchr(text, ':');
    size_t length = strcspn(text, ":");

    *count = 1;
    if (!colon && !isalpha((unsigned char)*text))
        return quantity_parse_int(text, 0, MOST, count, error);
    if (length == 0 || length >= sizeof wish->gpu_type)
        return error_set(error, "'%s' does not start with a GPU type", text);
    snprintf(wish->gpu_type, sizeof wish->gpu_type, "%.*s", (int)length, text);
    return colon ? quantity_parse_int(colon + 1, 0, MOST, count, error) : 0;
}

static int parse_gres(struct wish *wish, const char *value, struct error *error)
{
    char *copy = xstrdup(value);
    int result = 0, kind;

    wish->gpus = wish->mics = 0;
    if (!wish->gpus_per_rank)
        wish->gpu_type[0] = '\0';
    for (char *rest = copy, *item; result == 0 && (item = strsep(&rest, ","));) {
        result = choose(strsep(&item, ":"), "gpu, mic, none", &kind, error);
        if (result < 0 || kind == 2)
            continue;
        if (kind == 0 ? wish->gpus : wish->mics)
            result = error_set(error, "'%s' names one kind of device twice", value);
        else if (kind == 0)
            result = parse_gpus(wish, item ? item : "1", &wish->gpus, error);
        else
            result = quantity_parse_int(item ? item : "1", 0, MOST, &wish->mics, error);
    }
    free(copy);
    return result;
}

static int parse_choice(struct wish *wish, const char *option, const char *value,
                        struct error *error)
{
    int result, at;

    if (strcmp(option, "hint") == 0) {
        result = choose(value, "none, compute_bound, memory_bound, multithread, nomultithread", &at,
                        error);
        wish->hint = at;
    } else if (strcmp(option, "socket-distribution") == 0) {
        result = choose(value, "block, cyclic, fcyclic, *", &at, error);
        wish->spread = at > WISH_FCYCLIC ? WISH_BLOCK : at;
    } else if (strcmp(option, "core-kind") == 0) {
        result = choose(value, "any, fast, slow", &at, error);
        wish->core_kind = at;
    } else if (strcmp(option, "thread-order") == 0) {
        result = choose(value, "none, compact, scatter, balanced", &at, error);
        wish->thread_order = at;
    } else if (strcmp(option, "gpu-visibility") == 0) {
        result = choose(value, "mine, all", &at, error);
        wish->all_gpus_visible = at;
    } else {
        result = error_set(error, "not a placement option");
    }
    return result;
}

static int parse(struct wish *wish, const char *option, const char *value, struct error *error)
{
    if (strcmp(option, "cpu-bind") == 0) {
        wish->cpu_bind = WISH_CPU_AUTO;
        wish->cpu_level = WISH_NO_LEVEL;
        return parse_binding(
            wish, value, (struct binding){&wish->cpu_verbose, &wish->cpu_list, cpu_keyword}, error);
    }
    if (strcmp(option, "mem-bind") == 0) {
        wish->mem_bind = WISH_MEM_NONE;
        wish->mem_prefer = false;
        return parse_binding(
            wish, value, (struct binding){&wish->mem_verbose, &wish->mem_list, mem_keyword}, error);
    }
    if (strcmp(option, "gpu-bind") == 0) {
        wish->gpu_bind = WISH_GPU_UNSET;
        return parse_binding(
            wish, value, (struct binding){&wish->gpu_verbose, &wish->gpu_list, gpu_keyword}, error);
    }
    if (strcmp(option, "cpu-map") == 0)
        return parse_map(wish, value, error);
    if (strcmp(option, "core-list") == 0) {
        hwloc_bitmap_free(wish->core_list);
        return indexes_parse(value, wish->core_list = xcheck(hwloc_bitmap_alloc()), error);
    }
    if (strcmp(option, "threads-per-core") == 0)
        return quantity_parse_int(value, 1, MOST, &wish->threads_per_core, error);
    if (strcmp(option, "ntasks-per-socket") == 0)
        return quantity_parse_int(value, 1, MOST, &wish->ranks_per_socket, error);
    if (strcmp(option, "gres") == 0)
        return parse_gres(wish, value, error);
    if (strcmp(option, "gpus-per-task") == 0)
        return parse_gpus(wish, value, &wish->gpus_per_rank, error);
    return parse_choice(wish, option, value, error);
}

int wish_set(struct wish *wish, const char *option, const char *value, struct error *error)
{
    if (parse(wish, option, value, error) < 0)
        return error_set(error, "--%s: %s", option, error->text);
    return 0;
}

void wish_release(struct wish *wish)
{
    release_list(&wish->cpu_list);
    release_list(&wish->mem_list);
    release_list(&wish->gpu_list);
    hwloc_bitmap_free(wish->core_list);
    *wish = (struct wish){0};
}

bool wish_wants_gpus(const struct wish *wish)
{
    return wish->gpus || wish->gpus_per_rank ||
           (wish->gpu_bind != WISH_GPU_UNSET && wish->gpu_bind != WISH_GPU_NONE);
}

hwloc_const_bitmap_t wish_list_at(const struct wish_list *list, int rank)
{
    return list->sets[(size_t)rank % list->count];
}
