/* MUNGE credentials: bytes that a user has provably sent. libmunge is loaded on first use. */
#pragma once

#include "launcher/site/charter.h"

/* A credential of this user's, which only `reader` can open. The caller frees it. */
char *credential_make(const struct charter *charter, const void *payload, size_t size, uid_t reader,
                      struct error *error);

/* Fails for one that is forged, stale, seen before, or whose payload has another size. */
int credential_open(const struct charter *charter, const char *credential, void *payload,
                    size_t size, uid_t *sender, struct error *error);

/* The path of munged's socket. The caller frees it. */
char *credential_socket(const struct charter *charter, struct error *error);
