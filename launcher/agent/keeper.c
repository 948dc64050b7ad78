#include "launcher/agent/keeper.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "alloc/ledger.h"
#include "base/seal.h"
#include "base/wire.h"
#include "launcher/agent/agent.h"
#include "launcher/agent/family.h"
#include "launcher/agent/scratch.h"
#include "launcher/agent/segments.h"
#include "launcher/process.h"
#include "launcher/protocol.h"

enum {
    SPARE_DESCRIPTORS = 12,
    FAREWELL_MILLISECONDS = 1000
};

/* Libraries that lack a descriptor do not say so, but find no cores or adapters. */
static int check_descriptors(struct error *error)
{
    int spare[SPARE_DESCRIPTORS];
    int count = 0;

    while (count < SPARE_DESCRIPTORS && (spare[count] = dup(STDERR_FILENO)) >= 0)
        count++;
    int result = count < SPARE_DESCRIPTORS ? error_system(error, "cannot start an agent") : 0;
    while (count > 0)
        close(spare[--count]);
    return result;
}

/* Nobody reads the stderr of an agent on a socket. The parent listens only once it has spoken, and
 * closing the socket before it does could discard the words. */
static int complain(const struct keeper_setting *setting, const struct error *error)
{
    if (setting->parent != RELAY_TO_SOCKET) {
        fprintf(stderr, "muster: %s\n", error->text);
        return STATUS_ERROR;
    }
    struct frame *frame =
        frame_create(MESSAGE_FAREWELL, NO_NODE, TO_NEIGHBOUR,
                     json_pack("{so}", "why", wire_from_text(error->text)), NULL, 0);
    struct seal *seal = seal_detach(setting->out);

    poll(&(struct pollfd){setting->in, POLLIN}, 1, FAREWELL_MILLISECONDS);
    seal_write(seal, setting->out, frame_bytes(frame), frame_size(frame));
    poll(&(struct pollfd){setting->in, POLLRDHUP}, 1, FAREWELL_MILLISECONDS);
    seal_destroy(seal);
    frame_unref(frame);
    return STATUS_ERROR;
}

/* The folder is made only now that there are two who would remove it. */
static int become_agent(const struct keeper_setting *setting, struct scratch *scratch, pid_t keeper)
{
    struct error error;
    keeper_ward_fn *ward = setting->ward ? setting->ward : agent_run;

    prctl(PR_SET_NAME, AGENT_NAME);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, AGENT_ORPHAN_SIGNAL);
    setpgid(0, 0);
    if (getppid() != keeper)
        return STATUS_ERROR;
    if (check_descriptors(&error) < 0 || scratch_make(scratch, &error) < 0)
        return complain(setting, &error);
    return ward(setting->in, setting->out, setting->parent, scratch);
}

/* The link stays open here, since a parent that has seen it close may kill this keeper at once. */
static int await_agent(pid_t agent)
{
    int status;

    close(STDIN_FILENO);
    scratch_remove_abandoned();
    if (waitpid(agent, &status, 0) < 0)
        return STATUS_ERROR;
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    char *end = process_describe_end(status);
    fprintf(stderr, "muster: the agent %s\n", end);
    free(end);
    return STATUS_ERROR;
}

int keeper_run(const struct keeper_setting *setting)
{
    struct error error;
    pid_t keeper = getpid();
    time_t began = time(NULL);

    family_found(KEEPER_NAME);
    setsid();
    struct scratch *scratch = scratch_name();
    pid_t agent = fork();
    int status;

    if (agent < 0) {
        error_system(&error, "cannot start an agent");
        status = complain(setting, &error);
    } else {
        status = agent == 0 ? become_agent(setting, scratch, keeper) : await_agent(agent);
    }
    family_sweep();
    if (agent > 0 && status != 0)
        ledger_tidy(NULL);
    if (agent == 0 || status != 0)
        segments_remove_unused(began);
    scratch_remove(scratch);
    if (setting->copy)
        scratch_remove_tree(setting->copy);
    scratch_destroy(scratch);
    return status;
}
