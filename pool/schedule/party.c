#include "pool/schedule/party.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"

#define DEFAULT_HALF_LIFE (7 * 86400.0)

/* A running job counts for so many seconds more than it has run, so that a start has weight at
 * once. */
#define ADVANCE_SECONDS 60.0

const char *const party_kind_names[] = {"user", "account"};

static void find_rules(const struct parties *parties, struct party *party)
{
    static const struct config_section none;
    const struct config_section *rules = party->kind == PARTY_USER
                                             ? config_user(parties->config, party->name)
                                             : config_find(&parties->config->accounts, party->name);

    party->rules = rules ? rules : &none;
}

void parties_configure(struct parties *parties, const struct config *config)
{
    parties->config = config;
    for (int kind = 0; kind < PARTY_KINDS; kind++)
        for (size_t i = 0; i < parties->all[kind].count; i++)
            find_rules(parties, parties->all[kind].items[i]);
}

void parties_release(struct parties *parties)
{
    for (int kind = 0; kind < PARTY_KINDS; kind++) {
        for (size_t i = 0; i < parties->all[kind].count; i++) {
            struct party *party = parties->all[kind].items[i];

            free(party->name);
            free(party);
        }
        list_release(&parties->all[kind]);
    }
    list_release(&parties->unsaved);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct party *)a)->name, ((const struct party *)b)->name);
}

struct party *parties_enter(struct parties *parties, enum party_kind kind, const char *name)
{
    if (!name || !*name)
        return NULL;
    struct party *party =
        list_find(&parties->all[kind], &(struct party){.name = (char *)name}, compare_names);

    if (!party) {
        party = xmalloc(sizeof *party);
        *party = (struct party){kind, xstrdup(name)};
        find_rules(parties, party);
        list_insert(&parties->all[kind], party, compare_names);
    }
    return party;
}

void party_hold(struct party *party, const int64_t size[CONFIG_LIMITS], double begin, int change)
{
    for (int i = 0; i < CONFIG_LIMITS; i++)
        party->held[i] += change * size[i];
    party->begins += (double)(change * size[CONFIG_CORES]) * begin;
    if (!party->held[CONFIG_JOBS])
        party->begins = 0; /* and with it what rounding has left */
}

static double usage_at(const struct parties *parties, const struct party *party, double now)
{
    double half_life = parties->config->half_life ? parties->config->half_life : DEFAULT_HALF_LIFE;

    return party->usage * exp2(-fmax(now - party->dated, 0) / half_life);
}

void parties_charge(struct parties *parties, struct party *party, double core_seconds, double now)
{
    party->usage = usage_at(parties, party, now) + core_seconds;
    party->dated = fmax(party->dated, now);
    if (!party->is_unsaved)
        list_add(&parties->unsaved, party);
    party->is_unsaved = true;
}

double parties_weigh(const struct parties *parties, const struct party *party, double now)
{
    const struct config_section *rules = party->rules;
    double running = (double)party->held[CONFIG_CORES] * (now + ADVANCE_SECONDS) - party->begins;

    for (int i = CONFIG_JOBS; i <= CONFIG_CORES; i++)
        if (rules->limits[i] && party->held[i] >= rules->limits[i])
            return INFINITY;
    return (usage_at(parties, party, now) + fmax(running, 0)) / fmax(rules->shares, 1);
}

json_t *parties_take_usage(struct parties *parties)
{
    json_t *rows = parties->unsaved.count ? json_array() : NULL;

    for (size_t i = 0; i < parties->unsaved.count; i++) {
        struct party *party = parties->unsaved.items[i];

        party->is_unsaved = false;
        json_array_append_new(rows, json_pack("{ss ss sf sf}", "kind",
                                              party_kind_names[party->kind], "name", party->name,
                                              "core_seconds", party->usage, "time", party->dated));
    }
    list_release(&parties->unsaved);
    return rows;
}

void parties_restore_usage(struct parties *parties, const json_t *row)
{
    bool is_user = strcmp(wire_name(row, "kind"), party_kind_names[PARTY_USER]) == 0;
    struct party *party =
        parties_enter(parties, is_user ? PARTY_USER : PARTY_ACCOUNT, wire_name(row, "name"));

    if (party) {
        party->usage = wire_real(row, "core_seconds");
        party->dated = wire_real(row, "time");
    }
}
