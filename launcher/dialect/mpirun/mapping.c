/* --map-by, --rank-by and --bind-to, in the grammars of Open MPI and Hydra at once. */
#include <string.h>
#include <strings.h>

#include "base/env.h"
#include "base/quantity.h"
#include "base/rankmap.h"
#include "launcher/dialect/mpirun/call.h"
#include "topo/indexes.h"
#include "topo/wish.h"

static const struct {
    const char *own;
    const char *names[5];
} levels[] = {
    [WISH_THREAD] = {"threads", {"hwthread", "thread", "hwt"}},
    [WISH_CORE] = {"cores", {"core", "cores"}},
    [WISH_L1] = {"l1", {"l1cache", "l1dcache", "l1ucache"}},
    [WISH_L2] = {"l2", {"l2cache", "l2dcache", "l2ucache"}},
    [WISH_L3] = {"l3", {"l3cache", "l3dcache", "l3ucache"}},
    [WISH_LDOM] = {"ldoms", {"numa"}},
    [WISH_SOCKET] = {"sockets", {"socket", "package"}},
    [WISH_NODE] = {"node", {"node", "board", "machine"}},
};

struct mapping {
    struct call *call;
    enum wish_level map;
    int ranks_per_place;
    bool packs; /* by slot or by node: a node's ranks follow each other on its cores */
    enum wish_level bind;
    struct buffer binding; /* for --cpu-bind, where that is no level */
    bool counts_threads;
    bool is_ordered;
};

static bool is(const char *word, const char *name)
{
    return word && strcasecmp(word, name) == 0;
}

/* The value of NAME=VALUE, or NULL. */
static const char *value_of(const char *word, const char *name)
{
    size_t length = strlen(name);

    return strncasecmp(word, name, length) == 0 && word[length] == '=' ? word + length + 1 : NULL;
}

static enum wish_level find_level(const char *word)
{
    for (size_t level = 0; level < LENGTH(levels); level++)
        for (const char *const *name = levels[level].names; *name; name++)
            if (is(word, *name))
                return (enum wish_level)level;
    return WISH_NO_LEVEL;
}

static int refuse(const char *word, struct error *error)
{
    return error_set(error, "'%s' is not supported", word);
}

static int parse_count(const char *text, int *count, struct error *error)
{
    return quantity_parse_int(text, 1, RANKMAP_MAX_PER_NODE, count, error);
}

/* Colons separate the words, and so do commas before a letter. */
static void split(const char *text, struct strv *words)
{
    char *copy = xstrdup(text);

    for (char *at = copy; (at = strchr(at, ',')); at++)
        if (!strchr("0123456789", at[1]))
            *at = ':';
    strv_split(words, copy, ":");
    free(copy);
}

static int read_qualifier(struct mapping *mapping, const char *word, struct error *error)
{
    struct call *call = mapping->call;

    if (value_of(word, "pe"))
        return parse_count(value_of(word, "pe"), &call->cores, error);
    if (value_of(word, "pe-list"))
        env_set(&call->notes, "cpu-set", "%s", value_of(word, "pe-list"));
    else if (value_of(word, "file") && call->is_sequential)
        env_set(&call->notes, "rankfile", "%s", value_of(word, "file"));
    else if (is(word, "nooversubscribe"))
        line_set(call->line, "no-oversubscribe", NULL);
    else if (is(word, "nolocal"))
        env_put(&call->notes, "nolocal=");
    else if (is(word, "hwtcpus") || is(word, "corecpus"))
        mapping->counts_threads = is(word, "hwtcpus");
    else if (is(word, "ordered"))
        mapping->is_ordered = true;
    else if (!is(word, "oversubscribe") && !is(word, "inherit"))
        return refuse(word, error);
    return 0;
}

/* Returns how many words the policy has; the rest qualify it. */
static int read_policy(struct mapping *mapping, const struct strv *words, struct error *error)
{
    struct call *call = mapping->call;
    const char *first = words->items[0];

    if (is(first, "ppr")) {
        if (words->count < 3 || !(mapping->map = find_level(words->items[2])))
            return error_set(error, "write it as in ppr:2:socket");
        if (parse_count(words->items[1], &mapping->ranks_per_place, error) < 0)
            return -1;
        if ((mapping->packs = mapping->map == WISH_NODE)) {
            call->ranks_per_node = mapping->ranks_per_place;
            mapping->ranks_per_place = mapping->map = 0;
        }
        return 3;
    }
    call->maps_by_node = call->ranks_by_node = is(first, "node");
    call->is_sequential = is(first, "seq") || is(first, "rankfile");
    mapping->packs = call->maps_by_node || is(first, "slot");
    if (mapping->packs || call->is_sequential || is(first, "none"))
        return 1;
    mapping->map = find_level(first);
    return mapping->map != WISH_NO_LEVEL;
}

