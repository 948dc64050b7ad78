/* The central database's schema, which docs/database.md describes. */
#pragma once

#include "pool/central/postgres.h"

/* Creates or upgrades it, and refuses a newer one. Any number of controllers may do so at once. */
int tables_prepare(struct postgres *postgres, struct error *error);
