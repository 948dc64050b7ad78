/* Random jobs through the scheduler, against books that the test keeps from the grants alone. */
#include <math.h>

#include "tests/unit/made_pool.h"
#include "topo/indexes.h"

enum {
    NODES = 5,
    CORES = 8,
    CAP = 5,
    WINDOWS = 8,
    MEMORY_GIB = 16,
    JOBS = 120,
    USERS = 3,
    USER_CORES = 14,
};

struct job {
    struct demand demand;
    struct order order;
    struct ticket *ticket;
    struct lease *lease;
    json_t *grant;
    double end, promised;
};

struct books {
    unsigned cores, gpus;
    int64_t memory, registered;
    int windows, capped;
};

struct trial {
    struct scheduler *scheduler;
    struct job jobs[JOBS];
    int submitted, ended;
    bool limits; /* whether every job has one */
    bool shared; /* by several users, whose use reorders the queue */
    double now;
    json_t *reservation;
};

static int node_of(const json_t *entry)
{
    return wire_name(entry, "node")[1] - '0';
}

static unsigned cores_of(const json_t *entry)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    assert_int_equal(indexes_parse(wire_name(entry, "cpus"), cpus, &(struct error){0}), 0);
    unsigned cores = (unsigned)hwloc_bitmap_to_ulong(cpus);
    hwloc_bitmap_free(cpus);
    return cores;
}

static void enter(struct books *books, const struct job *job, const json_t *entry)
{
    const struct demand *demand = &job->demand;
    json_t *devices = json_object_get(entry, "devices");
    int ranks = wire_int(entry, "ranks"), cores = __builtin_popcount(cores_of(entry));

    assert_int_equal(cores, demand->exclusive ? CORES : ranks * demand->cores);
    assert_false(books->cores & cores_of(entry));
    books->cores |= cores_of(entry);
    assert_true(demand->exclusive || (int)json_array_size(devices) == demand->gpus);
    for (size_t i = 0; i < json_array_size(devices); i++) {
        unsigned gpu = 1U << (json_string_value(json_array_get(devices, i))[4] - '0');

        assert_false(books->gpus & gpu);
        books->gpus |= gpu;
    }
    assert_true((books->memory += wire_int64(entry, "memory")) <= MEMORY_GIB * SIZE_GIB);
    assert_true((books->registered += ranks * demand->registered_memory) <= 4 * SIZE_GIB);
    assert_true((books->windows += ranks * demand->windows) <= WINDOWS);
    assert_true((books->capped += job->order.partition ? cores : 0) <= CAP);
}

static void audit(const struct trial *trial)
{
    struct books books[NODES] = {0};
    int held[USERS] = {0};

    for (const struct job *job = trial->jobs; job < trial->jobs + trial->submitted; job++)
        for (size_t i = 0; i < json_array_size(job->grant); i++) {
            json_t *entry = json_array_get(job->grant, i);

            enter(&books[node_of(entry)], job, entry);
            if (job->order.user)
                assert_true((held[*job->order.user - 'a'] += wire_int(entry, "cores")) <=
                            USER_CORES);
        }
}

static void check_start(const struct trial *trial, const struct job *job)
{
    json_t *reserved = json_object_get(trial->reservation, "grant");
    double from = wire_real(trial->reservation, "start_time");
    double until = wire_real(trial->reservation, "end_time");
    double limit = lease_time_limit(job->lease) ? lease_time_limit(job->lease) : INFINITY;
    unsigned cores[NODES] = {0};
    int ranks = 0, nodes = (int)json_array_size(job->grant);

    for (size_t i = 0; i < json_array_size(reserved); i++)
        cores[node_of(json_array_get(reserved, i))] = cores_of(json_array_get(reserved, i));
    for (int i = 0; i < nodes; i++) {
        json_t *entry = json_array_get(job->grant, (size_t)i);

        assert_true(wire_int(entry, "ranks") > 0);
        ranks += wire_int(entry, "ranks");
        if (job->order.reservation)
            assert_false(cores_of(entry) & ~cores[node_of(entry)]);
        else if (trial->now < until && trial->now + limit > from)
            assert_false(cores_of(entry) & cores[node_of(entry)]);
    }
    assert_true(!job->order.reservation || (trial->now >= from && trial->now + limit <= until));
    assert_true(!job->demand.ranks || ranks == job->demand.ranks);
    assert_true(nodes >= job->demand.least_nodes);
    assert_true(!job->demand.most_nodes || nodes <= job->demand.most_nodes);
    assert_true(!job->promised || trial->now <= job->promised);
}

static int sometimes(int one_in, int most)
{
    return random_below(one_in) ? 0 : 1 + random_below(most);
}

