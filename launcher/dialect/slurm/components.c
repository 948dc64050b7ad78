#include "launcher/dialect/slurm/components.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/env.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/rankmap.h"
#include "launcher/dialect/slurm/multi_prog.h"

static const char *const of_the_program[] = {"ntasks", "cpus-per-task", "chdir", "export"};
static const char *const of_the_shape[] = {"nodes", "ntasks-per-node", "hosts"};

struct component {
    struct strv options; /* as NAME=VALUE */
    char *const *words;
    size_t count;
};

struct components {
    struct line *line;
    struct component *all;
    size_t count;
    struct strv common; /* the line's words after the last call */
};

struct components *components_create(struct line *line)
{
    struct components *components = xmalloc(sizeof *components);

    *components = (struct components){line};
    return components;
}

void components_destroy(struct components *components)
{
    if (!components)
        return;
    for (size_t i = 0; i < components->count; i++)
        strv_release(&components->all[i].options);
    strv_release(&components->common);
    free(components->all);
    free(components);
}

static void take(struct line *line, const char *const *names, size_t count, struct strv *options)
{
    for (size_t i = 0; i < count; i++) {
        if (line_get(line, names[i]))
            env_set(options, names[i], "%s", line_get(line, names[i]));
        line_unset(line, names[i]);
    }
}

static void put(struct line *line, const char *const *names, size_t count,
                const struct strv *options)
{
    for (size_t i = 0; i < count; i++)
        if (env_get(options, names[i]))
            line_set(line, names[i], env_get(options, names[i]));
}

int components_add(struct components *components, char *const *words, size_t count,
                   struct error *error)
{
    struct component added = {.words = words, .count = count};
    struct strv common = {0};
    int result = 0;

    take(components->line, of_the_program, LENGTH(of_the_program), &added.options);
    take(components->line, of_the_shape, LENGTH(of_the_shape), &added.options);
    components->all = xextend(components->all, components->count, sizeof added);
    components->all[components->count++] = added;
    line_spell(components->line, &common);
    for (size_t i = 0; result == 0 && i < components->common.count; i++) {
        const char *word = components->common.items[i];

        if (!strv_contains(&common, word))
            result = error_set(
                error, "%.*s is for the whole job, and cannot differ between its components",
                (int)strcspn(word, "="), word);
    }
    strv_release(&components->common);
    components->common = common;
    return result;
}

static void add_program(struct line *line, const struct component *component, char *const *words,
                        size_t count, int ranks)
{
    const char *cores = env_get(&component->options, "cpus-per-task");

    put(line, of_the_program, LENGTH(of_the_program), &component->options);
    if (ranks)
        line_setf(line, "ntasks", "%d", ranks);
    if (cores)
        line_export(line, "SLURM_CPUS_PER_TASK", cores, false);
    line_add_program(line, words, count);
}

struct shape_counts {
    int ranks, nodes, per_node;
};

static int read_count(const struct component *component, const char *name, int *count,
                      struct error *error)
{
    const char *text = env_get(&component->options, name);

    *count = 0;
    return text && quantity_parse_int(text, 1, RANKMAP_MAX_RANKS, count, error) < 0
               ? error_set(error, "--%s: %s", name, error->text)
               : 0;
}

/* Only `nodes` may stay 0. */
static int count_shape(const struct component *component, struct shape_counts *counts,
                       struct error *error)
{
    if (read_count(component, "ntasks", &counts->ranks, error) < 0 ||
        read_count(component, "nodes", &counts->nodes, error) < 0 ||
        read_count(component, "ntasks-per-node", &counts->per_node, error) < 0)
        return -1;
    if (!counts->ranks)
        counts->ranks =
            (int)MIN((int64_t)MAX(counts->nodes, 1) * MAX(counts->per_node, 1), RANKMAP_MAX_RANKS);
    if (!counts->nodes && counts->per_node)
        counts->nodes = (counts->ranks + counts->per_node - 1) / counts->per_node;
    return 0;
}

