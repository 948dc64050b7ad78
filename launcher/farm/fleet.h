/* A farm's workers: starts them, and deals out the lines. */
#pragma once

#include "launcher/farm/hand.h"
#include "launcher/farm/venue.h"

struct fleet;

/* The venue must outlive the fleet. */
struct fleet_setting {
    struct ev_loop *loop; /* with a reaper */
    const struct venue *venue;
    json_t *setup;   /* the body of FARM_SETUP, but for a host's limits; it is only read */
    int most;        /* jobs at once; 0 for no limit */
    bool overcommit; /* whether so many run even on fewer cores */
    struct hand_owner owner;
    struct farm_line *(*take)(void *context); /* the next to run, or NULL for none now */
};

struct fleet *fleet_start(const struct fleet_setting *setting);
void fleet_destroy(struct fleet *fleet);

/* Fills free seats, then sends lines ahead, or calls them back for seats that are idle. */
void fleet_deal(struct fleet *fleet);

void fleet_signal(struct fleet *fleet, int number);
void fleet_dismiss(struct fleet *fleet);

struct fleet_census {
    int usable; /* workers that are up or awaited */
    int seats;
    int out; /* lines that run or wait on a worker */
    int running;
    bool is_gone;
};

struct fleet_census fleet_count(const struct fleet *fleet);
