#include "launcher/usage/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/wire.h"

enum field {
    STATUS,
    ELAPSED,
    USER,
    SYSTEM,
    PEAK,
    LIMIT,
    FREQUENCY,
    ENERGY,
    KILLED,
    SHARED,
    CPU, /* the sum of two others, and not written */
    FIELDS
};

enum level {
    JOB = 1,
    NODE = 2,
    RANK = 4
};

enum {
    BOOLEAN = -1
};

static const struct {
    const char *name;
    unsigned levels;
    int decimals;
} fields[CPU] = {
    [STATUS] = {"status", JOB | RANK, 0},
    [ELAPSED] = {"elapsed_seconds", JOB | NODE | RANK, 6},
    [USER] = {"user_seconds", JOB | NODE | RANK, 6},
    [SYSTEM] = {"system_seconds", JOB | NODE | RANK, 6},
    [PEAK] = {"peak_memory_bytes", JOB | NODE | RANK, 0},
    [LIMIT] = {"memory_limit_bytes", NODE, 0},
    [FREQUENCY] = {"frequency_khz", NODE | RANK, 0},
    [ENERGY] = {"energy_joules", JOB | NODE, 6},
    [KILLED] = {"killed_for_memory", RANK, BOOLEAN},
    [SHARED] = {"shared", JOB | NODE, BOOLEAN},
};

/* A node or a rank. Parsed JSON would take ten times the memory. */
struct row {
    char *name;   /* of the node or world; NULL for a node that was never added */
    char *detail; /* the node's tracker or the rank's CPUs, or NULL */
    int number;   /* the node's count of ranks, or the rank */
    int node;
    double values[FIELDS]; /* NAN for unknown */
};

struct report {
    struct row *nodes;
    size_t node_count;
    struct row *ranks;
    size_t rank_count;
};

struct report *report_create(void)
{
    return xcalloc(1, sizeof(struct report));
}

static void free_rows(struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(rows[i].name);
        free(rows[i].detail);
    }
    free(rows);
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    free_rows(report->nodes, report->node_count);
    free_rows(report->ranks, report->rank_count);
    free(report);
}

static struct row read_row(const json_t *record, const char *name, const char *detail, int number,
                           int node)
{
    struct row row = {xstrdup(name), wire_text(record, detail), number, node};

    if (row.detail && !*row.detail) {
        free(row.detail);
        row.detail = NULL;
    }
    for (size_t i = 0; i < LENGTH(fields); i++) {
        const json_t *value = json_object_get(record, fields[i].name);
        double real = json_is_number(value)    ? json_number_value(value)
                      : json_is_boolean(value) ? json_is_true(value)
                                               : -1;

        row.values[i] = real >= 0 && real < 0x1p60 ? real : NAN;
    }
    row.values[CPU] = row.values[USER] + row.values[SYSTEM];
    return row;
}

void report_add_node(struct report *report, int index, const char *name, const json_t *record)
{
    const json_t *ranks = json_object_get(record, "ranks");

    for (; report->node_count <= (size_t)index; report->node_count++)
        report->nodes = xextend(report->nodes, report->node_count, sizeof *report->nodes);
    if (report->nodes[index].name)
        return;
    report->nodes[index] =
        read_row(record, name, "tracker", ranks ? (int)json_array_size(ranks) : -1, index);
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);

        report->ranks = xextend(report->ranks, report->rank_count, sizeof *report->ranks);
        report->ranks[report->rank_count++] =
            read_row(rank, wire_name(rank, "world"), "cpus", wire_int(rank, "rank"), index);
    }
}

static int compare_ranks(const void *a, const void *b)
{
    const struct row *first = a;
    const struct row *second = b;
    int order = strverscmp(first->name, second->name);

    return order ? order : (first->number > second->number) - (first->number < second->number);
}

static void sort_ranks(struct report *report)
{
    if (report->rank_count > 0)
        qsort(report->ranks, report->rank_count, sizeof *report->ranks, compare_ranks);
}

