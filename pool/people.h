/* Users' names and groups, as this host knows them. A look-up may have to cross the network, so its
 * answer is kept for a minute. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "pool/schedule/config.h"

struct people;

struct people *people_create(void);
void people_destroy(struct people *people);
void people_forget(struct people *people);

/* Its number where it has no name. The text lasts until the next call here. */
const char *people_name(struct people *people, uid_t uid);

/* Whether the user is one of those, by name, number or group. An empty list has nobody. */
bool people_among(struct people *people, uid_t uid, const struct config_people *those);
/* The same where an empty list has everybody. */
bool people_admit(struct people *people, uid_t uid, const struct config_people *those);

/* From the "users" and "groups" of an object. */
struct config_people people_from_json(const json_t *object);

/* Fails for a name that this host does not know. */
int people_check(const struct config_people *those, struct error *error);
