/* The document behind MUSTER_NETWORK_TABLE, joined from the rows of every node.
 *
 * A node's rows are {"node", "mode", "ranks", "places", "cells"}. A place is an object with what
 * the rows on one adapter have in common. The cells are numbers: for each rank and each of its
 * windows in table order, a place's index, the window, and in ip mode the port. That is a seventh
 * of the document's size, so it is the better thing to send.
 */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "rdma/network.h"

/* Appends the document for a world of `size` ranks, from an array of endpoints_rows() in any
 * order. Where nodes differ in their number of adapters, the last tables lack the ranks of those
 * with fewer. It fails, and appends nothing, when modes differ or the rows are not whole. */
int table_join(const struct network *network, int64_t key, int size, const json_t *nodes,
               struct buffer *document, struct error *error);
