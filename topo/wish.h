/* What the user asked of placement, for the whole job.
 *
 * A zeroed struct is the default. Only option names and values need to travel between nodes:
 * replaying them through wish_set(), in order, gives the same wish.
 */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "base/error.h"

/* One set for each local rank in turn, starting over at the end. A map has one member a set. */
struct wish_list {
    hwloc_bitmap_t *sets;
    size_t count;
};

enum wish_cpu_bind {
    WISH_CPU_AUTO,
    WISH_CPU_NONE,
    WISH_CPU_CORES,
    WISH_CPU_THREADS,
    WISH_CPU_SOCKETS,
    WISH_CPU_LDOMS,
    WISH_CPU_RANK,
    WISH_CPU_LIST,      /* cpu_list holds CPUs */
    WISH_CPU_LDOM_LIST, /* cpu_list holds NUMA nodes, or is empty for rank_ldom */
    WISH_CPU_LEVEL,     /* a cache or the node, which cpu_level names */
};

/* The kinds of object on a node, smallest first. */
enum wish_level {
    WISH_NO_LEVEL,
    WISH_THREAD,
    WISH_CORE,
    WISH_L1,
    WISH_L2,
    WISH_L3,
    WISH_LDOM,
    WISH_SOCKET,
    WISH_NODE,
};

enum wish_mem_bind {
    WISH_MEM_NONE,
    WISH_MEM_LOCAL,
    WISH_MEM_RANK,
    WISH_MEM_LIST,
    WISH_MEM_HBM,
};

enum wish_gpu_bind {
    WISH_GPU_UNSET,
    WISH_GPU_CLOSEST,
    WISH_GPU_NONE,
    WISH_GPU_SINGLE,   /* gpu_bind_count ranks to a GPU */
    WISH_GPU_PER_TASK, /* gpu_bind_count GPUs to a rank */
    WISH_GPU_LIST,
};

enum wish_hint {
    WISH_HINT_NONE,
    WISH_HINT_COMPUTE_BOUND,
    WISH_HINT_MEMORY_BOUND,
    WISH_HINT_MULTITHREAD,
    WISH_HINT_NOMULTITHREAD,
};

enum wish_spread {
    WISH_BLOCK,
    WISH_CYCLIC,
    WISH_FCYCLIC,
};

enum wish_core_kind {
    WISH_ANY_CORES,
    WISH_FAST_CORES,
    WISH_SLOW_CORES,
};

enum wish_thread_order {
    WISH_ANY_ORDER,
    WISH_COMPACT,
    WISH_SCATTER,
    WISH_BALANCED,
};

struct wish {
    enum wish_cpu_bind cpu_bind;
    struct wish_list cpu_list;
    enum wish_level cpu_level; /* what a claim is widened to, if anything */
    enum wish_mem_bind mem_bind;
    struct wish_list mem_list;
    bool mem_prefer;
    enum wish_gpu_bind gpu_bind;
    struct wish_list gpu_list;
    int gpu_bind_count;
    bool cpu_verbose, mem_verbose, gpu_verbose; /* for the caller to act on */

    enum wish_hint hint;
    enum wish_spread spread;
    enum wish_core_kind core_kind;
    enum wish_thread_order thread_order;
    int threads_per_core; /* here and below, 0 means not given */
    int ranks_per_socket;
    enum wish_level map_level; /* the places that ranks go round */
    int ranks_per_place;
    hwloc_bitmap_t core_list; /* logical numbers, or NULL for all */

    int gpus, mics; /* on each node */
    int gpus_per_rank;
    char gpu_type[64];
    bool all_gpus_visible;
};

/* Takes an option's name without its dashes; `socket-distribution` is the second level of -m.
 * A later value of an option replaces an earlier one. Errors start with the option's name.
 * After a failure the wish is fit only for wish_release(). */
int wish_set(struct wish *wish, const char *option, const char *value, struct error *error);
void wish_release(struct wish *wish);

bool wish_wants_gpus(const struct wish *wish);

/* The set for a local rank. The list must not be empty. */
hwloc_const_bitmap_t wish_list_at(const struct wish_list *list, int rank);
