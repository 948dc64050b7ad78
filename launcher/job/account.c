#include "launcher/job/account.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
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
};

struct account *account_create(struct job *job, struct error *error)
{
    struct account *account = xmalloc(sizeof *account);
    const char *pattern = job->request->report;

    *account = (struct account){job, .fd = -1, .start_time = ev_time()};
    if (pattern || job->request->summary)
        account->report = report_create();
    if (!pattern)
        return account;
    account->path = pattern_expand(pattern, (struct pattern_values){job->id});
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

void account_receive(struct account *account, struct frame *frame)
{
    if (account->report)
        add_node(account, frame_from(frame), frame_body(frame));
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
    struct report_outcome outcome = {job->id, ending_status(job->ending), account->start_time,
                                     ev_time()};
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
