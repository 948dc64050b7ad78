/* One node of the pool, as musterd talks to its daemon. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "pool/state.h"

struct member;

/* The settings are {"user", "cores": the most that the pool may use, "drained": why, "removed",
 * "borrowed": from a surrounding allocation}, and the node takes the reference. `instance` is that
 * of the daemon that it last had, or "". */
struct member *member_create(struct pool *pool, const char *name, json_t *settings,
                             const char *instance);
void member_destroy(struct member *member);

/* These belong to the node. Follow a change to the settings with member_apply_settings(). */
const char *member_name(const struct member *member);
const char *member_instance(const struct member *member);
json_t *member_settings(const struct member *member);
void member_apply_settings(struct member *member);

/* Takes the socket on which a cluster's node has called. */
void member_adopt(struct member *member, int fd);

/* Has the daemon describe its node anew. */
void member_call_again(struct member *member);

bool member_is_up(const struct member *member);
/* Whether the first call to it is still under way. */
bool member_is_joining(const struct member *member);

/* Takes the reference to the body. A NULL node gets nothing. */
void member_send(struct member *member, int type, json_t *body);

/* Makes sure that the daemon has a job's script, under the job's number. */
int member_store_script(struct member *member, int64_t number, struct error *error);

/* The ends that it has reported are stored. */
void member_confirm(struct member *member);

/* Ends its daemon, if that can be reached. The node is not called again. */
void member_dismiss(struct member *member);
bool member_has_left(const struct member *member);
