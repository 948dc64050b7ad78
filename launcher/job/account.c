#include "launcher/job/account.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/job/ending.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/job/worlds.h"
#include "launcher/pattern.h"
#include "launcher/protocol.h"
#include "launcher/usage/report.h"

struct account {
    struct job *job;
    struct report *report; /* NULL when none is wanted, or any more */
    char *path;
    int fd;
    double start_time;
    json_t *totals; /* of the nodes' records; null where any lacks its part */
    int records;
    bool killed_for_memory;
};

struct account *account_create(struct job *job, struct error *error)
{
    struct account *account = xmalloc(sizeof *account);
    const char *pattern = job->request->report;

    *account = (struct account){job, .fd = -1, .start_time = ev_time(), .totals = json_object()};
    if (pattern || job->request->summary)
        account->report = report_create();
    if (!pattern)
        return account;
    account->path = pattern_expand(pattern, (struct pattern_values){job_public_id(job)});
    if ((account->fd = pattern_open(account->path, error)) >= 0)
        return account;
    account_destroy(account);
    return NULL;
}

void account_destroy(struct account *account)
{
    if (!account)
        return;
    if (account->fd >= 0)
        close(account->fd);
    json_decref(account->totals);
    report_destroy(account->report);
    free(account->path);
    free(account);
}

static void add_node(const struct account *account, int address, const json_t *record)
{
    if (address >= 0 && worlds_have_used(account->job->worlds, address))
        report_add_node(account->report, address, nodes_host(account->job->nodes, address).name,
                        record);
}

static void add_to_totals(struct account *account, const json_t *record)
{
    static const char *const keys[] = {"user_seconds", "system_seconds", "peak_memory_bytes",
                                       "frequency_khz", "energy_joules"};
    const json_t *ranks = json_object_get(record, "ranks");

    for (size_t i = 0; i < LENGTH(keys); i++) {
        const json_t *sum = json_object_get(account->totals, keys[i]);
        const json_t *part = json_object_get(record, keys[i]);

        json_object_set_new(account->totals, keys[i],
                            json_is_null(sum) || !json_is_number(part)
                                ? json_null()
                                : json_real(json_number_value(sum) + json_number_value(part)));
    }
    for (size_t i = 0; i < json_array_size(ranks); i++)
        account->killed_for_memory |= wire_bool(json_array_get(ranks, i), "killed_for_memory");
    account->records++;
}

void account_receive(struct account *account, struct frame *frame)
{
    if (account->report)
        add_node(account, frame_from(frame), frame_body(frame));
    if (json_array_size(json_object_get(frame_body(frame), "ranks")) > 0)
        add_to_totals(account, frame_body(frame));
}

static void make_whole(json_t *outcome, const char *key, int divisor)
{
    if (json_is_real(json_object_get(outcome, key)))
        json_object_set_new(outcome, key,
                            json_integer((json_int_t)wire_real(outcome, key) / divisor));
}

json_t *account_outcome(const struct account *account, int status)
{
    json_t *outcome = account ? json_copy(account->totals) : json_object();
    const char *reason = account && account->killed_for_memory               ? "memory"
                         : account && ending_timed_out(account->job->ending) ? "timeout"
                                                                             : NULL;

    if (account) {
        make_whole(outcome, "peak_memory_bytes", 1);
        make_whole(outcome, "frequency_khz", account->records);
    }
    json_object_update_new(
        outcome, json_pack("{si ss* sf sf}", "exit_status", status, "reason", reason, "start_time",
                           account ? account->start_time : ev_time(), "end_time", ev_time()));
    return outcome;
}

static void write_report(struct account *account, struct report *report,
                         const struct report_outcome *outcome)
{
    char *document = report_document(report, outcome);
    int written = file_write_fd(account->fd, document, strlen(document));
    struct error error;

    if (written == 0) {
        written = close(account->fd);
        account->fd = -1;
    }
    if (written < 0) {
        error_system(&error, "cannot write %s", account->path);
        output_say(account->job->output, "%s", error.text);
        ending_stop(account->job->ending, STATUS_ERROR);
    }
    free(document);
}

void account_close(struct account *account)
{
    const struct job *job = account->job;
    struct report_outcome outcome = {job_public_id(job), ending_status(job->ending),
                                     account->start_time, ev_time()};
    struct report *report = account->report;

    if (!report)
        return;
    for (int address = 0; address < nodes_count(job->nodes); address++)
        add_node(account, address, NULL);
    account->report = NULL;
    if (job->request->summary && worlds_have_started(job->worlds)) {
        char *summary = report_summary(report, &outcome);

        output_say(job->output, "%.*s", (int)strlen(summary) - 1, summary);
        free(summary);
    }
    if (account->fd >= 0)
        write_report(account, report, &outcome);
    report_destroy(report);
}