/* Of the rows where a field is known. */
struct spread {
    size_t count;
    size_t unknown;
    double sum;
    const struct row *least;
    const struct row *most;
};

static struct spread spread_of(const struct row *rows, size_t count, enum field field)
{
    struct spread spread = {0};

    for (size_t i = 0; i < count; i++) {
        double value = rows[i].values[field];

        if (!rows[i].name || isnan(value)) {
            spread.unknown += rows[i].name != NULL;
            continue;
        }
        spread.count++;
        spread.sum += value;
        if (!spread.least || value < spread.least->values[field])
            spread.least = &rows[i];
        if (!spread.most || value > spread.most->values[field])
            spread.most = &rows[i];
    }
    return spread;
}

static struct row add_up(const struct report *report, const struct report_outcome *outcome)
{
    struct row job = {0};

    for (enum field field = 0; field < FIELDS; field++) {
        struct spread spread = spread_of(report->nodes, report->node_count, field);
        bool is_known =
            (spread.count > 0 && !spread.unknown) || (field == SHARED && spread.sum > 0);

        job.values[field] = is_known ? spread.sum : NAN;
    }
    job.values[STATUS] = outcome->status;
    job.values[ELAPSED] = outcome->end_time - outcome->start_time;
    return job;
}

static void put_text(struct buffer *out, const char *before, const char *text)
{
    json_t *string = text ? json_string(text) : NULL;

    string = string ? string : wire_from_text(text);
    char *quoted = xcheck(json_dumps(string, JSON_ENCODE_ANY));
    buffer_append(out, before, strlen(before));
    buffer_append(out, quoted, strlen(quoted));
    free(quoted);
    json_decref(string);
}

static void put_values(struct buffer *out, const struct row *row, enum level level)
{
    for (size_t i = 0; i < LENGTH(fields); i++) {
        const char *space = level == JOB ? "\n  " : " ";
        double value = row->values[i];

        if (!(fields[i].levels & level))
            continue;
        if (isnan(value) || fields[i].decimals == BOOLEAN)
            buffer_printf(out, ",%s\"%s\": %s", space, fields[i].name,
                          isnan(value) ? "null"
                          : value > 0  ? "true"
                                       : "false");
        else
            buffer_printf(out, ",%s\"%s\": %.*f", space, fields[i].name, fields[i].decimals, value);
    }
}

char *report_document(struct report *report, const struct report_outcome *outcome)
{
    struct buffer out = {0};
    struct row job = add_up(report, outcome);
    const char *comma = "";

    sort_ranks(report);
    put_text(&out, "{\n  \"job\": ", outcome->job);
    buffer_printf(&out, ",\n  \"start_time\": %.6f,\n  \"end_time\": %.6f", outcome->start_time,
                  outcome->end_time);
    put_values(&out, &job, JOB);
    buffer_printf(&out, ",\n  \"nodes\": [");
    for (size_t i = 0; i < report->node_count; i++) {
        const struct row *node = &report->nodes[i];

        if (!node->name)
            continue;
        buffer_printf(&out, "%s\n    {", comma);
        put_text(&out, "\"node\": ", node->name);
        buffer_printf(&out, node->number < 0 ? ", \"ranks\": null" : ", \"ranks\": %d",
                      node->number);
        put_text(&out, ", \"tracker\": ", node->detail);
        put_values(&out, node, NODE);
        buffer_printf(&out, "}");
        comma = ",";
    }
    buffer_printf(&out, "\n  ],\n  \"ranks\": [");
    for (size_t i = 0; i < report->rank_count; i++) {
        const struct row *rank = &report->ranks[i];

        buffer_printf(&out, "%s\n    {\"rank\": %d", i ? "," : "", rank->number);
        put_text(&out, ", \"world\": ", rank->name);
        put_text(&out, ", \"node\": ", report->nodes[rank->node].name);
        put_text(&out, ", \"cpus\": ", rank->detail);
        put_values(&out, rank, RANK);
        buffer_printf(&out, "}");
    }
    buffer_printf(&out, "\n  ]\n}\n");
    return buffer_take(&out);
}

