#include "rdma/windows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/wire.h"
#include "rdma/claims.h"
#include "rdma/rails.h"

enum {
    MOST_JOBS_NAMED = 8
};

/* One adapter, while windows are chosen on it. */
struct stock {
    struct adapter *adapter;
    int64_t needed;
    int own;                   /* held by this launch's earlier worlds */
    struct claims_usage usage; /* counts the others, and marks what anybody holds */
    int next;
    json_t *claim;
};

struct choice {
    const struct windows_setting *at;
    struct rails rails;
    struct stock *stocks; /* one for each rail */
    int rails_per_rank;
};

static struct stock *stock_of(const struct choice *choice, int local_rank, int rail)
{
    const struct windows_setting *at = choice->at;

    if (at->network->single)
        rail = rails_nearest(&choice->rails, at->adapters, at->ranks[local_rank].nearest);
    return &choice->stocks[rail];
}

static void take_stock(struct choice *choice)
{
    const struct windows_setting *at = choice->at;

    choice->rails_per_rank = at->network->single ? 1 : choice->rails.count;
    choice->stocks = xcalloc((size_t)choice->rails.count, sizeof *choice->stocks);
    for (int i = 0; i < choice->rails.count; i++) {
        struct adapter *adapter = choice->rails.items[i];
        struct claims_usage own = {xcalloc((size_t)adapter->windows, sizeof(bool)),
                                   adapter->windows};

        for (int number = 0; at->granted && number < own.size; number++)
            own.taken[number] = true;
        for (size_t k = 0; k < json_array_size(at->granted); k++)
            if (wire_int_at(at->granted, k) < own.size)
                own.taken[wire_int_at(at->granted, k)] = false;
        claims_count(at->own, adapter->name, &own);
        choice->stocks[i] = (struct stock){adapter, 0, own.count, {own.taken, own.size}};
        claims_count_entries(at->others, adapter->name, &choice->stocks[i].usage);
    }
    for (int rank = 0; rank < at->rank_count; rank++)
        for (int rail = 0; rail < choice->rails_per_rank; rail++)
            stock_of(choice, rank, rail)->needed += network_windows_per_adapter(at->network);
}

static bool is_impossible(const struct stock *stock, int per_rank, struct error *why)
{
    const struct adapter *adapter = stock->adapter;

    if (stock->needed == 0 || stock->needed + stock->own <= adapter->windows)
        return false;
    error_set(why,
              "the job needs %" PRId64 " windows on %s (%d for each rank), which has %d in all; "
              "see " ADAPTERS_WINDOWS_VARIABLE " in 'man muster-net'",
              stock->needed + stock->own, adapter->name, per_rank, adapter->windows);
    return true;
}

/* The caller frees the result. */
static char *name_jobs(const struct strv *jobs)
{
    struct buffer text = {0};

    buffer_printf(&text, jobs->count > 1 ? "jobs" : "job");
    for (size_t i = 0; i < MIN(jobs->count, MOST_JOBS_NAMED); i++)
        buffer_printf(&text, "%s %s", i ? "," : "", jobs->items[i]);
    if (jobs->count > MOST_JOBS_NAMED)
        buffer_printf(&text, " and %zu more", jobs->count - MOST_JOBS_NAMED);
    return buffer_take(&text);
}

static bool is_busy(const struct stock *stock, bool wants_dedicated, struct error *why)
{
    const struct claims_usage *usage = &stock->usage;
    const char *name = stock->adapter->name;
    bool excluded = usage->count > 0 && (usage->dedicated || wants_dedicated);
    int available = 0;

    for (int i = 0; i < usage->size; i++)
        available += !usage->taken[i];
    if (stock->needed == 0 || (!excluded && stock->needed <= available))
        return false;
    char *jobs = name_jobs(&usage->jobs);
    if (usage->dedicated)
        error_set(why, "%s is busy: it is dedicated to %s", name, jobs);
    else if (excluded)
        error_set(why, "%s is busy: it cannot be dedicated while in use by %s", name, jobs);
    else
        error_set(why,
                  "%s is busy: the job needs %" PRId64 " of its %d windows, and %d are held by %s",
                  name, stock->needed, usage->size, usage->count, jobs);
    free(jobs);
    return true;
}

static enum windows_outcome judge(const struct choice *choice, struct error *why)
{
    const struct network *network = choice->at->network;

    for (int i = 0; i < choice->rails.count; i++)
        if (is_impossible(&choice->stocks[i], network_windows_per_adapter(network), why))
            return WINDOWS_IMPOSSIBLE;
    for (int i = 0; choice->at->granted && i < choice->rails.count; i++) {
        size_t granted = json_array_size(choice->at->granted);

        if (choice->stocks[i].needed + choice->stocks[i].own > (int64_t)granted) {
            error_set(why, "the job needs more than the %zu windows that it was granted", granted);
            return WINDOWS_IMPOSSIBLE;
        }
    }
    for (int i = 0; i < choice->rails.count; i++)
        if (is_busy(&choice->stocks[i], network->dedicated, why))
            return WINDOWS_BUSY;
    return WINDOWS_TAKEN;
}

static struct windows *take(const struct choice *choice)
{
    const struct windows_setting *at = choice->at;
    int per_adapter = network_windows_per_adapter(at->network);
    struct windows *windows = xmalloc(sizeof *windows);

    *windows = (struct windows){at->network, choice->rails.mode, at->rank_count,
                                choice->rails_per_rank * per_adapter, .claims = json_array()};
    windows->items =
        xcalloc((size_t)at->rank_count * (size_t)windows->per_rank, sizeof *windows->items);
    for (int i = 0; i < at->rank_count * windows->per_rank; i++) {
        int local_rank = i / windows->per_rank;
        struct stock *stock = stock_of(choice, local_rank, i % windows->per_rank / per_adapter);

        while (stock->usage.taken[stock->next])
            stock->next++;
        windows->items[i] =
            (struct window){stock->adapter, at->ranks[local_rank].number, stock->next++};
        if (!stock->claim)
            stock->claim =
                claims_add(windows->claims, stock->adapter->name, network_mode_name(windows->mode),
                           at->key, at->network->dedicated);
        claims_add_window(stock->claim, windows->items[i].number, windows->items[i].rank);
    }
    return windows;
}

enum windows_outcome windows_choose(const struct windows_setting *setting, struct windows **taken,
                                    struct error *why)
{
    struct choice choice = {setting};

    *taken = NULL;
    if (rails_find(&choice.rails, setting->network, setting->adapters, why) < 0)
        return WINDOWS_IMPOSSIBLE;
    take_stock(&choice);
    enum windows_outcome outcome = judge(&choice, why);
    if (outcome == WINDOWS_TAKEN)
        *taken = take(&choice);
    for (int i = 0; i < choice.rails.count; i++) {
        free(choice.stocks[i].usage.taken);
        strv_release(&choice.stocks[i].usage.jobs);
    }
    free(choice.stocks);
    free(choice.rails.items);
    return outcome;
}

void windows_destroy(struct windows *windows)
{
    if (!windows)
        return;
    json_decref(windows->claims);
    free(windows->items);
    free(windows);
}
