#include "launcher/pool/commands/wait.h"

#include <math.h>
#include <string.h>

#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/filter.h"
#include "launcher/pool/commands/whereabouts.h"
#include "launcher/protocol.h"

enum {
    NAMED_FAILURES = 5
};

static const struct option_table table = {
    "muster wait [OPTIONS] [IDS]",
    "Waits until these jobs have ended, or without IDs, all of yours in the queue.\n"
    "The exit status is that of the first one that has failed.\n",
};

static int judge(const json_t *jobs, const char *cluster)
{
    size_t failures = 0;
    int first = 0;

    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        int status = wire_int(job, "exit_status");
        const char *reason = wire_name(job, "reason");
        bool is_sentence = strchr(reason, ' '); /* a single word repeats the state */

        if (strcmp(wire_name(job, "state"), "completed") == 0)
            continue;
        if (status <= 0 || status > 255)
            status = STATUS_ERROR;
        if (failures++ < NAMED_FAILURES)
            fprintf(stderr, "muster: job %s%s%s: %s, status %d%s%s\n", wire_name(job, "id"),
                    cluster ? " on " : "", cluster ? cluster : "", wire_name(job, "state"), status,
                    is_sentence ? ": " : "", is_sentence ? reason : "");
        first = first ? first : status;
    }
    if (failures > NAMED_FAILURES)
        fprintf(stderr, "muster: and %zu more; 'muster acct' lists them\n",
                failures - NAMED_FAILURES);
    return first;
}

struct verdict {
    int status;
    bool names_clusters;
};

static int wait_there(void *context, json_t *body, struct error *error)
{
    struct verdict *verdict = context;
    json_t *reply = client_insist(POOL_WAIT, json_incref(body), NULL, 0, INFINITY, error);
    char *cluster = verdict->names_clusters ? pool_cluster() : NULL;
    int status = judge(json_object_get(reply, "jobs"), cluster);

    verdict->status = verdict->status ? verdict->status : status;
    free(cluster);
    json_decref(reply);
    return reply ? 0 : -1;
}

int wait_for_jobs(json_t *body)
{
    struct verdict verdict = {0, clusters_are_several()};
    struct error error;
    int result = whereabouts_each(body, json_object_get(body, "ids"), wait_there, &verdict, &error);

    json_decref(body);
    return result < 0 ? client_fail(&error) : verdict.status;
}

int command_wait(int argc, char **argv)
{
    json_t *body = json_object();
    struct error error;
    int result = filter_parse(&table, (struct option_group[]){{clusters_option_rows, body}, {0}},
                              argc, argv, body, &error);

    if (result == 0 && !json_object_get(body, "ids") && getenv(POOL_JOB_VARIABLE) &&
        !clusters_leave_home(getenv(SITE_CLUSTER_VARIABLE)))
        result =
            error_set(&error, "inside a job, wait needs IDs: it would wait for the job itself");
    if (result == 0)
        return wait_for_jobs(body);
    json_decref(body);
    return options_status(result, argv[0], &error);
}
