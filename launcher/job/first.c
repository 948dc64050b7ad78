#include "launcher/job/first.h"

#include <stdlib.h>

#include "base/memory.h"
#include "launcher/job/ending.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/job/worlds.h"
#include "launcher/protocol.h"

/* Returns the address of each rank's node, for the caller to free. */
static int *deal_ranks(const struct job *job, int *size, struct error *error)
{
    size_t wanted = (size_t)nodes_wanted(job->nodes);
    struct host *hosts = xcalloc(wanted, sizeof *hosts);
    int *addresses = xcalloc(wanted, sizeof(int));
    size_t count = 0;

    for (int address = 0; address < nodes_count(job->nodes) && count < wanted; address++) {
        if (nodes_at(job->nodes, address)->state == NODE_UP) {
            hosts[count] = nodes_host(job->nodes, address);
            addresses[count++] = address;
        }
    }
    int *node_of_rank = NULL;
    if (count == 0 || (int)count < job->request->shape.least_nodes)
        error_set(error, "only %zu nodes are left", count);
    else
        node_of_rank =
            layout_deal(&job->request->shape, hosts, count, nodes_owner(job->nodes), size, error);
    for (int rank = 0; node_of_rank && rank < *size; rank++)
        node_of_rank[rank] = addresses[node_of_rank[rank]];
    free(addresses);
    free(hosts);
    return node_of_rank;
}

static int check(const struct job *job, const int *node_of_rank, int size, struct error *error)
{
    if (job->request->stdin_rank >= size)
        return error_set(error, "--stdin names rank %d, but the job has %d",
                         job->request->stdin_rank, size);
    for (int rank = 0; rank < size; rank++) {
        const struct node_record *node = nodes_at(job->nodes, node_of_rank[rank]);

        if (node->state != NODE_UP)
            return error_set(error, "lost node %s: %s",
                             nodes_host(job->nodes, node_of_rank[rank]).name, node->trouble);
    }
    return 0;
}

void first_world_start(struct job *job)
{
    struct request *request = job->request;
    struct world_order order = {request->parts, request->part_count};
    const char **slots = NULL;
    struct error error;
    int *node_of_rank =
        request->shape.distribution == LAYOUT_ARBITRARY
            ? layout_follow(&request->shape, nodes_hosts(job->nodes), &order.size, &slots, &error)
            : deal_ranks(job, &order.size, &error);

    if (!node_of_rank || check(job, node_of_rank, order.size, &error) < 0) {
        ending_fail(job->ending, STATUS_ERROR, "%s", error.text);
    } else {
        if (request->part_count == 1)
            request->parts[0].ranks = order.size;
        order.node_of_rank = node_of_rank;
        order.slots = slots;
        output_set_size(job->output, order.size);
        worlds_start(job->worlds, &order);
        ending_start_clock(job->ending);
    }
    free(node_of_rank);
    free(slots);
}
