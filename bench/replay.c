/* Replays a generated workload through the real scheduler, with and without backfill.
 *
 *   bench/replay [NODES]
 *
 * Two hours of work wait at first, and more arrives for six hours, a little faster than the nodes
 * can run it. The scheduler hears of arrivals and ends every 30 s. Utilisation is taken after the
 * first two hours.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "alloc/hardware.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/size.h"
#include "pool/schedule/scheduler.h"

enum {
    CORES = 32,
    SWITCH_NODES = 40,
    TICK = 30,
    WARM_TICKS = 2 * 3600 / TICK,
    TICKS = 6 * 3600 / TICK,
};

#define OFFERED_LOAD 1.1

struct job {
    struct ticket *ticket;
    struct lease *lease;
    int cores;
    int ticks; /* for which it really runs */
};

struct replay {
    struct scheduler *scheduler;
    int nodes;
    unsigned short seed[3];
    struct queue jobs;
    struct queue ending[TICKS];
    double offered, used; /* in core-ticks */
    long busy_cores, starts;
    double seconds, longest; /* of CPU time in the scheduler: in all, and in one pass */
};

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* Evenly spread on a logarithmic scale. */
static int draw(struct replay *replay, int least, int most)
{
    return (int)(least * pow((most + 1.0) / least, erand48(replay->seed)));
}

static int add_nodes(struct replay *replay, struct error *error)
{
    struct hardware *hardware = hardware_load("pack:2 numa:1 core:16 pu:1", error);

    if (!hardware)
        return -1;
    json_t *body = json_pack("{so ss sI}", "hardware", hardware_to_json(hardware, error), "kind",
                             "made", "memory_bytes", (json_int_t)128 * SIZE_GIB);
    struct config *config = xcalloc(1, sizeof *config);
    struct config_sections *switches = &config->switches;
    int result = 0;

    switches->count = howmany((size_t)replay->nodes, SWITCH_NODES);
    switches->items = xcalloc(switches->count, sizeof *switches->items);
    for (int i = 0; result == 0 && i < replay->nodes; i++) {
        struct strv *names = &switches->items[i / SWITCH_NODES].nodes;

        strv_addf(names, "n%d", i);
        result = scheduler_node_up(replay->scheduler, names->items[names->count - 1], body, error);
    }
    scheduler_configure(replay->scheduler, config);
    json_decref(body);
    hardware_destroy(hardware);
    return result;
}

/* Half are serial, a third take part of a node, and one in 100 takes up to half of the pool.
 * They run from 2 minutes to 2 hours, and ask for up to three times that. */
static void submit(struct replay *replay)
{
    struct job *job = xcalloc(1, sizeof *job);
    struct demand demand = {.ranks = 1, .memory_per_core = draw(replay, 1, 4) * SIZE_GIB};
    double dice = erand48(replay->seed);

    if (dice > 0.99)
        demand.ranks = CORES * draw(replay, replay->nodes / 100, replay->nodes / 2);
    else if (dice > 0.83)
        demand.ranks = CORES * draw(replay, 1, replay->nodes / 100);
    else if (dice > 0.5)
        demand.ranks = draw(replay, 2, CORES);
    demand.exclusive = demand.ranks >= CORES;
    job->cores = demand.ranks;
    job->ticks = draw(replay, 120 / TICK, 7200 / TICK);

    double limit = job->ticks * TICK * (1 + 2 * erand48(replay->seed));
    struct order order = {&demand, .time_limit = ceil(limit / 300) * 300,
                          .sequence = (int64_t)replay->jobs.count, .owner = job};

    job->ticket = scheduler_submit(replay->scheduler, &order, 1);
    queue_push(&replay->jobs, job);
    replay->offered += (double)job->cores * job->ticks;
}

static void decide(struct replay *replay, int tick)
{
    struct queue started = {0};

    for (double next = 0; next < INFINITY;) {
        double before = cpu_seconds();

        next = scheduler_decide(replay->scheduler, tick * TICK, &started);
        replay->longest = fmax(replay->longest, cpu_seconds() - before);
    }
    for (struct lease *lease; (lease = queue_pop(&started)); replay->starts++) {
        struct job *job = lease_owner(lease);

        job->lease = lease;
        scheduler_withdraw(replay->scheduler, job->ticket);
        replay->busy_cores += job->cores;
        if (tick + job->ticks < TICKS)
            queue_push(&replay->ending[tick + job->ticks], job);
    }
    queue_release(&started);
}

static void play(struct replay *replay)
{
    double began = cpu_seconds(), cores = (double)replay->nodes * CORES;

    for (int tick = 0; tick < TICKS; tick++) {
        for (struct job *job; (job = queue_pop(&replay->ending[tick]));) {
            scheduler_release(replay->scheduler, job->lease);
            replay->busy_cores -= job->cores;
        }
        queue_release(&replay->ending[tick]);
        while (replay->offered < OFFERED_LOAD * cores * (tick + WARM_TICKS))
            submit(replay);
        decide(replay, tick);
        if (tick >= WARM_TICKS)
            replay->used += (double)replay->busy_cores;
    }
    replay->seconds = cpu_seconds() - began;
}

static int report(int nodes, bool backfill, struct error *error)
{
    struct replay replay = {scheduler_create(), nodes, {1, 2, 3}};
    int result = add_nodes(&replay, error);

    scheduler_set_backfill(replay.scheduler, backfill);
    if (result == 0) {
        play(&replay);
        printf("| %s | %d | %zu | %ld | %.0f | %.0f ms | %.1f%% |\n", backfill ? "on" : "off",
               nodes, replay.jobs.count, replay.starts, (double)replay.starts / replay.seconds,
               replay.longest * 1000, 100 * replay.used / nodes / CORES / (TICKS - WARM_TICKS));
    }
    scheduler_destroy(replay.scheduler);
    while (replay.jobs.count)
        free(queue_pop(&replay.jobs));
    queue_release(&replay.jobs);
    return result;
}

int main(int argc, char **argv)
{
    struct error error;
    int nodes = 10000;

    if (argc < 2 || quantity_parse_int(argv[1], 100, 1000000, &nodes, &error) == 0) {
        puts("| Backfill | Nodes | Jobs submitted | Jobs started | Decisions a second | Longest "
             "pass "
             "| Utilisation |\n|---|--:|--:|--:|--:|--:|--:|");
        if (report(nodes, true, &error) == 0 && report(nodes, false, &error) == 0)
            return 0;
    }
    fprintf(stderr, "replay: %s\n", error.text);
    return 1;
}
