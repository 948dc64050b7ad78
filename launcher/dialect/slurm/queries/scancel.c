/* scancel */

#include <signal.h>
#include <string.h>

#include "base/quantity.h"
#include "base/wire.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/slurm/queries/facts.h"
#include "launcher/dialect/slurm/queries/selection.h"
#include "launcher/pool/commands/whereabouts.h"
#include "launcher/pool/protocol.h"

static const struct phrase phrases[] = {
    {.help = "Which jobs"},
    {"-t --state", "LIST", "those in these states", query_set, "state", "SCANCEL_STATE"},
    {"-n --name --jobname", "NAME", "those with this name", query_set, "name", "SCANCEL_NAME"},
    {"-p --partition", "LIST", "those in these partitions", query_set, "partition",
     "SCANCEL_PARTITION"},
    {"-u --user", "LIST", "those of these users", query_set, "users", "SCANCEL_USER"},
    {"--me", NULL, "your own", query_set, "me"},
    {"-A --account", "LIST", "those of these accounts", query_set, "accounts", "SCANCEL_ACCOUNT"},
    {"-w --nodelist", "LIST", "those on these nodes", query_set, "hosts"},
    {.help = "What to do"},
    {"-s --signal", "SIG", "only send this signal to their steps", query_set, "signal"},
    {"-b --batch", NULL, "send it to the script alone", query_set, "batch", "SCANCEL_BATCH"},
    {"-f --full", NULL, "send it to the script and all that it runs", query_set, "full",
     "SCANCEL_FULL"},
    {"-Q --quiet", NULL, "a job that has ended is no error", query_set, "quiet"},
    {"--ctld", NULL, NULL, phrase_ignore},
    {"-H --hurry", NULL, NULL, phrase_ignore},
    {"-i --interactive", NULL, "look with squeue first", phrase_refuse, NULL,
     "SCANCEL_INTERACTIVE"},
    {"-q --qos --wckey", "NAME", "jobs have none here", phrase_refuse, NULL,
     "SCANCEL_QOS SCANCEL_WCKEY"},
    {"-R --reservation", "NAME", "give the IDs from squeue -R", phrase_refuse},
    {0},
};

static const struct phrasebook book = {
    "scancel",
    "scancel [OPTIONS] [ID...]",
    "Ends or signals a pool's jobs as Slurm's scancel does.",
    PHRASES_GETOPT,
    (const struct phrase *const[]){phrases, query_phrases, NULL},
    1,
};

/* The objects have IDs as keys. */
struct targets {
    struct query *query;
    int signal;
    struct selection selection;
    json_t *live;  /* the numbers of chosen jobs and arrays that have not ended */
    json_t *steps; /* or jobs that are one launch */
    json_t *scripts;
};

static void note(void *context, json_t *row)
{
    struct targets *targets = context;
    const char *id = wire_name(row, "id");
    bool for_script = query_get(targets->query, "batch") || query_get(targets->query, "full") ||
                      selection_wants_only_batch(&targets->selection, id);

    json_object_setn_new(targets->live, id, strcspn(id, "_."), json_true());
    if (!facts_is(row, "running"))
        return;
    if (facts_is_batch(row)) {
        if (for_script)
            json_object_set_new(targets->scripts, id, json_true());
    } else if (!json_object_getn(targets->scripts, id, strcspn(id, "."))) {
        json_object_deln(targets->steps, id, strcspn(id, ".")); /* salloc's shell is spared */
        json_object_set_new(targets->steps, id, json_true());
    }
}

static int signal_each(struct query *query, json_t *keys, int signal, bool leader_only)
{
    json_t *ids = json_array();

    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at))
        json_array_append_new(ids, json_string(json_object_iter_key(at)));
    json_t *body = json_pack("{so so sb}", "ids", ids, "signal", json_sprintf("%d", signal),
                             "script_only", leader_only);
    int result = json_array_size(ids) ? query_order(query, POOL_CANCEL, json_incref(body)) : 0;
    json_decref(body);
    return result;
}

/* The pool refuses a whole list for one unknown ID, where Slurm passes over it. Returns the first
 * that it has dropped, as a new reference, or NULL. */
static json_t *keep_live(struct targets *targets)
{
    json_t *given = json_object_get(targets->selection.filter, "ids");
    json_t *kept = json_array();
    json_t *dropped = NULL;

    for (size_t i = 0; i < json_array_size(given); i++) {
        json_t *id = json_array_get(given, i);
        const char *text = json_string_value(id);

        if (json_object_getn(targets->live, text + strspn(text, "0"),
                             strcspn(text + strspn(text, "0"), "_.")))
            json_array_append(kept, id);
        else if (!dropped)
            dropped = json_incref(id);
    }
    json_object_set_new(targets->selection.filter, "ids", kept);
    return dropped;
}

static int act(struct targets *targets)
{
    struct query *query = targets->query;
    json_t *filter = targets->selection.filter;
    int signal = targets->signal;

    json_object_set_new(filter, "steps", json_boolean(signal));
    if (selection_list(&targets->selection, query, false, note, targets) < 0)
        return -1;
    json_t *dropped = keep_live(targets);
    int result = 0;

    if (signal)
        result = signal_each(query, targets->steps, signal, false) < 0
                     ? -1
                     : signal_each(query, targets->scripts, signal, !query_get(query, "full"));
    else if (json_object_size(targets->live) > 0)
        result = query_order(query, POOL_CANCEL, json_incref(filter));
    if (result == 0 && signal && dropped && !query_get(query, "quiet"))
        result = error_set(&query->error, "Kill job error on job id %s: Invalid job id specified",
                           json_string_value(dropped));
    json_decref(dropped);
    return result;
}

static int act_there(void *context, json_t *filter, struct error *error)
{
    struct targets targets = *(struct targets *)context;

    targets.selection.filter = filter;
    targets.live = json_object();
    targets.steps = json_object();
    targets.scripts = json_object();
    int result = act(&targets);
    json_decref(targets.live);
    json_decref(targets.steps);
    json_decref(targets.scripts);
    return result;
}

static int perform(struct query *query)
{
    struct targets targets = {query};
    struct selection *selection = &targets.selection;
    const char *name = query_get(query, "signal");
    int signal = 0;
    int result = selection_read(selection, query, "cancel");

    if (result == 0 && json_object_size(selection->filter) == 0 && !selection->is_empty)
        result = error_set(&query->error, "No job identification provided");
    if (result == 0 && selection->is_empty && query_get(query, "explain"))
        result = error_set(&query->error, "no job of a pool is ever in that state");
    if (result == 0 && name)
        result = quantity_parse_signal(name, &signal, &query->error);
    if (signal == SIGKILL) /* Slurm's own default */
        signal = 0;
    if (signal)
        strv_addf(&selection->words, "--signal=%s", name);
    targets.signal = signal;
    if (result == 0 && !query_explains(query, selection->words.items))
        result = whereabouts_each(selection->filter, false, act_there, &targets, &query->error);
    selection_release(selection);
    return result;
}

int command_scancel(int argc, char **argv)
{
    return query_main(&book, argv, perform);
}
