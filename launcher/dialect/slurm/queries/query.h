/* What squeue, scancel, sinfo, sacct and scontrol have in common: their options, and the way to
 * the pool. */
#pragma once

#include "base/strv.h"
#include "launcher/dialect/phrasebook.h"
#include "launcher/dialect/slurm/queries/sheet.h"

/* The target of their options. */
struct query {
    const struct phrasebook *book;
    json_t *options;   /* texts, by the `detail` of their rows; a switch's is "" */
    struct strv words; /* that are no options */
    struct error error;
};

phrase_fn query_set;    /* a `detail` of NAME, or of NAME=VALUE for a switch */
phrase_fn query_append; /* to a list */
phrase_fn query_format; /* -o, or -O with a `detail` */

/* -M, --explain, -V, and what all refuse. */
extern const struct phrase query_phrases[];

/* Reads the variables and the command line, calls `perform`, and explains its failure. */
int query_main(const struct phrasebook *book, char **argv, int (*perform)(struct query *query));

/* The value, which belongs to the query, or NULL. */
const char *query_get(const struct query *query, const char *name);
void query_put(struct query *query, const char *name, const char *value);

/* Whether --explain was given. If so, it has printed `muster` and these words, up to a NULL. */
bool query_explains(const struct query *query, char *const *words);

/* Creates a sheet with the options "format", "sort", "noheader" and "long". `usual` is the format
 * when none is given. */
struct sheet *query_sheet(struct query *query, const struct field *fields, const char *usual);

/* Calls `list` for each chosen cluster, below its heading, and with its name as the option
 * "cluster". It fails as clusters_each() does. */
int query_each_cluster(struct query *query, int (*list)(void *view, struct query *query),
                       void *view);

/* These reach one pool. They take the body; see launcher/pool/commands/client.h. */
json_t *query_ask(struct query *query, int type, json_t *body);
int query_list(struct query *query, int type, json_t *body,
               void (*take)(void *context, json_t *row), void *context);

/* The rows of a short listing, as a new array. */
json_t *query_gather(struct query *query, int type, json_t *body);

/* For a request whose reply says nothing. */
int query_order(struct query *query, int type, json_t *body);
