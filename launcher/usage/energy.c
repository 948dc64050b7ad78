#include "launcher/usage/energy.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/knob.h"
#include "base/memory.h"

#define MOST_MICROWATTS 2e9 /* that any zone is taken to draw */
#define SHORTEST_PERIOD 0.05
#define LONGEST_PERIOD 10.0

struct zone {
    char *path;
    int64_t range;
    int64_t last;
    int64_t total;
};

struct energy {
    struct ev_loop *loop;
    ev_timer timer;
    struct zone *zones;
    size_t count;
    bool spoilt; /* some energy has gone uncounted */
};

/* `core` and `uncore` lie inside a package, and `psys` covers them all. */
static bool is_wanted(const char *name, bool platform)
{
    return platform
               ? strcmp(name, "psys") == 0
               : strncmp(name, "package-", strlen("package-")) == 0 || strcmp(name, "dram") == 0;
}

static void add_zone(struct energy *energy, const char *path)
{
    struct zone zone = {xstrdup(path), knob_number(path, "max_energy_range_uj"),
                        knob_number(path, "energy_uj")};

    energy->spoilt |= zone.last < 0;
    energy->zones = xextend(energy->zones, energy->count, sizeof *energy->zones);
    energy->zones[energy->count++] = zone;
}

static void add_zones(struct energy *energy, const glob_t *all, const char *driver, bool platform)
{
    for (size_t i = 0; i < all->gl_pathc; i++) {
        const char *path = all->gl_pathv[i];
        char *name =
            strncmp(basename(path), driver, strlen(driver)) == 0 ? knob_read(path, "name") : NULL;

        if (name && is_wanted(name, platform))
            add_zone(energy, path);
        free(name);
    }
}

/* The second driver repeats the packages of the first. Both serve AMD's processors too. */
static void find_zones(struct energy *energy)
{
    char *pattern = file_system_path("/sys/class/powercap/*:*");
    glob_t all = {0};

    glob(pattern, 0, NULL, &all);
    add_zones(energy, &all, "intel-rapl:", false);
    if (energy->count == 0)
        add_zones(energy, &all, "intel-rapl-mmio:", false);
    if (energy->count == 0)
        add_zones(energy, &all, "intel-rapl:", true);
    globfree(&all);
    free(pattern);
}

/* Returns whether every counter could be read. The next reading makes up for a missed one. */
static bool read_zones(struct energy *energy)
{
    bool complete = true;

    for (size_t i = 0; i < energy->count; i++) {
        struct zone *zone = &energy->zones[i];
        int64_t now = knob_number(zone->path, "energy_uj");

        complete &= now >= 0;
        if (now < 0)
            continue;
        energy->spoilt |= now < zone->last && zone->range < zone->last;
        zone->total += now >= zone->last ? now - zone->last : zone->range - zone->last + now;
        zone->last = now;
    }
    return complete;
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    read_zones(watcher->data);
}

struct energy *energy_create(struct ev_loop *loop)
{
    struct energy *energy = xcalloc(1, sizeof *energy);
    double period = LONGEST_PERIOD;

    energy->loop = loop;
    if (getenv(ENERGY_VARIABLE))
        add_zone(energy, getenv(ENERGY_VARIABLE));
    else
        find_zones(energy);
    for (size_t i = 0; i < energy->count; i++)
        if (energy->zones[i].range > 0)
            period = MIN(period, (double)energy->zones[i].range / MOST_MICROWATTS);
    period = MAX(period, SHORTEST_PERIOD);
    ev_timer_init(&energy->timer, on_timer, period, period);
    energy->timer.data = energy;
    if (energy_is_counted(energy))
        ev_timer_start(loop, &energy->timer);
    return energy;
}

void energy_destroy(struct energy *energy)
{
    if (!energy)
        return;
    ev_timer_stop(energy->loop, &energy->timer);
    for (size_t i = 0; i < energy->count; i++)
        free(energy->zones[i].path);
    free(energy->zones);
    free(energy);
}

double energy_joules(struct energy *energy)
{
    double microjoules = 0;

    if (!read_zones(energy) || energy->spoilt)
        return -1;
    for (size_t i = 0; i < energy->count; i++)
        microjoules += (double)energy->zones[i].total;
    return microjoules > 0 ? microjoules / 1e6 : -1;
}

bool energy_is_counted(const struct energy *energy)
{
    return energy->count > 0 && !energy->spoilt;
}

/* An empty file reads as unknown. */
void energy_publish(struct energy *energy, const char *folder)
{
    char *path = xasprintf("%s/energy_uj", folder);
    char *fresh = xasprintf("%s.new", path);
    double joules = energy_joules(energy);
    FILE *file = fopen(fresh, "we");

    if (file && !energy->spoilt && (joules >= 0 || energy->zones->total == 0))
        fprintf(file, "%.0f\n", MAX(joules, 0) * 1e6);
    if (file && fclose(file) == 0)
        rename(fresh, path);
    free(fresh);
    free(path);
}
