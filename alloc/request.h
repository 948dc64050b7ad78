/* What the user asked for, whichever command line said it. Plain data that owns its members. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "alloc/hosts.h"
#include "alloc/layout.h"
#include "base/strv.h"

enum {
    STDIN_ALL = -1,
    STDIN_NONE = -2
};

/* One program of a job. */
struct part {
    struct strv argv;
    int ranks;       /* 0 where the shape decides; that takes a job of one part */
    char *directory; /* absolute */
    bool clean_env;  /* whether the caller's environment is withheld */
    struct strv env; /* set on top of it */
};

struct request {
    struct part *parts;
    size_t part_count;

    /* Where it runs. These stay with the launcher. */
    struct hosts *hosts; /* NULL for the surrounding allocation, or else this machine */
    struct shape shape;
    int spare_nodes;
    struct strv rsh; /* empty for the site's launcher, or else ssh */
    double node_timeout;
    bool stage;
    struct strv stage_files;

    /* How it ends. */
    double grace;
    double time_limit; /* 0 for none */
    int warning_signal;
    double warning_lead;
    bool keep_going;

    /* What its ranks find. */
    struct strv env; /* the caller's */
    int umask;
    long long stack_limit; /* soft limits; -1 for none */
    long long core_limit;
    bool bind;
    bool tune;
    bool verbose;

    /* Its streams. */
    int stdin_rank;
    char *output; /* file patterns, or NULL */
    char *error;
    bool label;
    bool unbuffered;
    bool terminal; /* whether ranks write to one */
};

/* Has the defaults, the facts of the calling process, and no part yet. */
struct request *request_create(void);
void request_destroy(struct request *request);

/* The new part is valid until the next is added. */
struct part *request_add_part(struct request *request);

/* What an agent needs, without the parts: a new reference. */
json_t *request_to_json(const struct request *request);
struct request *request_from_json(const json_t *object);

json_t *part_to_json(const struct part *part);
void part_from_json(struct part *part, const json_t *object);
void part_release(struct part *part);
