/* The tables of the pool's database. docs/pool.md describes them. */
#pragma once

/* The SQL that leads from this version to the next, or NULL for the present version and past it.
 * An empty database has version 0. */
const char *schema_upgrade(int version);
int schema_version(void);
