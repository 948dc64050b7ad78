/* The ranks of one world on this node: starts them, watches them, and reports how they end. */
#pragma once

#include <sys/resource.h>

#include "launcher/agent/feed.h"
#include "launcher/agent/outlets.h"
#include "launcher/agent/plan.h"
#include "launcher/agent/tenancy.h"
#include "launcher/agent/wireup.h"

struct crew;

/* Everything here must outlive the crew. */
struct crew_setting {
    const struct node *node;
    struct wireup *wireup;
    struct outlets *outlets;
    struct tenancy *tenancy;
    struct rlimit open_files;         /* what ranks get */
    int pmi_fd;                       /* a low descriptor that no rank would otherwise inherit */
    void (*quietened)(void *context); /* crew_is_quiet() has become true */
    void *context;
};

/* Takes the plan. Ranks start over the next turns of the loop. */
struct crew *crew_create(const struct crew_setting *setting, struct plan *plan);
void crew_destroy(struct crew *crew);

const struct world *crew_world(const struct crew *crew);
const struct plan *crew_plan(const struct crew *crew);

/* 0 unless the rank runs. */
pid_t crew_pid(const struct crew *crew, int local_rank);

/* When a rank last wrote, or was started. */
ev_tstamp crew_last_output(const struct crew *crew);

/* Whether the stack of a rank that has crashed is still being read. */
bool crew_is_examining(const struct crew *crew);

/* What the wire-up servers have seen a rank do. */
void crew_advance(struct crew *crew, int rank, enum wireup_stage stage);
void crew_abort(struct crew *crew, int rank, int code, const char *message);

/* Takes the meter's word that it has killed a rank, which it knows as `owner`. */
void crew_take_kill(void *owner, const char *cause);

/* Signals the process group of each running rank. After a `final` signal no more are started. */
void crew_signal(struct crew *crew, int number, bool final);

/* Takes MESSAGE_INPUT and MESSAGE_RESIZE. */
void crew_feed(struct crew *crew, struct frame *input);

/* Answers MESSAGE_ASK. */
void crew_report_late(const struct crew *crew);

/* Whether all of its streams have ended. Cutting them makes them end soon. */
bool crew_is_quiet(const struct crew *crew);
void crew_cut_streams(struct crew *crew);
