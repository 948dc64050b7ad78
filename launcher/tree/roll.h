/* Starts agents through a site's launcher, and takes the roll as they announce themselves.
 *
 * Such a launcher gives no private channel to each task, so each agent listens on a port until its
 * parent in the tree has called with the key that it announced, and then closes the port.
 */
#pragma once

#include <ev.h>
#include <jansson.h>
#include <stdbool.h>

#include "alloc/site.h"
#include "base/strv.h"

struct roll;

struct roll_owner {
    void *context;
    void (*present)(void *context, const json_t *targets); /* which now have their ports */
    void (*absent)(void *context, const json_t *target, const char *why);
    void (*command_ended)(void *context);
};

/* The site's program for starting tasks. */
const char *roll_program(enum site_kind site);

/* The "name", "address", "port" and "key" of an agent's announcement, as a new object; or NULL. */
json_t *roll_read_announcement(const char *line);

struct roll *roll_start(struct ev_loop *loop, const json_t *setup, const json_t *targets,
                        struct roll_owner owner);

/* Tells agents that have not been called to give up. */
void roll_dismiss(struct roll *roll);

/* Kills the commands that still run. */
void roll_destroy(struct roll *roll);

/* Whether that process is one of its commands, or with 0, whether any still runs. */
bool roll_runs(const struct roll *roll, pid_t pid);

/* The site whose launcher is to be used: none where it is missing, or the user names a remote
 * shell. */
enum site_kind roll_choose_site(enum site_kind site, const struct strv *rsh);

/* Whether one of so many hosts is served by a child of this process, under that choice. */
bool roll_stays_here(enum site_kind site, size_t hosts, struct host host, const char *hostname);
