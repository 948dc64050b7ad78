/* muster ps */

#include "base/wire.h"
#include "launcher/commands/commands.h"
#include "launcher/inspect/gauge.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/listing.h"

#define PATIENCE 3.0
#define MEASURED_SECONDS 0.25

static const struct option_table table = {
    "muster ps [OPTIONS] [JOB]",
    "Lists your running jobs. Where that is one, or one is named, it lists the ranks too.",
};

static const struct column job_columns[] = {
    {"JOB", "id"},      {"RANKS", "size", CELL_NUMBER}, {"TIME", "elapsed_seconds", CELL_DURATION},
    {"HOSTS", "hosts"}, {"COMMAND", "program"},         {0},
};

static const struct column rank_columns[] = {
    {"RANK", "rank", CELL_NUMBER},
    {"HOST", "host"},
    {"PID", "pid", CELL_NUMBER},
    {"STATE", "state"},
    {"CORES", "cores"},
    {"CPU%", "cpu_percent", CELL_NUMBER},
    {"CPU TIME", "cpu_seconds", CELL_DURATION},
    {"MEMORY", "memory_bytes", CELL_BYTES},
    {"PROGRAM", "program"},
    {0},
};

/* One that has ended meanwhile is left out. */
static json_t *list_jobs(const struct visit *visit, struct strv *troubles)
{
    json_t *rows = json_array();
    struct launch *launch;
    struct error error;

    for (size_t i = 0; (launch = visit_launch(visit, i)); i++)
        launch_pose(launch, json_pack("{ss}", "what", "job"));
    for (size_t i = 0; (launch = visit_launch(visit, i)); i++) {
        json_t *answer = launch_await(launch, &error);
        json_t *row = json_pack("{ss}", "id", launch_id(launch));

        if (answer) {
            json_object_update_new(row, answer);
            json_object_set_new(row, "elapsed_seconds",
                                json_real(ev_time() - wire_real(row, "start_time")));
        } else if (!launch_has_ended(launch)) {
            strv_add(troubles, error.text);
        }
        if (!launch_has_ended(launch))
            json_array_append(rows, row);
        json_decref(row);
    }
    return rows;
}

static void print(json_t *jobs, json_t *view, enum listing_form form)
{
    json_t *ranks = json_object_get(view, "ranks");

    if (form == LISTING_JSON) {
        json_t *all = json_pack("{sO sO* sO*}", "jobs", jobs, "ranks", ranks, "unread",
                                json_object_get(view, "unread"));

        listing_print_json(all);
        putchar('\n');
        json_decref(all);
        return;
    }
    listing_print(&(struct listing_setting){form, "jobs", job_columns}, jobs);
    if (json_array_size(ranks) > 0) {
        putchar('\n');
        listing_print(&(struct listing_setting){form, "ranks", rank_columns}, ranks);
    }
}

static int show(const struct visit_options *where, enum listing_form form)
{
    struct error error;
    struct visit *visit = visit_open(where, &error);
    struct strv troubles = {0};
    json_t *answer = NULL;
    json_t *view = NULL;

    if (!visit || (where->job && !visit_launch(visit, 0) && !visit_only_launch(visit, &error))) {
        visit_close(visit);
        return client_fail(&error);
    }
    json_t *jobs = list_jobs(visit, &troubles);
    struct launch *only = visit_launch(visit, 1) || troubles.count ? NULL : visit_launch(visit, 0);
    strv_add_all(&troubles, visit_troubles(visit)->items);
    if (only && !(view = gauge_read(only, &answer, MEASURED_SECONDS, &error)) &&
        !launch_has_ended(only))
        strv_add(&troubles, error.text);
    visit_close(visit);
    print(jobs, view, form);
    bool is_partial = visit_report_unread(answer, "not listed:") || troubles.count > 0;
    for (size_t i = 0; i < troubles.count; i++) {
        error_set(&error, "%s", troubles.items[i]);
        client_fail(&error);
    }
    strv_release(&troubles);
    json_decref(view);
    json_decref(answer);
    json_decref(jobs);
    return is_partial;
}

int command_ps(int argc, char **argv)
{
    struct visit_options where = {.patience = PATIENCE};
    enum listing_form form = LISTING_TABLE;
    struct error error;
    int result = visit_parse(&table, (struct option_group[]){{listing_option_rows, &form}, {0}},
                             argc, argv, 0, NULL, &where, &error);
    int status = result < 0 ? options_status(result, argv[0], &error) : show(&where, form);

    free(where.job);
    return status;
}
