/* What one user's separate launches have claimed on a node: a file in /dev/shm, with no daemon.
 *
 * Each launch holds one entry, a JSON object, which lapses with its process. A transaction is
 *
 *     do {
 *         ledger_begin(ledger);
 *         ...look at the others' claims, choose, and claim...
 *     } while (!ledger_commit(ledger));
 *
 * No call fails. Where the file cannot be used, there just seem to be no other launches.
 */
#pragma once

#include <ev.h>
#include <hwloc.h>
#include <jansson.h>
#include <stdbool.h>

struct ledger;

struct ledger_setting {
    const char *job;
    const char *outer; /* the job whose rank started this launch, or NULL */
    const char *host;  /* NULL for this machine's name */
    struct ev_loop *loop;
    /* Another launch has changed or given up its entry since this one's first commit. It may be
     * NULL, as may the loop then. It is never called from inside one of these functions. */
    void (*changed)(void *context);
    void *context;
};

/* Keeps no pointer to the strings. */
struct ledger *ledger_create(const struct ledger_setting *setting);

/* Gives up the entry. The last launch removes the file. */
void ledger_destroy(struct ledger *ledger);

/* Does the same for holders that were killed. Their claims have lapsed anyway, but the others are
 * told only by this or by the next change. It is one failed open when there is no file. */
void ledger_tidy(const char *host);

/* Why this launch is not coordinated with others, or NULL. The text belongs to the ledger. */
const char *ledger_trouble(const struct ledger *ledger);

/* Takes the lock, and reads the others' entries. One who keeps the lock for half a second, being
 * stopped, is passed over. */
void ledger_begin(struct ledger *ledger);

/* Both end the transaction. A commit returns false, and drops its changes as a cancel does, when
 * this launch was passed over: what it has read is then out of date. */
bool ledger_commit(struct ledger *ledger);
void ledger_cancel(struct ledger *ledger);

/* An array of the others' entries, without those of the jobs that this one is nested in or that
 * are nested in it. It belongs to the ledger, and like all that is derived from it below, it
 * stands from one ledger_begin() to the next. A launch that is stopped in the middle of a commit
 * shows both its old and its new entry. */
const json_t *ledger_others(const struct ledger *ledger);
/* The same with those jobs, for what they do not share. */
const json_t *ledger_everyone(const struct ledger *ledger);

/* This launch's entry as last committed, to change during a transaction. It belongs to the ledger.
 * The members "cpus" and "resources" are kept by the calls below. */
json_t *ledger_own(struct ledger *ledger);

/* Claims add up, so each world of a job makes its own. Clear "cpus" to start afresh. */
void ledger_claim_cpus(struct ledger *ledger, hwloc_const_bitmap_t cpus);

/* The CPUs that any other launch has claimed, and how many have claimed one, by OS index. */
hwloc_const_bitmap_t ledger_taken_cpus(const struct ledger *ledger);
int ledger_cpu_load(const struct ledger *ledger, unsigned cpu);

/* A named resource, such as "gpu1" or "mic0", is claimed for a use. Launches may share it for the
 * same use, such as "offload", unless that is LEDGER_EXCLUSIVE. */
#define LEDGER_EXCLUSIVE "exclusive"
bool ledger_is_available(const struct ledger *ledger, const char *name, const char *use);
int ledger_resource_load(const struct ledger *ledger, const char *name);
void ledger_claim_resource(struct ledger *ledger, const char *name, const char *use);
