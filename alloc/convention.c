#include "alloc/convention.h"

#include <strings.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    FIRST_OWN = 124,
    SIGNALLED = 128,
    LAST_SIGNAL = 64
};

static const struct {
    const char *name;
    int own[SIGNALLED - FIRST_OWN]; /* time limit, error, cannot run, not found */
} conventions[] = {
    [CONVENTION_MUSTER] = {"muster", {124, 125, 126, 127}},
    [CONVENTION_SRUN] = {"srun", {143, 1, 13, 2}},
    [CONVENTION_OPENMPI] = {"openmpi", {110, 1, 126, 127}},
    [CONVENTION_HYDRA] = {"hydra", {255, 255, 255, 255}},
    [CONVENTION_POE] = {"poe", {255, 255, 255, 255}},
};

int convention_parse(const char *name, enum convention *convention, struct error *error)
{
    for (size_t i = 0; i < LENGTH(conventions); i++) {
        if (strcasecmp(name, conventions[i].name) == 0) {
            *convention = (enum convention)i;
            return 0;
        }
    }
    return error_set(error, "'%s' is none of muster, srun, openmpi, hydra and poe", name);
}

bool convention_tolerates(enum convention convention, int status)
{
    bool is_signal = status > SIGNALLED && status <= SIGNALLED + LAST_SIGNAL;

    return convention == CONVENTION_SRUN || (convention == CONVENTION_HYDRA && !is_signal);
}

int convention_add_failure(enum convention convention, int so_far, int status)
{
    if (convention == CONVENTION_SRUN)
        return MAX(so_far, status);
    if (convention == CONVENTION_HYDRA)
        return so_far | status;
    return so_far ? so_far : status;
}

int convention_own_status(enum convention convention, int status)
{
    return status >= FIRST_OWN && status < SIGNALLED
               ? conventions[convention].own[status - FIRST_OWN]
               : status;
}
