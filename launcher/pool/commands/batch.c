/* muster batch */

#include <stdlib.h>
#include <string.h>

#include "alloc/demand.h"
#include "base/env.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/pool/bequest.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/commands/batch_options.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/moment.h"
#include "launcher/pool/commands/script.h"
#include "launcher/pool/commands/wait.h"

enum {
    TOKEN_DIGITS = 32,
    PATIENCE_SECONDS = 5 /* for a musterd that has gone before its reply */
};

struct batch {
    struct batch_options *options;
    struct request *request;
    struct buffer script;
    const char *source; /* the script's name */
    char *path;         /* NULL where it is no file */
    double begin;
    struct strv arguments;
};

static int read_script(struct batch *batch, char **words, struct error *error)
{
    const char *wrapped = batch_options_get(batch->options, "wrap");
    bool is_file = words[0] && strcmp(words[0], "-") != 0;

    batch->source = wrapped ? "wrap" : is_file ? words[0] : "stdin";
    if (wrapped && words[0])
        return error_set(error,
                         "--wrap takes the place of a script, so '%s' is too much; put the "
                         "whole command in quotes",
                         words[0]);
    if (wrapped) {
        buffer_printf(&batch->script, "#!/bin/sh\n%s\n", wrapped);
        return *wrapped ? 0 : error_set(error, "--wrap: the command is empty");
    }
    batch->path = is_file ? realpath(words[0], NULL) : NULL;
    if (script_load(words[0], &batch->script, error) < 0)
        return -1;
    strv_add_all(&batch->arguments, words + (words[0] != NULL));
    return batch_options_get(batch->options, "ignore-directives")
               ? 0
               : batch_options_read(batch->options, batch->script.data, batch->source, error);
}

/* A pattern counts from the job's directory, in whose own name a % is no field. */
static json_t *locate(const char *pattern, const char *directory)
{
    struct buffer whole = {0};

    for (const char *at = directory; *pattern != '/' && *at; at++)
        buffer_append(&whole, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    buffer_printf(&whole, "%s%s", whole.size ? "/" : "", pattern);
    json_t *value = wire_from_text(whole.data);
    buffer_release(&whole);
    return value;
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, wire_from_text(text));
}

/* Clusters share folders and job numbers, so the name of any but the default one is in the file's.
 */
static char *usual_output(const struct batch *batch)
{
    const char *id = batch_options_get(batch->options, "array") ? "%A_%a" : "%j";
    char *cluster = pool_cluster();
    char *usual = cluster ? charter_default_name() : NULL;
    bool is_usual = !cluster || (usual && strcmp(usual, cluster) == 0);
    char *pattern =
        xasprintf("muster-%s%s%s.out", is_usual ? "" : cluster, is_usual ? "" : "-", id);

    free(usual);
    free(cluster);
    return pattern;
}

static json_t *describe_script(const struct batch *batch)
{
    const struct request *request = batch->request;
    const struct part *part = request->parts;
    const char *given = batch_options_get(batch->options, "output");
    char *output = given ? xstrdup(given) : usual_output(batch);
    const char *errors = batch_options_get(batch->options, "error");
    struct strv env = {0};

    strv_add_all(&env, part->clean_env ? NULL : request->env.items);
    env_merge(&env, &part->env);
    char *bequest = bequest_make(request);
    env_set(&env, BEQUEST_VARIABLE, "%s", bequest);
    free(bequest);
    json_t *script = json_pack(
        "{s:o, s:o, s:o, s:i, s:I, s:I, s:o, s:o}", "argv", wire_from_strv(&batch->arguments),
        "env", wire_from_strv(&env), "directory", wire_from_text(part->directory), "umask",
        request->umask, "stack_limit", (json_int_t)request->stack_limit, "core_limit",
        (json_int_t)request->core_limit, "output", locate(output, part->directory), "error",
        locate(errors ? errors : output, part->directory));

    set_text(script, "frequency", request->frequency);
    if (request->append)
        json_object_set_new(script, "append", json_true());
    strv_release(&env);
    free(output);
    return script;
}

