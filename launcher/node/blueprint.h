/* The topology that a node's daemon has discovered, in a file that spares each of its agents the
 * same work, which grows with the node's cores and PCI devices. `relay` names the daemon. */
#pragma once

/* Writes it into a scratch folder of this user's. Without the file, agents discover for themselves.
 */
void blueprint_publish(const char *folder, const char *relay, const char *xml);

/* Its path, for the caller to free, or NULL. */
char *blueprint_find(const char *relay);