static void submit(struct trial *trial)
{
    struct job *job = &trial->jobs[trial->submitted++];
    struct demand *demand = &job->demand;

    do {
        *demand = (struct demand){.cores = 1 + sometimes(4, 3)};
        demand->ranks = sometimes(2, 20);
        demand->least_nodes = sometimes(4, 3);
        demand->most_nodes = demand->least_nodes ? demand->least_nodes + sometimes(4, 2) : 0;
        demand->ranks_per_node = sometimes(6, 4);
        demand->memory = sometimes(4, MEMORY_GIB) * SIZE_GIB;
        demand->memory_per_core = sometimes(6, 3) * SIZE_GIB;
        demand->gpus = sometimes(6, 2);
        demand->windows = sometimes(6, 4);
        demand->registered_memory = sometimes(8, 2) * SIZE_GIB;
        demand->exclusive = sometimes(15, 1);
        demand->least_loaded = sometimes(8, 1);
        job->order = (struct order){demand, .sequence = trial->submitted, .owner = job};
        job->order.user =
            trial->shared ? (const char *[]){"a", "b", "c"}[random_below(USERS)] : NULL;
        job->order.partition = sometimes(3, 1) ? "capped" : NULL;
        job->order.reservation = sometimes(10, 1) ? "r1" : NULL;
        job->order.time_limit = trial->limits || random_below(2) ? 1 + random_below(60) : 0;
    } while (scheduler_check(trial->scheduler, &job->order, &(struct error){0}) < 0);
    job->ticket = scheduler_submit(trial->scheduler, &job->order, 1);
}

static void end_jobs(struct trial *trial)
{
    for (struct job *job = trial->jobs; job < trial->jobs + trial->submitted; job++) {
        bool over = job->lease ? job->end <= trial->now
                               : job->ticket && scheduler_check(trial->scheduler, &job->order,
                                                                &(struct error){0}) < 0;
        if (!over)
            continue;
        assert_true(job->lease || job->order.reservation);
        scheduler_withdraw(trial->scheduler, job->ticket);
        if (job->lease)
            scheduler_charge(trial->scheduler, job->lease, trial->now);
        scheduler_release(trial->scheduler, job->lease);
        json_decref(job->grant);
        *job = (struct job){0};
        trial->ended++;
    }
}

static void start_jobs(struct trial *trial)
{
    struct queue started = {0};

    scheduler_decide(trial->scheduler, trial->now, &started);
    for (struct lease *lease; (lease = queue_pop(&started));) {
        struct job *job = lease_owner(lease);
        int limit = (int)lease_time_limit(lease);

        job->lease = lease;
        job->grant = lease_grant(lease);
        job->end =
            trial->now + (sometimes(3, 1) && limit ? limit : 1 + random_below(limit ? limit : 60));
        check_start(trial, job);
    }
    queue_release(&started);
}

/* Once a job is the first that waits, it must start by the time that it is then given. */
static void promise(struct trial *trial)
{
    for (struct job *job = trial->jobs; job < trial->jobs + trial->submitted; job++) {
        if (!job->ticket || job->lease)
            continue;
        if (!job->promised && trial->limits && !trial->shared)
            job->promised = scheduler_expected_start(trial->scheduler, job->ticket, trial->now);
        free(scheduler_explain(trial->scheduler, job->ticket, trial->now).text);
        return;
    }
}

static void run_trial(bool limits, bool shared)
{
    struct trial *trial = xcalloc(1, sizeof *trial);
    json_t *body = json_pack("{si si si}", "start_time", 50 + random_below(100), "duration", 100,
                             "cores", sometimes(2, 12));

    *trial = (struct trial){scheduler_create(), .limits = limits, .shared = shared};
    add_nodes(trial->scheduler, 0, 1, make_node("pack:2 core:4 pu:1", 2, MEMORY_GIB * SIZE_GIB));
    add_nodes(trial->scheduler, 2, 4, make_node("pack:2 core:4 pu:1", 0, MEMORY_GIB * SIZE_GIB));
    configure(trial->scheduler, "[partition capped]\nMaxCPUsPerNode=5\n[users]\nMaxCores=14\n"
                                "[switch a]\nNodes=n0,n2\n[switch b]\nNodes=n1,n3");
    trial->reservation = scheduler_reserve(trial->scheduler, body, 1, &(struct error){0});
    for (int second = 1; trial->ended < JOBS; second++) {
        assert_true(second < JOBS * 70);
        trial->now = second;
        end_jobs(trial);
        if (trial->submitted < JOBS && random_below(3) == 0)
            submit(trial);
        start_jobs(trial);
        audit(trial);
        if (second % 5 == 0)
            promise(trial);
    }
    scheduler_destroy(trial->scheduler);
    json_decref(trial->reservation);
    json_decref(body);
    free(trial);
}

static void the_books_balance_and_promises_hold(void **state)
{
    for (int i = 0; i < 60; i++)
        run_trial(i % 2, i >= 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_books_balance_and_promises_hold)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
