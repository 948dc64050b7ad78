#include "launcher/dialect/slurm/queries/query.h"

#include <string.h>

#include "base/shell.h"
#include "launcher/dialect/slurm/id.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/commands/cell.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/listing.h"
#include "launcher/pool/protocol.h"

const char *query_get(const struct query *query, const char *name)
{
    return json_string_value(json_object_get(query->options, name));
}

void query_put(struct query *query, const char *name, const char *value)
{
    json_object_set_new(query->options, name, json_string_nocheck(value));
}

int query_set(void *target, const struct phrase *phrase, char *const *values, struct error *error)
{
    const char *sign = strchrnul(phrase->detail, '=');
    char *name = xstrndup(phrase->detail, (size_t)(sign - phrase->detail));

    query_put(target, name, values[0] ? values[0] : sign + (*sign != '\0'));
    free(name);
    return 0;
}

int query_append(void *target, const struct phrase *phrase, char *const *values,
                 struct error *error)
{
    const char *earlier = query_get(target, phrase->detail);
    char *list = xasprintf("%s%s%s", earlier ? earlier : "", earlier ? "," : "", values[0]);

    query_put(target, phrase->detail, list);
    free(list);
    return 0;
}

int query_format(void *target, const struct phrase *phrase, char *const *values,
                 struct error *error)
{
    query_put(target, "format", values[0]);
    query_put(target, "syntax", phrase->detail ? phrase->detail : "");
    return 0;
}

static int print_version(void *target, const struct phrase *phrase, char *const *values,
                         struct error *error)
{
    puts(SLURM_VERSION_LINE);
    return OPTIONS_ANSWERED;
}

const struct phrase query_phrases[] = {
    {.help = "Other"},
    {"-M --clusters --cluster", "LIST", "of these clusters, or of all", query_set, "clusters",
     "SLURM_CLUSTERS"},
    {"--explain", NULL, "print the nearest command of Muster's own", query_set, "explain"},
    {"-V --version", NULL, "show the version", print_version},
    {"-v --verbose", NULL, NULL, phrase_ignore},
    {"--local", NULL, NULL, phrase_ignore},
    {"--federation --sibling", NULL, "clusters are independent; use -M", phrase_refuse},
    {"--json --yaml", NULL, "Muster's own listings have --json", phrase_refuse},
    {0},
};

static int parse(struct query *query, char **words)
{
    int taken = phrasebook_read_variables(query->book, NULL, query, &query->error);

    /* So that the command line can tell a variable's format from its own. */
    if (query_get(query, "format"))
        query_put(query, "inherited format", query_get(query, "format"));
    json_object_del(query->options, "format");
    while (taken >= 0 &&
           (taken = phrasebook_parse(query->book, words, query, &query->error)) >= 0 &&
           *(words += taken))
        strv_add(&query->words, *words++);
    return taken;
}

/* Workflow tools say `all` for wherever their jobs went, which may be the user's own pool. */
static int choose_clusters(struct query *query)
{
    const char *list = query_get(query, "clusters");
    struct strv names = {0};
    char *usual = list ? pool_cluster() : NULL;

    if (clusters_split(list, &names) && !usual && pool_exists())
        json_object_del(query->options, "clusters");
    strv_release(&names);
    free(usual);
    return query_get(query, "clusters") ? clusters_choose(list, &query->error) : 0;
}

int query_main(const struct phrasebook *book, char **argv, int (*perform)(struct query *query))
{
    struct query query = {book, json_object()};
    int status = parse(&query, argv + 1);

    if (status < 0) {
        status = phrasebook_status(book, status, &query.error);
    } else if ((status = choose_clusters(&query) < 0 ? -1 : perform(&query)) < 0) {
        char *text = cell_tame(query.error.text);

        fflush(stdout);
        fprintf(stderr, "muster %s: %s\n", book->command, text);
        free(text);
        status = book->error_status;
    }
    strv_release(&query.words);
    json_decref(query.options);
    return status;
}

static void print_word(const char *prefix, const char *word)
{
    char *quoted = shell_quote(word);

    printf(" %s%s", prefix, quoted);
    free(quoted);
}

bool query_explains(const struct query *query, char *const *words)
{
    if (!query_get(query, "explain"))
        return false;
    for (printf("muster"); *words; words++)
        print_word("", *words);
    if (query_get(query, "clusters"))
        print_word("--clusters=", query_get(query, "clusters"));
    putchar('\n');
    return true;
}

struct blocks {
    struct query *query;
    int (*list)(void *view, struct query *query);
    void *view;
    size_t count;
};

static int show_block(void *context, const char *name, const json_t *status, struct error *error)
{
    struct blocks *blocks = context;
    struct query *query = blocks->query;

    /* No heading is printed for a cluster that is unknown or away. */
    if (!status && query_get(query, "clusters") &&
        query_order(query, POOL_STATUS, json_object()) < 0)
        return -1;
    char *cluster = pool_cluster();
    if (cluster && (name || query_get(query, "clusters")) && !query_get(query, "noheader"))
        listing_print_cluster(cluster, blocks->count++ == 0);
    query_put(query, "cluster", cluster ? cluster : "");
    free(cluster);
    return blocks->list(blocks->view, query);
}

int query_each_cluster(struct query *query, int (*list)(void *view, struct query *query),
                       void *view)
{
    return clusters_each(show_block, &(struct blocks){query, list, view}, &query->error);
}

struct sheet *query_sheet(struct query *query, const struct field *fields, const char *usual)
{
    const char *format = query_get(query, "format");

    if (!format && !query_get(query, "long"))
        format = query_get(query, "inherited format");
    return sheet_create(
        fields,
        &(struct sheet_style){format && *query_get(query, "syntax") ? SHEET_NAMES : SHEET_LETTERS,
                              format ? format : usual, query_get(query, "sort"),
                              query_get(query, "noheader"), query_get(query, "long"),
                              .unit = query_get(query, "noconvert") ? FIELD_UNIT_UNCONVERTED : 0},
        &query->error);
}

json_t *query_ask(struct query *query, int type, json_t *body)
{
    return client_ask(type, body, &query->error);
}

int query_list(struct query *query, int type, json_t *body,
               void (*take)(void *context, json_t *row), void *context)
{
    return client_list(type, body, take, context, &query->error);
}

static void keep(void *rows, json_t *row)
{
    json_array_append(rows, row);
}

json_t *query_gather(struct query *query, int type, json_t *body)
{
    json_t *rows = json_array();

    if (query_list(query, type, body, keep, rows) == 0)
        return rows;
    json_decref(rows);
    return NULL;
}

int query_order(struct query *query, int type, json_t *body)
{
    json_t *reply = query_ask(query, type, body);

    json_decref(reply);
    return reply ? 0 : -1;
}
