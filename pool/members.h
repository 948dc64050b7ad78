/* The pool's nodes: which there are, and what is stored of them. */
#pragma once

#include "pool/client.h"
#include "pool/member.h"

struct members *members_create(struct pool *pool);
void members_destroy(struct members *members);

/* Takes these hosts, or with NULL the stored ones, the surrounding allocation or this machine. */
int members_load(struct members *members, const char *hosts, struct error *error);

/* POOL_CHANGE_NODES. Takes the call, unless it fails. */
int members_change(struct pool *pool, struct call *call, struct error *error);

/* As an administrator would. */
void members_drain(struct members *members, struct member *member, const char *why);

/* Each gives NULL, or false, for a name that it does not know. */
struct member *members_find(const struct members *members, const char *name);
struct member *members_find_up(const struct members *members, const char *name);
bool members_is_joining(const struct members *members, const char *name);

struct members_tally {
    int all; /* but for those that are removed */
    int up;
    int joining;
    int present; /* those that have not left, removed or not */
};

struct members_tally members_count(const struct members *members);

/* A node has changed, or has reported ends. members_save() then writes it within the store's
 * transaction, and members_confirm() follows the commit. */
void members_note_change(struct members *members, struct member *member);
void members_note_report(struct members *members, struct member *member);
void members_save(struct members *members);
void members_confirm(struct members *members);

/* Lets go of removed nodes once their jobs have ended. */
void members_dismiss_removed(struct members *members);

/* For a pool that stops: gives up on the jobs of nodes that are down, and ends all daemons. */
void members_lose_absent(struct members *members);
void members_dismiss_all(struct members *members);