/* Lists its hosts with their counts: its own, or the next of those that are `spare`. */
static int lay_out(const struct component *component, struct shape_counts counts,
                   const struct strv *spare, size_t *used, struct buffer *list, struct error *error)
{
    struct strv own = {0};
    const char *named = env_get(&component->options, "hosts");
    int result = named ? hostrange_expand(named, &own, error) : 0;
    const struct strv *from = named ? &own : spare;
    size_t *next = named ? &(size_t){0} : used;
    int nodes = MAX(counts.nodes, 1);

    if (result == 0 && (size_t)nodes > from->count - *next)
        result = error_set(error, "the components need more nodes than the allocation or -w has");
    for (int i = 0; result == 0 && from->items && i < nodes; i++)
        buffer_printf(list, "%s%s:%d", list->size ? "," : "", from->items[(*next)++],
                      counts.ranks / nodes + (i < counts.ranks % nodes));
    strv_release(&own);
    return result;
}

static int shape_by_hosts(const struct components *components, const struct shape_counts *counts,
                          const char *allocated, struct error *error)
{
    struct strv spare = {0};
    struct buffer list = {0};
    size_t used = 0;
    int result = allocated ? hostrange_expand(allocated, &spare, error) : 0;

    for (size_t i = 0; result == 0 && i < components->count; i++)
        result = lay_out(&components->all[i], counts[i], &spare, &used, &list, error);
    line_set(components->line, "hosts", list.data);
    line_set(components->line, "distribution", "arbitrary");
    buffer_release(&list);
    strv_release(&spare);
    return result;
}

/* Nodes that nobody has named yet can be asked for only if all get the same count. */
static int shape_by_counts(const struct components *components, const struct shape_counts *counts,
                           struct error *error)
{
    int per_node = counts[0].ranks / MAX(counts[0].nodes, 1);

    for (size_t i = 0; i < components->count; i++)
        if (counts[i].ranks != per_node * MAX(counts[i].nodes, 1))
            return error_set(error, "components with different counts of tasks on a node need -w "
                                    "for each, or an allocation");
    line_setf(components->line, "ntasks-per-node", "%d", per_node);
    return 0;
}

static int shape(const struct components *components, const struct shape_counts *counts,
                 const char *allocated, struct error *error)
{
    bool has_nodes = false;
    bool has_hosts = false;

    for (size_t i = 0; i < components->count; i++) {
        has_nodes |= counts[i].nodes > 0;
        has_hosts |= env_get(&components->all[i].options, "hosts") != NULL;
    }
    if (has_hosts || (has_nodes && allocated))
        return shape_by_hosts(components, counts, allocated, error);
    return has_nodes ? shape_by_counts(components, counts, error) : 0;
}

int components_join(const struct components *components, const char *allocated, struct error *error)
{
    struct shape_counts *counts = xcalloc(components->count, sizeof *counts);
    bool are_several = components->count > 1;
    int result = 0;

    for (size_t i = 0; are_several && result == 0 && i < components->count; i++)
        result = count_shape(&components->all[i], &counts[i], error);
    if (!are_several)
        put(components->line, of_the_shape, LENGTH(of_the_shape), &components->all->options);
    else if (result == 0)
        result = shape(components, counts, allocated, error);
    for (size_t i = 0, source = 0; result == 0 && i < components->count; i++) {
        for (source = MAX(source, i);
             source < components->count && components->all[source].count == 0;)
            source++;
        if (source == components->count)
            result = error_set(error, "no program to run");
        else
            add_program(components->line, &components->all[i], components->all[source].words,
                        components->all[source].count, counts[i].ranks);
    }
    free(counts);
    return result;
}

static void take_run(void *context, const struct strv *words, int ranks)
{
    const struct components *components = context;

    add_program(components->line, components->all, words->items, words->count, ranks);
}

int components_join_from_file(const struct components *components, struct error *error)
{
    const struct component *only = components->all;
    struct shape_counts counts;

    if (components->count > 1 || only->count == 0)
        return error_set(error, "--multi-prog takes one file in place of the program, and no ':'");
    if (count_shape(only, &counts, error) < 0)
        return -1;
    put(components->line, of_the_shape, LENGTH(of_the_shape), &only->options);
    bool is_counted = env_get(&only->options, "ntasks") || counts.per_node;
    return multi_prog_read(only->words[0], is_counted ? counts.ranks : 0, only->words + 1, take_run,
                           (void *)components, error);
}