static int read_map(struct mapping *mapping, const struct strv *words, struct error *error)
{
    int at = read_policy(mapping, words, error);

    for (; at >= 0 && at < (int)words->count; at++)
        if (read_qualifier(mapping, words->items[at], error) < 0)
            return -1;
    return at < 0 ? -1 : 0;
}

/* Turns lists of CPUs, one for each rank, into masks. Hydra writes a list with `+`. */
static int add_masks(struct mapping *mapping, const char *lists, const char *separator,
                     struct error *error)
{
    struct strv items = {0};
    int result = 0;

    strv_split(&items, lists, separator);
    for (size_t i = 0; result == 0 && i < items.count; i++) {
        hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());
        char *mask;

        for (char *at = items.items[i]; (at = strchr(at, '+'));)
            *at = ',';
        result = indexes_parse(items.items[i], cpus, error);
        hwloc_bitmap_taskset_asprintf(&mask, cpus);
        buffer_printf(&mapping->binding, "%s%s", i ? "," : "mask_cpu:", mask);
        hwloc_bitmap_free(cpus);
        free(mask);
    }
    if (items.count == 0)
        result = error_set(error, "the list names no CPU");
    strv_release(&items);
    return result;
}

static int read_bind(struct mapping *mapping, const struct strv *words, struct error *error)
{
    const char *first = words->items[0];

    if (is(first, "user"))
        return add_masks(mapping, words->count == 2 ? words->items[1] : "", ",", error);
    if (is(first, "none") || is(first, "rr"))
        buffer_printf(&mapping->binding, is(first, "rr") ? "rank" : "none");
    else if (!is(first, "cpu-list") && !(mapping->bind = find_level(first)))
        return refuse(first, error);
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i];

        if (is(word, "report"))
            env_put(&mapping->call->notes, "report=");
        else if (is(word, "ordered"))
            mapping->is_ordered = true;
        else if (is(word, "1") || is(word, "overload-allowed") || is(word, "if-supported"))
            continue;
        else if (!mapping->bind || mapping->bind > WISH_CORE ||
                 parse_count(word, &mapping->call->cores, error) < 0)
            return error_set(error, "'%s' is not supported after %s", word, first);
    }
    return 0;
}

static int read_rank(struct mapping *mapping, const struct strv *words, struct error *error)
{
    struct call *call = mapping->call;
    const char *first = words->items[0];
    enum wish_level level = find_level(first);

    if (words->count > 1)
        return refuse(words->items[1], error);
    call->ranks_by_node = is(first, "node");
    if (call->ranks_by_node || is(first, "slot"))
        call->goes_round_places = !mapping->ranks_per_place; /* as they were mapped */
    else if (is(first, "fill") || level == WISH_CORE || level == WISH_THREAD)
        call->goes_round_places = false;
    else if (level && level == mapping->map)
        call->goes_round_places = true;
    else
        return level ? error_set(error, "'%s' takes the same level in --map-by", first)
                     : refuse(first, error);
    return 0;
}

/* The --cpu-bind of PALS. */
static int read_pals(struct mapping *mapping, const char *text, struct error *error)
{
    if (strncasecmp(text, "verbose", strlen("verbose")) == 0) {
        env_put(&mapping->call->notes, "report=");
        text += strlen("verbose") + (text[strlen("verbose")] == ',');
    }
    if (strncasecmp(text, "list:", strlen("list:")) == 0)
        return add_masks(mapping, text + strlen("list:"), ":", error);
    if (strncasecmp(text, "mask:", strlen("mask:")) == 0)
        buffer_printf(&mapping->binding, "mask_cpu:%s", text + strlen("mask:"));
    else if (is(text, "none"))
        buffer_printf(&mapping->binding, "none");
    else if (*text && !(mapping->bind = is(text, "depth") ? WISH_THREAD : find_level(text)))
        return refuse(text, error);
    return 0;
}

static int read_note(struct mapping *mapping, const char *name,
                     int (*read)(struct mapping *, const struct strv *, struct error *),
                     struct error *error)
{
    const char *text = env_get(&mapping->call->notes, name);
    struct strv words = {0};

    if (!text)
        return 0;
    split(text, &words);
    int result = words.count > 0 ? read(mapping, &words, error) : error_set(error, "it is empty");
    strv_release(&words);
    return result < 0 ? error_set(error, "--%s: %s", name, error->text) : 0;
}

static bool is_rising(const char *list)
{
    for (long last = -1; *list; list += *list != '\0') {
        long next = strtol(list, (char **)&list, 10);

        if (next < last)
            return false;
        last = next;
    }
    return true;
}

