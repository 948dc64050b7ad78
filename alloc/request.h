/* What the user asked for, whichever command line said it. Plain data that owns its members. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "alloc/convention.h"
#include "alloc/hosts.h"
#include "alloc/layout.h"
#include "base/strv.h"
#include "topo/wish.h"

enum {
    STDIN_ALL = -1,
    STDIN_NONE = -2
};

enum {
    STDOUT_ALL = -1,
    STDOUT_ORDERED = -2
};

enum {
    REQUEST_MAX_CORES = 65535
}; /* for one rank */

/* One program of a job. */
struct part {
    struct strv argv;
    int ranks;       /* 0 where the shape decides; that takes a job of one part */
    int cores;       /* for each rank; 0 where -c was not given */
    char *directory; /* absolute */
    bool clean_env;  /* whether the caller's environment is withheld */
    struct strv env; /* set on top of it */
    bool has_export; /* whether --export has been given; this stays with the launcher */
};

struct request {
    struct part *parts;
    size_t part_count;

    /* Where it runs. These stay with the launcher. */
    struct hosts *hosts; /* NULL for the surrounding allocation, or else this machine */
    struct shape shape;
    struct strv excluded; /* hosts */
    char *hosts_record;   /* the path of a file to get each rank's host, or NULL */
    int ranks_per_card;
    char *plan; /* the path of a saved one, or NULL */
    char *card_agent;
    int spare_nodes;
    struct strv rsh; /* empty for the site's launcher, or else ssh */
    double node_timeout;
    int fanout; /* 0 to let the tree decide */
    bool stage;
    struct strv stage_files;

    /* What only a pool needs to know. */
    char *name;
    char *clusters;
    char *partition;
    char *reservation;
    char *account;
    char *comment;
    int priority;
    bool exclusive;
    bool least_loaded;
    bool quiet;
    bool overlaps; /* a step that shares all of its job's cores, and takes none */
    char *within;  /* the ID of a job to join, or NULL */
    char *pool_id; /* of the job or step, once it is granted; this one reaches the agents */

    /* What it gets of each node. Here and below, what was not given is 0 or NULL. */
    struct strv wishes; /* NAME=VALUE, from which `wish` follows */
    struct wish wish;
    bool overcommit;
    int64_t memory;
    int64_t memory_per_core;
    char *card_prefix;
    char *card_postfix;
    char *network;
    int64_t job_key;
    int64_t registered_memory; /* for each rank */
    bool immediate;
    double patience; /* seconds for which it waits at most; 0 for no limit */

    /* What is measured and controlled. */
    char *frequency;
    char *tracker;
    char *report;
    bool summary;

    /* How it ends. */
    double grace;
    double time_limit; /* 0 for none */
    int warning_signal;
    double warning_lead;
    bool keep_going;
    double last_wait; /* seconds from the first rank's end to that of the rest; 0 for no limit */
    bool tells_first_end; /* which is all that agents need to know of that */
    bool ends_at_failure; /* whatever the convention says */
    double watchdog;      /* seconds of silence; 0 for none */
    int convention;       /* an enum convention */

    /* What its ranks find. */
    struct strv env; /* the caller's */
    int umask;
    int64_t stack_limit; /* soft limits; -1 for none */
    int64_t core_limit;

    bool tune;
    bool verbose;

    /* Its streams. */
    int stdin_rank;
    char *output; /* file patterns, or NULL */
    char *error;
    bool append;
    char *label; /* a format of launcher/label.h, or NULL */
    int stdout_rank;
    bool fold;
    bool unbuffered;
    bool terminal; /* whether ranks write to one */
    bool pty;      /* whether the rank that reads stdin has one of its own, of this size */
    int rows;
    int columns;
};

/* Has the defaults, the facts of the calling process, and no part yet. */
struct request *request_create(void);
void request_destroy(struct request *request);

/* Gives this process the caller's umask and limits, for its children to inherit. */
void request_impose(const struct request *request);

/* The new part is valid until the next is added. */
struct part *request_add_part(struct request *request);

/* Takes one of the options of topo/wish.h. */
int request_add_wish(struct request *request, const char *name, const char *value,
                     struct error *error);
/* Takes such a list, whose options give way to those that the request has. */
int request_put_wishes_first(struct request *request, struct strv *wishes, struct error *error);
/* Makes a new wish from such a list. Release it even after a failure. */
int request_read_wishes(const struct strv *wishes, struct wish *wish, struct error *error);

/* Appends the variables that may hide devices from a part: the caller's, passed on or not, with
 * the part's own on top. */
void request_visible_env(const struct request *request, const struct part *part, struct strv *env);

/* What an agent needs, without the parts: a new reference. */
json_t *request_to_json(const struct request *request);
struct request *request_from_json(const json_t *object);

json_t *part_to_json(const struct part *part);
void part_from_json(struct part *part, const json_t *object);
void part_release(struct part *part);

/* How long after its start a job is warned. One that is too short for the lead is warned halfway.
 */
double request_warning_delay(double limit, double lead);
