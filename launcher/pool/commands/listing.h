/* Rows on stdout as a table, JSON or CSV, in little memory however many they are. */
#pragma once

#include "launcher/options.h"
#include "launcher/pool/commands/cell.h"

enum listing_form {
    LISTING_TABLE,
    LISTING_JSON,
    LISTING_CSV
};

/* --json, whose target is an enum listing_form. */
extern const struct option_row listing_option_rows[];

/* A table of them ends with a zeroed row. */
struct column {
    const char *heading; /* NULL for one that only CSV has */
    const char *key;
    enum cell_kind kind;
    const char *whole; /* the key of what it is a part of, for "3/16"; or NULL */
};

struct listing_setting {
    enum listing_form form;
    const char *name; /* of the array in JSON */
    const struct column *columns;
    void (*prepare)(json_t *row, enum listing_form form); /* may change a row; or NULL */
};

/* Prints an array of rows. */
void listing_print(const struct listing_setting *setting, const json_t *rows);

/* Prints the rows that answer a request, whose body it takes. A table has a block for each of
 * several clusters. Returns an exit status. */
int listing_show(const struct listing_setting *setting, int type, json_t *body);

/* Prints the heading of such a block. */
void listing_print_cluster(const char *name, bool is_first);

/* Prints any value of a frame as --json does, without a line end. */
void listing_print_json(json_t *value);
