#include "launcher/agent/keeper.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "alloc/ledger.h"
#include "launcher/agent/agent.h"
#include "launcher/agent/family.h"
#include "launcher/agent/scratch.h"
#include "launcher/protocol.h"

static int become_agent(const struct keeper_setting *setting, const struct scratch *scratch,
                        pid_t keeper)
{
    keeper_ward_fn *ward = setting->ward ? setting->ward : agent_run;

    prctl(PR_SET_NAME, AGENT_NAME);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, AGENT_ORPHAN_SIGNAL);
    setpgid(0, 0);
    return getppid() == keeper ? ward(setting->in, setting->out, setting->parent, scratch)
                               : STATUS_ERROR;
}

static int await_agent(const struct keeper_setting *setting, pid_t agent)
{
    int status = 0;

    close(setting->in);
    close(STDIN_FILENO);
    if (setting->out != setting->in)
        close(setting->out);
    scratch_remove_abandoned();
    if (waitpid(agent, &status, 0) < 0 || !WIFEXITED(status))
        return STATUS_ERROR;
    return WEXITSTATUS(status);
}

int keeper_run(const struct keeper_setting *setting)
{
    struct error error;
    pid_t keeper = getpid();

    family_found(KEEPER_NAME);
    setsid();
    struct scratch *scratch = scratch_create(&error);
    pid_t agent = scratch ? fork() : -1;
    int status = STATUS_ERROR;

    if (agent < 0) {
        if (scratch)
            error_system(&error, "cannot start an agent");
        fprintf(stderr, "muster: %s\n", error.text);
    } else {
        status = agent == 0 ? become_agent(setting, scratch, keeper) : await_agent(setting, agent);
    }
    family_sweep();
    if (agent > 0 && status != 0)
        ledger_tidy(NULL);
    if (scratch)
        scratch_remove(scratch);
    if (setting->copy)
        scratch_remove_tree(setting->copy);
    scratch_destroy(scratch);
    return status;
}