static void put_amount(struct buffer *out, enum field field, double value)
{
    char *text = field == PEAK        ? size_format((int64_t)value)
                 : field == FREQUENCY ? xasprintf("%.2f GHz", value / 1e6)
                                      : xasprintf("%.*f s", value < 10 ? 3 : 1, value);

    buffer_printf(out, " %11s", text);
    free(text);
}

static void put_rank(struct buffer *out, const struct report *report, const struct row *rank)
{
    buffer_printf(out, "rank %d", rank->number);
    if (strcmp(rank->name, report->ranks[0].name) != 0)
        buffer_printf(out, " of %s", rank->name);
    buffer_printf(out, " on %s", report->nodes[rank->node].name);
}

static void put_spread(struct buffer *out, const struct report *report, const char *title,
                       enum field field)
{
    struct spread spread = spread_of(report->ranks, report->rank_count, field);

    if (spread.count == 0)
        return;
    double mean = spread.sum / (double)spread.count;
    buffer_printf(out, "%-11s", title);
    put_amount(out, field, spread.least->values[field]);
    put_amount(out, field, mean);
    put_amount(out, field, spread.most->values[field]);
    buffer_printf(out, " %9.2f  ", mean > 0 ? spread.most->values[field] / mean : 1);
    put_rank(out, report, spread.most);
    buffer_printf(out, "\n");
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void put_remarks(struct buffer *out, const struct report *report, const struct row *job)
{
    struct spread killed = spread_of(report->ranks, report->rank_count, KILLED);
    struct spread shared = spread_of(report->nodes, report->node_count, SHARED);

    if (isnan(job->values[ENERGY]))
        buffer_printf(out, "energy: unknown");
    else
        buffer_printf(out, "energy: %.1f J", job->values[ENERGY]);
    if (shared.sum > 0)
        buffer_printf(out, "; %.0f of %zu node%s shared with other work", shared.sum,
                      shared.count + shared.unknown, plural(shared.count + shared.unknown));
    buffer_printf(out, "\n");
    if (killed.most && killed.sum > 0) {
        buffer_printf(out, "killed for memory: ");
        put_rank(out, report, killed.most);
        buffer_printf(out, killed.sum > 1 ? " and %.0f more\n" : "\n", killed.sum - 1);
    }
    if (shared.unknown > 0)
        buffer_printf(out, "no figures from %zu node%s\n", shared.unknown, plural(shared.unknown));
}

char *report_summary(struct report *report, const struct report_outcome *outcome)
{
    struct buffer out = {0};
    struct row job = add_up(report, outcome);
    struct spread cpu = spread_of(report->nodes, report->node_count, CPU);
    size_t nodes = cpu.count + cpu.unknown;

    sort_ranks(report);
    buffer_printf(&out, "job %s: status %d, %zu rank%s on %zu node%s, %.3f s", outcome->job,
                  outcome->status, report->rank_count, plural(report->rank_count), nodes,
                  plural(nodes), job.values[ELAPSED]);
    buffer_printf(&out, isnan(job.values[CPU]) ? "\n" : ", %.3f s of CPU\n", job.values[CPU]);
    if (report->rank_count > 0)
        buffer_printf(&out, "%-11s %11s %11s %11s %9s  %s\n", "per rank", "min", "mean", "max",
                      "max/mean", "max at");
    put_spread(&out, report, "elapsed", ELAPSED);
    put_spread(&out, report, "CPU time", CPU);
    put_spread(&out, report, "peak memory", PEAK);
    put_spread(&out, report, "frequency", FREQUENCY);
    put_remarks(&out, report, &job);
    return buffer_take(&out);
}
