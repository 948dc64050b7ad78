/* Who may ask a cluster for what, and see what. In a user's own pool the one caller may do all. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"

/* Every request passes here. One that access.c does not list is for administrators. */
int access_check(struct pool *pool, const struct call *call, struct error *error);

/* Root, musterd's user, and those that the configuration names. */
bool access_is_administrator(struct pool *pool, uid_t uid);

bool access_owns(const struct pool *pool, uid_t caller, uid_t owner);

/* Leaves in a job's row what the caller may see. Returns false if that is nothing. */
bool access_veil(struct pool *pool, uid_t caller, json_t *row);
