/* Advance reservations. Each is a lease, found as a job of one rank to a core would be. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/rankmap.h"
#include "base/wire.h"
#include "pool/schedule/reason.h"

static json_t *describe(const struct lease *reservation)
{
    char *nodes = cluster_name_nodes(&reservation->nodes);
    int cores = 0;

    for (int i = 0; i < reservation->count; i++)
        if (!reservation->shares[i].node->removed)
            cores += wire_int(reservation->shares[i].entry, "cores");
    json_t *row =
        json_pack("{so sf sf so si sb}", "name", wire_from_text(reservation->id), "start_time",
                  reservation->begin, "end_time", reservation->end, "nodes", wire_from_text(nodes),
                  "cores", cores, "whole", reservation->need->demand.exclusive);
    json_object_update(row, reservation->allowed);
    free(nodes);
    return row;
}

static json_t *read_allowed(const json_t *body)
{
    static const char *const keys[] = {"users", "groups"};
    json_t *allowed = json_object();

    for (size_t i = 0; i < LENGTH(keys); i++) {
        struct strv names = {0};

        wire_to_strv(json_object_get(body, keys[i]), &names);
        json_object_set_new(allowed, keys[i], wire_from_strv(&names));
        strv_release(&names);
    }
    return allowed;
}

const json_t *scheduler_reserved_for(struct scheduler *scheduler, const char *name)
{
    const struct lease *reservation = state_reservation(scheduler, name);

    return reservation ? reservation->allowed : NULL;
}

static int read_demand(const json_t *body, struct demand *demand, struct error *error)
{
    int cores = wire_int(body, "cores"), nodes = wire_int(body, "node_count");

    *demand = (struct demand){cores, nodes, nodes, .exclusive = !cores};
    if (MIN(cores, nodes) < 0 || MAX(cores, nodes) > RANKMAP_MAX_RANKS)
        return error_set(error, "a reservation cannot have %d cores on %d nodes", cores, nodes);
    if (!(wire_real(body, "duration") > 0))
        return error_set(error, "a reservation needs a duration");

    char *hosts = wire_text(body, "hosts");
    int result = hosts ? hostrange_expand(hosts, &demand->hosts, error) : 0;

    wire_to_strv(json_object_get(body, "hosts"), &demand->hosts);
    free(hosts);
    return result;
}

/* The caller frees the result. */
static char *choose_name(const struct scheduler *scheduler, const json_t *body, struct error *error)
{
    char *name = wire_text(body, "name");

    if (name && state_reservation(scheduler, name)) {
        error_set(error, "there is a reservation '%s' already", name);
        free(name);
        return NULL;
    }
    for (int number = 1; !name || !*name || state_reservation(scheduler, name); number++) {
        free(name);
        name = xasprintf("r%d", number);
    }
    return name;
}

static struct lease *find_room(struct search *search, struct error *error)
{
    struct lease *reservation = NULL;
    struct fit fit = {0};

    if (reason_check(search, error) < 0) {
        error_set(error, "the reservation cannot be made: %s", error->text);
    } else if (fit_find(&fit, search->need, search->nodes, &search->view, FIT_PACKED)) {
        reservation = search_take(search, &fit, LEASE_RESERVED);
    } else {
        char *lacking = reason_lacking(search, &(bool){0});

        error_set(error, "the reservation cannot be made for that time: it needs %s", lacking);
        free(lacking);
    }
    fit_release(&fit);
    return reservation;
}

static struct lease *reserve(struct scheduler *scheduler, const struct demand *demand, double start,
                             double end, double now, struct error *error)
{
    struct terms terms = {need_create(demand, NULL), .partition = xstrdup("")};
    struct lease *reservation = NULL;
    struct search search;

    terms.time_limit = end - MAX(start, now);
    if (search_init(&search, scheduler, &terms, now, error) == 0) {
        search_move(&search, MAX(start, now));
        if (end > now)
            reservation = find_room(&search, error);
        else
            error_set(error, "the reservation would be over already");
    }
    search_release(&search);
    terms_release(&terms);
    return reservation;
}

json_t *scheduler_reserve(struct scheduler *scheduler, const json_t *body, double now,
                          struct error *error)
{
    double start = wire_real(body, "start_time") ? wire_real(body, "start_time") : now;
    struct lease *reservation = NULL;
    struct demand demand;
    char *name = NULL;

    if (read_demand(body, &demand, error) == 0 && (name = choose_name(scheduler, body, error)))
        reservation =
            reserve(scheduler, &demand, start, start + wire_real(body, "duration"), now, error);
    demand_release(&demand);
    if (!reservation) {
        free(name);
        return NULL;
    }
    reservation->id = name;
    reservation->allowed = read_allowed(body);
    state_begin(scheduler, reservation);
    state_changed(scheduler);

    json_t *row = describe(reservation);
    json_object_set_new(row, "grant", lease_grant(reservation));
    return row;
}

void scheduler_restore_reservation(struct scheduler *scheduler, const json_t *row)
{
    char *name = wire_text(row, "name");

    if (!name || state_reservation(scheduler, name)) {
        free(name);
        return;
    }
    struct terms terms = {
        need_create(&(struct demand){.exclusive = wire_bool(row, "whole")}, NULL)};
    struct view view = {wire_real(row, "start_time"), wire_real(row, "end_time"), .partition = ""};
    struct lease *reservation =
        state_read_grant(scheduler, LEASE_RESERVED, &terms, &view, json_object_get(row, "grant"));

    reservation->id = name;
    reservation->allowed = read_allowed(row);
    state_begin(scheduler, reservation);
    state_changed(scheduler);
    terms_release(&terms);
}

int scheduler_unreserve(struct scheduler *scheduler, const char *name, struct error *error)
{
    struct lease *reservation = state_reservation(scheduler, name);

    if (!reservation)
        return error_set(error, "there is no reservation '%s'", name);
    for (size_t i = 0; i < scheduler->leases.count; i++) {
        const struct lease *lease = scheduler->leases.items[i];

        if (strcmp(lease->reservation, name) == 0)
            return error_set(error, "job %s is running in reservation '%s'",
                             lease->id ? lease->id : "?", name);
    }
    state_end(scheduler, reservation);
    state_changed(scheduler);
    return 0;
}

json_t *scheduler_list_reservations(struct scheduler *scheduler)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < scheduler->reservations.count; i++)
        json_array_append_new(rows, describe(scheduler->reservations.items[i]));
    return rows;
}
