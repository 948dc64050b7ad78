#include "launcher/farm/fleet.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/tree/roll.h"

struct fleet {
    struct fleet_setting setting;
    struct hand **hands; /* as the venue's targets */
    int count;
    struct roll *roll;
};

static struct hand *hand_of(const struct fleet *fleet, const json_t *target)
{
    return fleet->hands[wire_int(target, "node")];
}

static void on_present(void *context, const json_t *targets)
{
    const struct fleet *fleet = context;

    for (size_t i = 0; i < json_array_size(targets); i++)
        hand_dial(hand_of(fleet, json_array_get(targets, i)), fleet->setting.venue->reach,
                  json_array_get(targets, i));
}

static void on_absent(void *fleet, const json_t *target, const char *why)
{
    hand_lose(hand_of(fleet, target), why);
}

static void on_command_ended(void *context)
{
    const struct hand_owner *owner = &((struct fleet *)context)->setting.owner;

    owner->changed(owner->context);
}

static struct hand *make_hand(const struct fleet_setting *setting, const json_t *target)
{
    json_t *setup = json_copy(setting->setup);

    json_object_set_new(setup, "slots", json_integer(wire_int(target, "slots")));
    json_object_set_new(setup, "capacity", json_integer(wire_int(target, "capacity")));
    if (wire_bool(target, "here"))
        json_object_del(setup, "timeout");
    else if (setting->venue->hold || wire_int(setting->venue->reach, "site") != SITE_NONE)
        json_object_set_new(setup, "by_site", json_true());
    return hand_create(setting->loop, wire_name(target, "name"), setup, setting->owner);
}

static void start_here(const struct fleet *fleet, const json_t *target)
{
    json_t *reach = json_copy(fleet->setting.venue->reach);

    json_object_del(reach, "rsh");
    json_object_set_new(reach, "no_shell", json_true());
    hand_dial(hand_of(fleet, target), reach, target);
    json_decref(reach);
}

/* Each takes descriptors. A worker on this machine has started, with the caller's own limit. */
static void call(struct fleet *fleet, const json_t *targets)
{
    const json_t *reach = fleet->setting.venue->reach;
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (wire_int(reach, "site") == SITE_NONE)
        on_present(fleet, targets);
    else
        fleet->roll =
            roll_start(fleet->setting.loop, reach, targets,
                       (struct roll_owner){fleet, on_present, on_absent, on_command_ended});
}

struct fleet *fleet_start(const struct fleet_setting *setting)
{
    const json_t *targets = setting->venue->targets;
    struct fleet *fleet = xmalloc(sizeof *fleet);
    json_t *remote = json_array();

    *fleet = (struct fleet){*setting, xcalloc(json_array_size(targets), sizeof(struct hand *)),
                            (int)json_array_size(targets)};
    for (int i = 0; i < fleet->count; i++) {
        json_t *target = json_array_get(targets, (size_t)i);

        fleet->hands[i] = make_hand(setting, target);
        if (wire_bool(target, "here"))
            start_here(fleet, target);
        else
            json_array_append(remote, target);
    }
    if (json_array_size(remote) > 0)
        call(fleet, remote);
    json_decref(remote);
    return fleet;
}

void fleet_destroy(struct fleet *fleet)
{
    if (!fleet)
        return;
    for (int i = 0; i < fleet->count; i++)
        hand_destroy(fleet->hands[i]);
    roll_destroy(fleet->roll);
    free(fleet->hands);
    free(fleet);
}

struct fleet_census fleet_count(const struct fleet *fleet)
{
    struct fleet_census census = {.is_gone = !(fleet->roll && roll_runs(fleet->roll, 0))};

    for (int i = 0; i < fleet->count; i++) {
        const struct hand_state *state = hand_state(fleet->hands[i]);

        census.usable += state->is_up || state->is_awaited;
        census.seats += state->is_up ? state->seats : 0;
        census.out += state->out;
        census.running += MIN(state->out, state->seats);
        census.is_gone &= state->is_gone;
    }
    return census;
}

/* A node that is too small for a job serves only when there is no other. */
static void give_seats(const struct fleet *fleet)
{
    int most = fleet->setting.most;
    int left = most ? most - fleet_count(fleet).seats : INT_MAX;
    bool may_have_room = false;

    for (int i = 0; i < fleet->count; i++) {
        const struct hand_state *state = hand_state(fleet->hands[i]);

        may_have_room |= state->is_awaited || (state->is_up && !state->is_cramped);
    }
    for (int i = 0; i < fleet->count && left > 0; i++) {
        const struct hand_state *state = hand_state(fleet->hands[i]);
        int share = fleet->setting.overcommit ? howmany(most, fleet->count) : 0;

        if (!state->is_up || state->seats > 0 || (state->is_cramped && may_have_room))
            continue;
        hand_seat(fleet->hands[i], MIN(left, MAX(state->offered, share)));
        left -= state->seats;
    }
}

static bool is_seated(const struct hand_state *state)
{
    return state->is_up && state->seats > 0;
}

/* Returns false when the lines have run out. */
static bool supply(const struct fleet *fleet, bool ahead)
{
    for (int i = 0; i < fleet->count; i++) {
        const struct hand_state *state = hand_state(fleet->hands[i]);
        int extra = ahead ? state->ahead : 0;

        /* Topping up in batches saves the worker wake-ups. */
        if (!is_seated(state) || state->out > state->seats + extra / 2)
            continue;
        while (state->out < state->seats + extra) {
            struct farm_line *line = fleet->setting.take(fleet->setting.owner.context);

            if (!line)
                return false;
            hand_give(fleet->hands[i], line);
        }
    }
    return true;
}

static void recall(const struct fleet *fleet)
{
    int idle = 0;

    for (int i = 0; i < fleet->count; i++) {
        const struct hand_state *state = hand_state(fleet->hands[i]);

        if (is_seated(state))
            idle += MAX(state->seats - state->out, 0) - state->recalled;
    }
    for (int i = 0; i < fleet->count && idle > 0; i++) {
        const struct hand_state *state = hand_state(fleet->hands[i]);
        int waiting = state->out - state->seats;

        if (!is_seated(state) || waiting <= 0 || state->recalled)
            continue;
        hand_recall(fleet->hands[i], MIN(waiting, MAX(idle, waiting / 2)));
        idle -= state->recalled;
    }
}

void fleet_deal(struct fleet *fleet)
{
    give_seats(fleet);
    if (supply(fleet, false))
        supply(fleet, true);
    else
        recall(fleet);
}

void fleet_signal(struct fleet *fleet, int number)
{
    for (int i = 0; i < fleet->count; i++)
        if (hand_state(fleet->hands[i])->is_up)
            hand_signal(fleet->hands[i], number);
}

void fleet_dismiss(struct fleet *fleet)
{
    if (fleet->roll)
        roll_dismiss(fleet->roll);
    for (int i = 0; i < fleet->count; i++)
        hand_dismiss(fleet->hands[i]);
}
