/* Reservations as they are stored, and what becomes of the jobs that wait for one that is gone. */
#pragma once

#include "pool/client.h"
#include "pool/state.h"

/* Brings back the stored ones. */
struct bookings *bookings_create(struct pool *pool, struct error *error);
void bookings_destroy(struct bookings *bookings);

/* POOL_RESERVE and POOL_UNRESERVE. Each takes the call, unless it fails. */
int bookings_add(struct pool *pool, struct call *call, struct error *error);
int bookings_delete(struct pool *pool, struct call *call, struct error *error);
