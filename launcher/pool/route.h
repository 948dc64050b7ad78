/* The ways to a pool's sockets: on this host, or through the remote shell. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/frame.h"
#include "base/seal.h"

/* What `muster pool bridge` writes before any frame, so that login noise can be skipped. */
#define ROUTE_GREETING "@muster-bridge\n"

/* Seconds on a clock that only goes forward. */
double route_clock(void);

/* The folder's POOL_ADDRESS_FILE, as a new reference. */
json_t *route_read_address(const char *folder, struct error *error);

/* Whether the address is of a pool on another host. */
bool route_is_remote(const json_t *address);

/* Whether it is of a pool on this host whose musterd has been killed. */
bool route_is_dead(const json_t *address);

/* Connects to an abstract name that a process of this user holds, and tells which. errno is
 * ECONNREFUSED where nobody holds it. */
int route_connect(const char *name, pid_t *server, struct error *error);

/* The same for another user's, within a time of the caller's choice. */
int route_connect_to(const char *name, uid_t owner, double seconds, pid_t *server,
                     struct error *error);

/* Reads what has come of the next frame, and nothing behind it. Sets `frame` to that once it is
 * whole, or to NULL. The seal may be NULL. */
int route_receive(struct seal *seal, int fd, struct frame_reader *reader, struct frame **frame,
                  struct error *error);

/* Fails if a signal has stopped that process. */
int route_check_awake(pid_t server, struct error *error);

/* Returns a socket to a bridge on the pool's host. End the shell with route_end_shell(). */
int route_bridge(const json_t *address, pid_t *shell, struct error *error);
void route_end_shell(pid_t shell);