/* Each of the map and the binding has the other for its default. With neither, Muster decides. */
static void complete(struct mapping *mapping)
{
    struct call *call = mapping->call;
    enum wish_level unit = mapping->counts_threads ? WISH_THREAD : WISH_CORE;

    if (mapping->binding.size > 0) {
        mapping->map = mapping->ranks_per_place ? mapping->map : WISH_NO_LEVEL;
        return;
    }
    if (!mapping->bind && (call->cores || mapping->is_ordered))
        mapping->bind = mapping->map == WISH_THREAD ? WISH_THREAD : unit;
    if (!mapping->bind)
        mapping->bind = mapping->map;
    if (!mapping->map)
        mapping->map = mapping->packs && mapping->bind > unit ? unit : mapping->bind;
    /* Ranks that have to share a core are not neighbours. */
    call->goes_round_places |= mapping->map <= WISH_CORE && !mapping->ranks_per_place;
}

static int spell_memory(struct call *call, struct error *error)
{
    const char *policy = env_get(&call->notes, "membind");
    struct mapping nodes = {0};

    if (!policy || is(policy, "none") || is(policy, "firsttouch"))
        return 0;
    int result = strncasecmp(policy, "bind:", strlen("bind:")) == 0
                     ? add_masks(&nodes, policy + strlen("bind:"), "", error)
                     : refuse(policy, error);
    if (result == 0 && nodes.binding.data)
        line_setf(call->line, "mem-bind", "mask_mem%s", strchr(nodes.binding.data, ':'));
    buffer_release(&nodes.binding);
    return result < 0 ? error_set(error, "-membind: %s", error->text) : 0;
}

static void spell(struct mapping *mapping)
{
    struct call *call = mapping->call;
    const char *cores = env_get(&call->notes, "cpu-set");
    struct buffer *binding = &mapping->binding;

    if (cores)
        line_set(call->line, "core-list", cores);
    if (cores && is(binding->data, "none")) {
        buffer_release(binding);
        mapping->bind = WISH_NODE;
    }
    if (mapping->bind)
        buffer_printf(binding, "%s", levels[mapping->bind].own);
    if (env_get(&call->notes, "report"))
        buffer_printf(binding, "%sverbose", binding->size ? "," : "");
    if (binding->size > 0)
        line_set(call->line, "cpu-bind", binding->data);
    if (mapping->ranks_per_place)
        line_setf(call->line, "cpu-map", "%s:%d", levels[mapping->map].own,
                  mapping->ranks_per_place);
    else if (mapping->map)
        line_set(call->line, "cpu-map", levels[mapping->map].own);
    if (mapping->counts_threads)
        line_set(call->line, "hint", "multithread");
    call->counts_by_place = mapping->ranks_per_place > 0;
    call->goes_round_places &= mapping->map != WISH_NO_LEVEL;
}

static int read_all(struct mapping *mapping, struct error *error)
{
    struct call *call = mapping->call;
    const char *depth = env_get(&call->notes, "depth");

    if (depth && parse_count(depth, &call->cores, error) < 0)
        return error_set(error, "--depth: %s", error->text);
    mapping->counts_threads = depth || env_get(&call->notes, "threads");
    call->goes_round_places = call->manner == CONVENTION_HYDRA;
    if (read_note(mapping, "map-by", read_map, error) < 0 ||
        read_note(mapping, "rank-by", read_rank, error) < 0)
        return -1;
    if (!env_get(&call->notes, "cpu-bind"))
        return read_note(mapping, "bind-to", read_bind, error);
    char *pals = xstrdup(env_get(&call->notes, "cpu-bind"));
    int result = env_get(&call->notes, "bind-to") ? error_set(error, "it cannot go with -bind-to")
                                                  : read_pals(mapping, pals, error);
    free(pals);
    return result < 0 ? error_set(error, "--cpu-bind: %s", error->text) : 0;
}

int mapping_translate(struct call *call, struct error *error)
{
    struct mapping mapping = {call};
    int result = read_all(&mapping, error);
    const char *cores = env_get(&call->notes, "cpu-set");

    if (result == 0 && mapping.is_ordered && (!cores || !is_rising(cores)))
        result = error_set(error, "'ordered' takes a list of cores, in rising order");
    if (result == 0 && mapping.ranks_per_place && call->ranks_per_node)
        result = error_set(error, "a count for each node cannot go with one for each of its parts");
    if (result == 0) {
        complete(&mapping);
        spell(&mapping);
    }
    buffer_release(&mapping.binding);
    return result < 0 ? -1 : spell_memory(call, error);
}
