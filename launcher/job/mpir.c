#include "launcher/job/mpir.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/strv.h"

enum {
    MPIR_DEBUG_SPAWNED = 1
};

/* The names and types are the interface's. Two say what they say by being there. */
typedef struct MPIR_PROCDESC {
    char *host_name;
    char *executable_name;
    int pid;
} MPIR_PROCDESC;

MPIR_PROCDESC *MPIR_proctable;
int MPIR_proctable_size;
volatile int MPIR_being_debugged;
volatile int MPIR_debug_state;
int MPIR_i_am_starter = 1;
int MPIR_partial_attach_ok = 1;

void MPIR_Breakpoint(void);

__attribute__((noinline, used)) void MPIR_Breakpoint(void)
{
    __asm__ volatile("" ::: "memory");
}

static struct {
    int size;
    int missing;
    struct strv hosts;
    struct strv programs;
} table;

bool mpir_expect(int size)
{
    table.size = table.missing = size;
    MPIR_proctable = xcalloc((size_t)size, sizeof *MPIR_proctable);
    return MPIR_being_debugged;
}

/* A debugger reads each string once if the ranks share it. */
static char *share(struct strv *texts, const char *text)
{
    if (text && (texts->count == 0 || strcmp(texts->items[texts->count - 1], text) != 0))
        strv_add(texts, text);
    return texts->items[texts->count - 1];
}

bool mpir_add(int rank, const char *host, const char *program, pid_t pid)
{
    MPIR_proctable[rank] =
        (MPIR_PROCDESC){share(&table.hosts, host), share(&table.programs, program), pid};
    if (--table.missing > 0)
        return false;
    MPIR_proctable_size = table.size;
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
    if (MPIR_being_debugged)
        MPIR_Breakpoint();
    return true;
}

void mpir_forget(void)
{
    MPIR_proctable_size = 0;
    free(MPIR_proctable);
    MPIR_proctable = NULL;
    strv_release(&table.hosts);
    strv_release(&table.programs);
}
