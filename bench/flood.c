/* usage: flood JOBS
 * Queues so many separate jobs in the pool, each with its own name and script, far faster than as
 * many runs of `muster batch` could. */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/quantity.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/pool/commands/client.h"

enum {
    SUBMITTERS = 64 /* whose jobs share a write to the disk */
};

static int submit(struct pool_link *link, int number, json_t *env, struct error *error)
{
    char script[64];
    int size = snprintf(script, sizeof script, "#!/bin/sh\necho %d\n", number);
    char *token = token_create(32);
    json_t *body = json_pack("{s:s, s:o, s:{}, s:{s:O, s:s, s:s, s:s}}", "token", token, "name",
                             json_sprintf("job%d", number), "demand", "script", "env", env,
                             "directory", "/", "output", "/dev/null", "error", "/dev/null");
    json_t *reply = pool_link_ask(link, POOL_SUBMIT, body, script, (size_t)size, NULL, NULL, error);

    free(token);
    json_decref(reply);
    return reply ? 0 : -1;
}

static int submit_share(int first, int jobs)
{
    struct error error;
    struct pool_link *link = pool_link_open(&error);
    int result = link ? 0 : -1;
    struct strv variables = {0};

    strv_add_all(&variables, environ);
    json_t *env = wire_from_strv(&variables);
    for (int number = first; result == 0 && number <= jobs; number += SUBMITTERS)
        result = submit(link, number, env, &error);
    json_decref(env);
    strv_release(&variables);
    pool_link_close(link);
    return result < 0 ? client_fail(&error) : 0;
}

int main(int argc, char **argv)
{
    struct error error;
    int failed = 0;
    int jobs;

    if (quantity_parse_int(argc == 2 ? argv[1] : "", 1, INT_MAX / 2, &jobs, &error) < 0)
        return client_fail(&error);
    for (int first = 1; first <= SUBMITTERS; first++) {
        pid_t pid = fork();

        if (pid == 0)
            return submit_share(first, jobs);
        failed |= pid < 0;
    }
    for (int status; wait(&status) > 0;)
        failed |= status != 0;
    return failed;
}
