/* The doctor's end of the link to one host's examiner. It fills in the host's dossier. */
#pragma once

#include <ev.h>
#include <jansson.h>
#include <stdbool.h>

struct visit;

enum visit_state {
    VISIT_BUSY,    /* an answer is awaited */
    VISIT_IDLE,    /* it has answered */
    VISIT_LEAVING, /* the link is closed, and the remote shell has yet to end */
    VISIT_OVER,
    VISIT_STATES
};

/* What all visits share. It must outlive them. */
struct visit_setting {
    struct ev_loop *loop; /* with a reaper */
    const json_t *reach;  /* the venue's */
    json_t *order;        /* the body of DOCTOR_EXAMINE, but for its times */
    ev_tstamp checks_end;
    ev_tstamp end;
    int counts[VISIT_STATES];       /* which the visits keep */
    void (*changed)(void *context); /* it may not destroy a visit */
    void *context;
};

/* Borrows the dossier. It is busy until the host is examined, which takes one of the next two. */
struct visit *visit_create(struct visit_setting *setting, json_t *dossier);
void visit_dial(struct visit *visit, const json_t *reach, const json_t *target);
void visit_lose(struct visit *visit, const char *why);
void visit_destroy(struct visit *visit);

enum visit_state visit_state(const struct visit *visit);

/* Takes the reference to the body of a DOCTOR_PROBE. It is for an idle visit. */
void visit_probe(struct visit *visit, json_t *order);

/* Lets the examiner go, or gives up calling it. */
void visit_dismiss(struct visit *visit);
