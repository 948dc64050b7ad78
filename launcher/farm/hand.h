/* A farm's end of the link to one worker, with the lines that are out there. */
#pragma once

#include <ev.h>
#include <stdbool.h>

#include "base/frame.h"
#include "launcher/farm/line.h"

struct hand;

/* Frames are lent, and lines handed over. No callback may destroy the hand. */
struct hand_owner {
    void *context;
    void (*changed)(void *context);
    void (*say)(void *context, const char *text);
    void (*returned)(void *context, struct farm_line *line); /* it has not started */
    /* With a FARM_ENDED, which is made up for the lines of a worker that is lost. */
    void (*ended)(void *context, struct hand *hand, struct farm_line *line, struct frame *report);
    void (*fetched)(void *context, struct frame *piece);
    void (*evicted)(void *context, const char *name);
    void (*used)(void *context, const json_t *usage);
};

/* What a hand can do now. */
struct hand_state {
    bool is_awaited;
    bool is_up;
    bool is_gone; /* with every process that led to it */
    bool is_cramped;
    int offered;
    int seats;    /* 0 until it has been given some */
    int out;      /* lines that run or wait there */
    int recalled; /* of those */
    int ahead;    /* how many should wait, so that no seat waits for the link */
};

/* Takes the reference to the body of its FARM_SETUP. It is awaited until one of the next two. */
struct hand *hand_create(struct ev_loop *loop, const char *name, json_t *setup,
                         struct hand_owner owner);
void hand_dial(struct hand *hand, const json_t *reach, const json_t *target);
void hand_lose(struct hand *hand, const char *why);
void hand_destroy(struct hand *hand);

const char *hand_name(const struct hand *hand);
const struct hand_state *hand_state(const struct hand *hand);

/* These are for a hand that is up. */
void hand_seat(struct hand *hand, int count);
void hand_give(struct hand *hand, struct farm_line *line); /* takes the line */
void hand_recall(struct hand *hand, int count);
void hand_fetch(struct hand *hand, int number);
void hand_signal(struct hand *hand, int number);

/* Lets the worker go, or gives up calling it. */
void hand_dismiss(struct hand *hand);
