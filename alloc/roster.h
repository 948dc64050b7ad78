/* The hosts that a request may use, and which of them each of its ranks goes to. */
#pragma once

#include "alloc/request.h"
#include "alloc/site.h"

struct roster {
    struct hosts *hosts;
    struct hosts *own_hosts; /* the same, unless they are the request's */
    enum site_kind site;
    char *owner; /* "the Slurm allocation", for messages */
    int wanted;  /* how many hosts, from the first, the ranks should use at most */
};

/* The ranks of a request, dealt out. */
struct deal {
    int size;
    int *host_of_rank;  /* indexes in the list */
    const char **slots; /* as the list holds them; NULL where no rank has any */
};

/* Takes the request's hosts, or else the surrounding allocation's, or else this machine. It is to
 * be released even after a failure. */
int roster_init(struct roster *roster, struct request *request, const char *hostname,
                struct error *error);
void roster_release(struct roster *roster);

/* A host with its slots filled in. `summary` is from hardware_summarize(), or NULL. */
struct host roster_host(const struct roster *roster, const struct request *request, int index,
                        const json_t *summary);

/* Deals onto the first `count` hosts, but for those whose summary is NULL. A request of one part
 * learns its number of ranks. */
int roster_deal(const struct roster *roster, struct request *request, json_t *const *summaries,
                int count, struct deal *deal, struct error *error);
void deal_release(struct deal *deal);

/* Whether a name plainly means this machine. Nothing is looked up. */
bool roster_is_this_machine(const char *name, const char *hostname);
