#include "rdma/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/wire.h"

/* Where a rank's rows come from. */
struct source {
    const json_t *cells; /* NULL until its node is seen */
    size_t first_cell;
    size_t tables;
    char *const *places;
};

struct join {
    const char *mode;
    size_t cells_per_row;
    size_t per_adapter;
    int size;
    struct source *sources;
    struct strv *places; /* for each node, each as the text of a row's members */
    size_t tables;
};

static bool format_places(const json_t *rows, struct strv *texts)
{
    const json_t *places = json_object_get(rows, "places");
    char *node = json_dumps(json_object_get(rows, "node"), JSON_ENCODE_ANY);
    bool valid = node;

    for (size_t i = 0; valid && i < json_array_size(places); i++) {
        const json_t *place = json_array_get(places, i);

        if ((valid = json_object_size(place) > 0)) {
            char *members = xcheck(json_dumps(place, JSON_COMPACT | JSON_EMBED));

            strv_addf(texts, "\"node\":%s,%s", node, members);
            free(members);
        }
    }
    free(node);
    return valid;
}

static bool add_node(struct join *join, const json_t *rows, struct strv *places)
{
    const json_t *ranks = json_object_get(rows, "ranks");
    const json_t *cells = json_object_get(rows, "cells");
    size_t per_table = json_array_size(ranks) * join->cells_per_row;
    size_t tables = per_table ? json_array_size(cells) / per_table : 0;

    if (tables == 0 || tables * per_table != json_array_size(cells) ||
        tables % join->per_adapter != 0 || !format_places(rows, places))
        return false;
    for (size_t i = 0; i < json_array_size(cells); i += join->cells_per_row)
        if ((size_t)wire_int_at(cells, i) >= places->count)
            return false;
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        int rank = wire_int_at(ranks, i);

        if (rank < 0 || rank >= join->size || join->sources[rank].cells)
            return false;
        join->sources[rank] =
            (struct source){cells, i * tables * join->cells_per_row, tables, places->items};
    }
    join->tables = MAX(join->tables, tables);
    return true;
}

static int add_nodes(struct join *join, const json_t *nodes, struct error *error)
{
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *rows = json_array_get(nodes, i);

        if (strcmp(wire_name(rows, "mode"), join->mode) != 0)
            return error_set(error, "%s has %s windows and %s has %s; add ip or us to --network",
                             wire_name(json_array_get(nodes, 0), "node"), join->mode,
                             wire_name(rows, "node"), wire_name(rows, "mode"));
        if (!add_node(join, rows, &join->places[i]))
            return error_set(error, "the windows of %s do not fit the job",
                             wire_name(rows, "node"));
    }
    for (int rank = 0; rank < join->size; rank++)
        if (!join->sources[rank].cells)
            return error_set(error, "rank %d has no windows", rank);
    return 0;
}

static void print_rows(const struct join *join, size_t table, struct buffer *out)
{
    const char *separator = "";

    for (int rank = 0; rank < join->size; rank++) {
        const struct source *source = &join->sources[rank];
        size_t cell = source->first_cell + table * join->cells_per_row;

        if (table >= source->tables)
            continue;
        const char *place = source->places[wire_int_at(source->cells, cell)];
        buffer_printf(out, "%s\n{\"rank\":%d,%s,\"window\":%d", separator, rank, place,
                      wire_int_at(source->cells, cell + 1));
        if (join->cells_per_row > 2)
            buffer_printf(out, ",\"port\":%d", wire_int_at(source->cells, cell + 2));
        buffer_append(out, "}", 1);
        separator = ",";
    }
}

static void print_tables(const struct join *join, const struct network *network, struct buffer *out)
{
    size_t instances = (size_t)network->instances;

    for (size_t table = 0; table < join->tables; table++) {
        buffer_printf(out, "%s\n{\"protocol\":\"%s\",\"instance\":%zu,\"rail\":%zu,\"rows\":[",
                      table ? "," : "",
                      network->protocols.items[table % join->per_adapter / instances],
                      table % instances, table / join->per_adapter);
        print_rows(join, table, out);
        buffer_printf(out, "]}");
    }
}

int table_join(const struct network *network, int64_t key, int size, const json_t *nodes,
               struct buffer *document, struct error *error)
{
    bool is_ip = strcmp(wire_name(json_array_get(nodes, 0), "mode"), "ip") == 0;
    struct join join = {network_mode_name(is_ip ? NETWORK_IP : NETWORK_US),
                        is_ip ? 3 : 2,
                        (size_t)network_windows_per_adapter(network),
                        size,
                        xcalloc((size_t)size, sizeof *join.sources),
                        xcalloc(json_array_size(nodes), sizeof *join.places)};
    int result = add_nodes(&join, nodes, error);

    if (result == 0) {
        buffer_printf(document,
                      "{\"job_key\":%" PRId64 ",\"qkey\":%" PRIu32 ",\"mode\":\"%s\",\"tables\":[",
                      key, network_qkey(key), join.mode);
        print_tables(&join, network, document);
        buffer_printf(document, "]}\n");
    }
    for (size_t i = 0; i < json_array_size(nodes); i++)
        strv_release(&join.places[i]);
    free(join.places);
    free(join.sources);
    return result;
}
