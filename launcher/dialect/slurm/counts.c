#include "launcher/dialect/slurm/counts.h"

#include <string.h>
#include <sys/param.h>

#include "alloc/hosts.h"
#include "base/rankmap.h"
#include "base/size.h"

static int leading_number(const char *text)
{
    long number = text ? strtol(text, NULL, 10) : 0;

    return number > 0 && number <= RANKMAP_MAX_RANKS ? (int)number : 0;
}

int counts_get(const struct order *order, const char *name)
{
    return leading_number(line_get(order->line, name));
}

int counts_gpus_per_node(const struct order *order)
{
    const char *gres = line_get(order->line, "gres");
    const char *gpu = gres ? strstr(gres, "gpu") : NULL;
    const char *count = gpu ? memrchr(gpu, ':', strcspn(gpu, ",")) : NULL;

    return gpu ? MAX(leading_number(count ? count + 1 : NULL), 1) : 0;
}

static int spread_gpus(struct order *order, struct error *error)
{
    int each = counts_get(order, "gpus-per-task");
    int per_node = counts_gpus_per_node(order);
    int nodes = counts_get(order, "nodes");

    if (each && !counts_get(order, "ntasks"))
        line_setf(order->line, "ntasks", "%d", MAX(order->gpus / each, 1));
    if (each)
        return 0;
    if (per_node && !nodes)
        nodes = order->gpus / per_node;
    if (nodes < 1)
        nodes = 1;
    if (order->gpus % nodes != 0 || (per_node && per_node * nodes != order->gpus))
        return error_set(error, "--gpus: %d cannot be spread evenly over %d nodes", order->gpus,
                         nodes);
    line_setf(order->line, "nodes", "%d", nodes);
    if (!per_node)
        line_setf(order->line, "gres", "gpu:%s%d", order->gpu_type, order->gpus / nodes);
    return 0;
}

static int count_for_each_gpu(struct order *order, struct error *error)
{
    int nodes = MAX(counts_get(order, "nodes"), 1);
    int each = counts_get(order, "gpus-per-task");
    int ranks = counts_get(order, "ntasks-per-node");
    int gpus = counts_gpus_per_node(order);

    if (counts_get(order, "ntasks") || !ranks)
        ranks = MAX((counts_get(order, "ntasks") + nodes - 1) / nodes, 1);
    if (order->ranks_per_gpu && !gpus && !each)
        line_setf(order->line, "gres", "gpu:%d",
                  gpus = (ranks + order->ranks_per_gpu - 1) / order->ranks_per_gpu);
    if (!(gpus = gpus ? gpus : each * ranks))
        return error_set(error, "--cpus-per-gpu and --mem-per-gpu need GPUs");
    line_setf(order->line, "nodes", "%d", nodes);
    if (order->ranks_per_gpu && !counts_get(order, "ntasks"))
        line_setf(order->line, "ntasks-per-node", "%d", ranks = gpus * order->ranks_per_gpu);
    if (order->ranks_per_gpu) {
        char *binding = xasprintf("single:%d", order->ranks_per_gpu);

        if (!order->is_launch)
            line_export(order->line, "SLURM_GPU_BIND", binding, true);
        else if (!line_get(order->line, "gpu-bind"))
            line_set(order->line, "gpu-bind", binding);
        free(binding);
    }
    if (order->cores_per_gpu)
        line_setf(order->line, "cpus-per-task", "%lld",
                  MAX((long long)order->cores_per_gpu * gpus / ranks, 1));
    if (order->memory_per_gpu)
        line_setf(order->line, "mem", "%.0fK", (double)order->memory_per_gpu * gpus / SIZE_KIB);
    return 0;
}

/* Named hosts are all used, and with one task each unless there is a count. */
static int count_named_hosts(const struct order *order, struct error *error)
{
    const char *layout = line_get(order->line, "distribution");
    struct hosts *hosts = hosts_create();
    int result = hosts_add_list(hosts, line_get(order->line, "hosts"), error);
    int count = (int)hosts_count(hosts);
    int ranks = counts_get(order, "ntasks");

    if (result == 0 && !(layout && strncasecmp(layout, "arbitrary", strlen("arbitrary")) == 0))
        line_setf(order->line, "nodes", "%d", ranks ? MIN(ranks, count) : count);
    hosts_destroy(hosts);
    return result;
}

int counts_settle(struct order *order, struct error *error)
{
    int ranks = counts_get(order, "ntasks");

    if (order->wants_fewest_nodes && counts_get(order, "nodes"))
        line_setf(order->line, "nodes", "%d", counts_get(order, "nodes"));
    if (ranks && ranks < counts_get(order, "nodes")) {
        fprintf(stderr, "muster: %d tasks cannot use %d nodes, so they get %d\n", ranks,
                counts_get(order, "nodes"), ranks);
        line_setf(order->line, "nodes", "%d", ranks);
    }
    if (line_get(order->line, "hosts") && !line_get(order->line, "nodes") &&
        count_named_hosts(order, error) < 0)
        return -1;
    if (order->gpus && spread_gpus(order, error) < 0)
        return -1;
    return order->ranks_per_gpu || order->cores_per_gpu || order->memory_per_gpu
               ? count_for_each_gpu(order, error)
               : 0;
}