/* Without the script. */
static json_t *describe_job(const struct batch *batch)
{
    const struct request *request = batch->request;
    char *token = token_create(TOKEN_DIGITS);
    struct demand demand;

    demand_from_request(&demand, request);
    json_t *body = json_pack(
        "{s:s, s:o, s:f, s:i, s:b, s:f}", "token", token, "demand", demand_to_json(&demand),
        "time_limit", request->time_limit, "priority", request->priority, "requeue",
        batch_options_get(batch->options, "requeue") != NULL, "grace", request->grace);

    set_text(body, "name", request->name ? request->name : basename(batch->source));
    set_text(body, "partition", request->partition);
    set_text(body, "reservation", request->reservation);
    set_text(body, "account", request->account);
    set_text(body, "comment", request->comment);
    set_text(body, "command", batch->path);
    if (batch->begin > 0)
        json_object_set_new(body, "begin", json_real(batch->begin));
    set_text(body, "array", batch_options_get(batch->options, "array"));
    set_text(body, "dependency", batch_options_get(batch->options, "dependency"));
    if (request->warning_signal) {
        json_object_set_new(body, "signal", json_integer(request->warning_signal));
        json_object_set_new(
            body, "script_only",
            json_boolean(*batch_options_get(batch->options, "signal-target") == 'B'));
        json_object_set_new(body, "signal_lead", json_real(request->warning_lead));
    }
    demand_release(&demand);
    free(token);
    return body;
}

/* Then it adds the script, whose files may be named after the cluster. */
static int pick_cluster(const struct batch *batch, json_t *job, struct error *error)
{
    if (json_object_get(job, "dependency") && clusters_are_several())
        return error_set(error, "--dependency takes one cluster, since each numbers its own jobs");
    if (clusters_pick(json_incref(job), error) < 0)
        return -1;
    return json_object_set_new(job, "script", describe_script(batch));
}

static void announce(const struct batch *batch, const char *id, bool names_cluster)
{
    bool is_parsable = batch_options_get(batch->options, "parsable");
    char *cluster = names_cluster ? pool_cluster() : NULL;

    printf("%s%s", is_parsable ? "" : "Submitted batch job ", id);
    if (cluster)
        printf("%s%s", is_parsable ? ";" : " on cluster ", cluster);
    putchar('\n');
    fflush(stdout);
    free(cluster);
}

/* The cluster is chosen before any has the job, and only that one is asked again. */
static int submit(const struct batch *batch)
{
    struct error error;
    bool names_cluster = batch->request->clusters || clusters_are_several();
    json_t *job = describe_job(batch);
    json_t *reply = pick_cluster(batch, job, &error) < 0
                        ? NULL
                        : client_insist(POOL_SUBMIT, json_incref(job), batch->script.data,
                                        batch->script.size, PATIENCE_SECONDS, &error);
    int status = 0;

    json_decref(job);
    if (!reply)
        return client_fail(&error);
    if (!batch->request->quiet || batch_options_get(batch->options, "parsable"))
        announce(batch, wire_name(reply, "id"), names_cluster);
    if (batch_options_get(batch->options, "wait"))
        status = wait_for_jobs(json_pack("{s:[s]}", "ids", wire_name(reply, "id")));
    json_decref(reply);
    return status;
}

static int read_begin(struct batch *batch, struct error *error)
{
    const char *text = batch_options_get(batch->options, "begin");

    return text && moment_parse_coming(text, moment_now(), &batch->begin, error) < 0
               ? error_set(error, "--begin: %s", error->text)
               : 0;
}

int command_batch(int argc, char **argv)
{
    struct batch batch = {batch_options_create(), request_create()};
    struct error error;
    int word = batch_options_parse(batch.options, argc, argv, &error);
    int status;

    if (word < 0)
        status = options_status(word, argv[0], &error);
    else if (read_script(&batch, argv + word, &error) < 0 || read_begin(&batch, &error) < 0 ||
             batch_options_apply(batch.options, batch.request, &error) < 0)
        status = client_fail(&error);
    else
        status = submit(&batch);
    free(batch.path);
    strv_release(&batch.arguments);
    buffer_release(&batch.script);
    request_destroy(batch.request);
    batch_options_destroy(batch.options);
    return status;
}
