/* What nodes say to a question about the job, in a form that merges on the way up the tree.
 *
 * A question is {"what", "patience" in seconds}, with "ranks" where it is for only those. Ranks are
 * numbered as in labels, and a set of them is text such as "0-2,5". By "what", the answer has:
 *
 *   job      from the first agent alone: "program", "size", "hosts", "start_time"
 *   ranks    "ranks" and "nodes": rows, see vitals.h
 *   stacks   "stacks": {path: set}; with "threads", of every thread. A path has a line for each
 *            frame from the outermost on: the function, a tab, and its place. It is tame Unicode.
 *   signal   nothing more; the question has a "signal" by name
 *   silence  "silence": the seconds since any rank has written
 *
 * All but the first have "covered", the set that it speaks for, and "unread": {why: set}.
 */
#pragma once

#include <hwloc.h>
#include <jansson.h>

#include "base/strv.h"

/* Arrays are joined, sets are united, also inside objects, and the least number stands. */
void answer_merge(json_t *into, json_t *other);

/* Unites the set under a key with one rank. */
void answer_add_rank(json_t *sets, const char *key, int rank);

/* Notes why a rank could not be read, in words that follow "rank 3: ". */
void answer_excuse(json_t *answer, int rank, const char *why);

/* A new set, which is empty unless the value is text. */
hwloc_bitmap_t answer_read_set(const json_t *value);
json_t *answer_write_set(hwloc_const_bitmap_t set);

/* "rank 3" or "ranks 0-2,5", cut short after `most` characters. The caller frees the result. */
char *answer_name_ranks(hwloc_const_bitmap_t set, size_t most);

/* Appends a tame line for each reason why ranks were not read. */
void answer_list_unread(const json_t *answer, size_t most, struct strv *lines);
