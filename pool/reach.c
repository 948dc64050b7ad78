#include "pool/reach.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/roster.h"
#include "alloc/site.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/dialect/links.h"
#include "launcher/process.h"
#include "pool/store.h"

/* A daemon speaks every 5 s, so silence means nothing sooner than this. */
#define LEAST_PATIENCE 12.0
#define MOST_PATIENCE 30.0

/* The node's name follows. Without --unbuffered, Slurm would hold back what ends in no newline. */
#define SRUN_OPTIONS                                                                               \
    "--job-name=muster --overlap --whole --nodes=1 --ntasks=1 --ntasks-per-node=1 "                \
    "--cpu-bind=none --mpi=none --export=ALL --chdir=/ --unbuffered --quiet --nodelist"

/* The whole path of a program as a new string, or NULL. */
static json_t *find_program(const char *name)
{
    char *here = getcwd(NULL, 0);
    char *path = file_find_program(name, getenv("PATH"), here ? here : "/");
    json_t *found = path ? wire_from_text(path) : NULL;

    free(path);
    free(here);
    return found;
}

static json_t *find_muster(struct error *error)
{
    char *own = process_own_path();
    char *path = xasprintf("%.*smuster", (int)(basename(own) - own), own);
    json_t *found = find_program(path);

    if (!found)
        error_set(error, "cannot run %s, which belongs beside musterd", path);
    free(path);
    free(own);
    return found;
}

/* A new array, or NULL where none was ever given. */
static json_t *choose_rsh(struct store *store, const struct strv *given, struct error *error)
{
    if (given->count == 0) {
        json_t *rows = store_read(store, "SELECT value AS rsh_json FROM facts WHERE name = 'rsh'",
                                  NULL, error);
        json_t *stored = json_incref(json_object_get(json_array_get(rows, 0), "rsh"));

        json_decref(rows);
        return stored;
    }
    json_t *words = wire_from_strv(given);
    json_array_set_new(words, 0, find_program(given->items[0]));
    store_write(store, "INSERT OR REPLACE INTO facts VALUES ('rsh', :rsh)",
                json_pack("{sO}", "rsh", words));
    return words;
}

json_t *reach_create(struct store *store, const struct strv *rsh, struct error *error)
{
    json_t *muster = find_muster(error);

    if (!muster)
        return NULL;
    json_t *words = choose_rsh(store, rsh, error);
    char *real = !words && site_detect() == SITE_SLURM ? links_find_real("srun") : NULL;
    json_t *srun = real ? wire_from_text(real) : NULL;
    free(real);
    return json_pack("{so so so*}", "agent", muster, "rsh", words ? words : json_pack("[s]", "ssh"),
                     "srun", srun);
}

static bool is_here(const json_t *reach, const json_t *target)
{
    const char *name = wire_name(target, "name");
    const char *slurm_name = getenv("SLURMD_NODENAME");
    char host[HOST_NAME_MAX + 1] = "";

    if (json_object_get(reach, "srun"))
        return slurm_name && strcmp(slurm_name, name) == 0;
    gethostname(host, sizeof host - 1);
    return !*wire_name(target, "user") && roster_is_this_machine(name, host);
}

/* A killed srun takes its step along, and so the node's jobs. Behind a shell it outlives musterd.
 */
static json_t *make_srun_command(json_t *srun)
{
    json_t *command = json_pack("[ssssO]", "/bin/sh", "-c", "\"$@\"; exit", "sh", srun);
    struct strv options = {0};

    strv_split(&options, SRUN_OPTIONS, " ");
    for (size_t i = 0; i < options.count; i++)
        json_array_append_new(command, json_string(options.items[i]));
    strv_release(&options);
    return command;
}

json_t *reach_setup(const struct pool *pool, const json_t *target)
{
    json_t *setup = json_copy(pool->reach);
    json_t *srun = json_object_get(setup, "srun");
    bool here = is_here(pool->reach, target);

    json_object_update_new(setup,
                           json_pack("{sf sb s[sssss]}", "timeout",
                                     fmin(fmax(pool->node_timeout, LEAST_PATIENCE), MOST_PATIENCE),
                                     "no_shell", here || srun, "command", "node", "--pool",
                                     pool->id, "--name", wire_name(target, "name")));
    if (here)
        json_object_del(setup, "rsh");
    else if (srun)
        json_object_set_new(setup, "rsh", make_srun_command(srun));
    return setup;
}
