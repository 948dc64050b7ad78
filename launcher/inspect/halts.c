#include "launcher/inspect/halts.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "launcher/inspect/machine.h"
#include "launcher/usage/pidmap.h"
#include "launcher/usage/reaper.h"

struct halt {
    enum halt_state state;
    int holders;
    bool is_child;
    long signal; /* that it was about to take */
};

struct halts {
    struct halt *items;
    size_t count;
    struct pidmap places;
};

static struct halt *find(const struct halts *halts, pid_t thread)
{
    int place = pidmap_get(&halts->places, thread);

    return place < 0 ? NULL : &halts->items[place];
}

/* A thread that a signal had stopped goes back to that state. One that has been killed meanwhile
 * stays traced until its end is seen. */
static void let_go(struct halt *halt, pid_t thread)
{
    if (halt->state == HALT_STILL && halt->holders == 0)
        halt->state =
            ptrace(PTRACE_DETACH, thread, NULL, halt->signal) == 0 ? HALT_GONE : HALT_PENDING;
}

static bool on_event(void *context, pid_t thread, int status)
{
    struct halt *halt = find(context, thread);

    if (!halt || halt->state == HALT_GONE)
        return WIFSTOPPED(status);
    if (!WIFSTOPPED(status)) {
        halt->state = HALT_GONE;
        return !halt->is_child;
    }
    bool is_asked_for = status >> 16 == PTRACE_EVENT_STOP;
    halt->state = HALT_STILL;
    halt->signal = is_asked_for ? 0 : WSTOPSIG(status);
    if (is_asked_for && WSTOPSIG(status) == SIGTRAP)
        machine_restart_call(thread);
    let_go(halt, thread);
    return true;
}

struct halts *halts_create(void)
{
    struct halts *halts = xcalloc(1, sizeof *halts);

    reaper_trace(on_event, halts);
    return halts;
}

void halts_destroy(struct halts *halts)
{
    if (!halts)
        return;
    reaper_trace(NULL, NULL);
    pidmap_release(&halts->places);
    free(halts->items);
    free(halts);
}

int halts_request(struct halts *halts, pid_t thread, bool is_child)
{
    if (!find(halts, thread)) {
        halts->items = xextend(halts->items, halts->count, sizeof *halts->items);
        pidmap_set(&halts->places, thread, (int)halts->count++);
    }
    struct halt *halt = find(halts, thread);
    if (halt->state == HALT_GONE) {
        if (ptrace(PTRACE_SEIZE, thread, NULL, (long)PTRACE_O_TRACESYSGOOD) < 0)
            return -1;
        ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
        halt->state = HALT_PENDING;
        halt->is_child = is_child;
    }
    halt->holders++;
    return 0;
}

enum halt_state halts_state(const struct halts *halts, pid_t thread)
{
    return find(halts, thread)->state;
}

void halts_release(struct halts *halts, pid_t thread)
{
    struct halt *halt = find(halts, thread);

    halt->holders--;
    let_go(halt, thread);
}
