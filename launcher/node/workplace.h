/* What the parts of a runner know about the node, and what their jobs inherit from the runner. */
#pragma once

#include <ev.h>

#include "alloc/request.h"
#include "launcher/usage/energy.h"
#include "topo/devices.h"

/* Plain data that owns its members, except for the loop. */
struct workplace {
    struct ev_loop *loop;
    char *node;
    char *relay;
    char *program;
    char *folder;            /* a scratch folder of this runner's alone */
    char *spare;             /* a name for another, under TMPDIR */
    struct scratch *scratch; /* for those, where the daemon has named none */
    struct error trouble;    /* why that could not be made */
    bool binds;
    struct devices devices;
    struct request *own; /* for the umask and the limits that the runner was started with */
    struct energy *energy;
    hwloc_bitmap_t cpus; /* of the last grant */
};

/* Takes the daemon's first frame: see runner.h. */
void workplace_open(struct workplace *place, const json_t *setup);

/* Removes the folders too. */
void workplace_release(struct workplace *place);

/* Moves this process onto the CPUs of an order's grant, if the topology is real. */
int workplace_enter(struct workplace *place, const json_t *order, struct error *error);

/* Sets the variables for the entry's devices, and the one that leads to the daemon. */
void workplace_export(const struct workplace *place, const json_t *grant, struct strv *env);
