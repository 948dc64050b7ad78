/* What one node has to offer the caller. Plain data that owns its members. */
#pragma once

#include "base/strv.h"
#include "topo/devices.h"
#include "topo/wish.h"

struct hardware {
    hwloc_topology_t topology;
    hwloc_bitmap_t usable;
    int quota; /* in cores; 0 for none */
    struct devices devices;
};

/* This machine's, or that of an hwloc XML file or synthetic description. See topo/topology.h.
 * Where HWLOC_XMLFILE stands in for this machine, so do its devices. */
struct hardware *hardware_discover(bool with_io, struct error *error);
/* The same, sooner, where a file has the topology of an earlier discovery. The path may be NULL. */
struct hardware *hardware_recall(const char *path, bool with_io, struct error *error);
struct hardware *hardware_load(const char *source, struct error *error);
void hardware_destroy(struct hardware *hardware);

/* To describe a node to another. The results are the caller's. */
json_t *hardware_to_json(const struct hardware *hardware, struct error *error);
struct hardware *hardware_from_json(json_t *object, struct error *error);

/* A name that is the same for nodes on which ranks are placed alike. The caller frees it. */
char *hardware_kind(const struct hardware *hardware);

/* What decides how many ranks the node gets, as a new {"cores", "gpus", "card"}. */
json_t *hardware_summarize(const struct hardware *hardware, const struct wish *wish);

/* 0 where the topology does not say. */
int64_t hardware_memory(const struct hardware *hardware);
