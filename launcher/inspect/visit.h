/* A command's calls on its user's running launches: those from this machine, and those inside a
 * pool's jobs. No wait here is without an end. */
#pragma once

#include "base/channel.h"
#include "base/strv.h"
#include "launcher/options.h"

#define VISIT_PATIENCE 5.0

struct visit;
struct launch;

struct visit_options {
    char *job; /* NULL for all */
    double patience;
};

/* Parses a command line with --job, --timeout and up to two further groups. Up to `most_words`
 * other words go to `words`; one more, in front of those, is the job. A negative result is for
 * options_status(). The caller frees the job in any case. */
int visit_parse(const struct option_table *table, const struct option_group *own, int argc,
                char **argv, size_t most_words, struct strv *words, struct visit_options *options,
                struct error *error);

/* The options must outlive it. A pool's job stands for all of its launches. */
struct visit *visit_open(const struct visit_options *options, struct error *error);
void visit_close(struct visit *visit);

struct ev_loop *visit_loop(const struct visit *visit);

/* In the order of their ids, and NULL past the last. Launches belong to the visit. The steps that
 * are the daemons of one foreign mpirun count as one. */
struct launch *visit_launch(const struct visit *visit, size_t index);

/* Fails unless there is exactly one that the user can mean. */
struct launch *visit_only_launch(const struct visit *visit, struct error *error);

/* Sentences on what may be hidden, such as a pool's job whose node does not answer. */
const struct strv *visit_troubles(const struct visit *visit);

const char *launch_id(const struct launch *launch);

/* Takes the reference to the body. */
void launch_send(struct launch *launch, int type, json_t *body, const void *data, size_t size);

/* Runs the loop until a frame comes, for the caller to unref. It fails when the launch has ended,
 * at that ev_time(), and at once after launch_stop_waiting(). */
struct frame *launch_receive(struct launch *launch, double deadline, struct error *error);
void launch_stop_waiting(struct launch *launch);
bool launch_has_ended(const struct launch *launch);

/* Takes a question of answer.h, and returns the answer as a new reference. The two steps let many
 * launches work at once. */
json_t *launch_ask(struct launch *launch, json_t *question, struct error *error);
void launch_pose(struct launch *launch, json_t *question);
json_t *launch_await(struct launch *launch, struct error *error);

/* For the "node" of an answer's row: the launch that reaches it, and its number there. */
struct launch *launch_of_node(struct launch *launch, int *node);

/* Adds the ranks that a user has typed to a question, and fails if the launch lacks some. */
int launch_choose_ranks(struct launch *launch, const char *list, json_t *question,
                        struct error *error);

/* Says on stderr which ranks an answer leaves out, and returns whether any has not just ended. */
bool visit_report_unread(const json_t *answer, const char *preface);
