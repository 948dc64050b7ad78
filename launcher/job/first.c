#include "launcher/job/first.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "launcher/job/cards.h"
#include "launcher/job/ending.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/job/stage.h"
#include "launcher/job/worlds.h"
#include "launcher/pattern.h"
#include "launcher/protocol.h"

struct first {
    struct job *job;
    struct deal deal;
};

static int record_hosts(const struct first *first, const char *path, struct error *error)
{
    struct buffer text = {0};
    int fd = pattern_open(path, error);

    if (fd < 0)
        return -1;
    for (int rank = 0; rank < first->deal.size; rank++)
        buffer_printf(&text, "%s\n",
                      nodes_host(first->job->nodes, first->deal.host_of_rank[rank]).name);
    bool has_failed = file_write_fd(fd, text.data, text.size) < 0;
    buffer_release(&text);
    return close(fd) < 0 || has_failed ? error_system(error, "cannot write %s", path) : 0;
}

static void on_staged(void *context)
{
    const struct first *first = context;
    const struct deal *deal = &first->deal;
    struct job *job = first->job;
    struct error error;

    for (int rank = 0; rank < deal->size; rank++) {
        const struct node_record *node = nodes_at(job->nodes, deal->host_of_rank[rank]);

        if (node->state != NODE_UP) {
            ending_fail(job->ending, STATUS_ERROR, "lost node %s: %s",
                        nodes_host(job->nodes, deal->host_of_rank[rank]).name, node->trouble);
            return;
        }
    }
    if (job->request->hosts_record && record_hosts(first, job->request->hosts_record, &error) < 0) {
        ending_fail(job->ending, STATUS_ERROR, "%s", error.text);
        return;
    }
    output_set_size(job->output, deal->size);
    worlds_start(job->worlds, &(struct world_order){job->request->parts, job->request->part_count,
                                                    deal->host_of_rank, deal->size, deal->slots});
}

static void on_called(void *first)
{
    stage_start(((struct first *)first)->job->stage, on_staged, first);
}

static int deal_ranks(struct first *first, struct error *error)
{
    const struct nodes *nodes = first->job->nodes;
    json_t **summaries = xcalloc((size_t)nodes_count(nodes), sizeof(json_t *));

    for (int address = 0; address < nodes_count(nodes); address++)
        if (nodes_at(nodes, address)->state == NODE_UP)
            summaries[address] = nodes_at(nodes, address)->hello;
    int result = roster_deal(nodes_roster(nodes), first->job->request, summaries,
                             nodes_count(nodes), &first->deal, error);
    free(summaries);
    return result;
}

struct first *first_start(struct job *job)
{
    struct first *first = xmalloc(sizeof *first);
    struct error error;

    *first = (struct first){job};
    if (deal_ranks(first, &error) < 0) {
        ending_fail(job->ending, STATUS_ERROR, "%s", error.text);
        return first;
    }
    json_t *hosts = cards_find_uncalled_hosts(job->nodes);
    if (json_array_size(hosts) > 0)
        nodes_call(job->nodes, hosts, on_called, first);
    else
        on_called(first);
    json_decref(hosts);
    return first;
}

void first_destroy(struct first *first)
{
    if (first)
        deal_release(&first->deal);
    free(first);
}
