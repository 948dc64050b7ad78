#include "rdma/registration.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/size.h"

/* Rounds down, and cannot overflow. */
static int64_t fraction(int64_t total, int part, int whole)
{
    if (whole <= 0 || part >= whole)
        return total;
    return part <= 0 ? 0 : total / whole * part + total % whole * part / whole;
}

static int64_t memlock_term(const struct allowance *allowance)
{
    if (allowance->ipc_lock || allowance->memlock == ALLOWANCE_UNLIMITED)
        return ALLOWANCE_UNLIMITED;
    return allowance->memlock - allowance->memlock % allowance->page;
}

struct registration registration_compute(const struct allowance *allowance,
                                         const struct capacity *capacity,
                                         const struct registration_job *job)
{
    struct registration limits = {*allowance, *capacity};
    int ranks = MAX(job->ranks, 1);
    int64_t memory = job->memory > 0 ? MIN(job->memory, allowance->ram)
                                     : fraction(allowance->ram, job->cores, job->node_cores);

    limits.table_bytes = fraction(capacity_bytes(capacity, allowance->ram, allowance->page), 7, 8);
    limits.terms[REGISTRATION_TABLE] =
        fraction(limits.table_bytes, job->cores, job->node_cores) / ranks;
    limits.terms[REGISTRATION_MEMLOCK] = memlock_term(allowance);
    limits.terms[REGISTRATION_MEMORY] = MIN(memory, allowance->cgroup_memory) / ranks;
    for (int term = 0; term < REGISTRATION_TERMS; term++)
        if (limits.terms[term] < limits.terms[limits.limited_by])
            limits.limited_by = (enum registration_term)term;
    limits.rank_bytes = limits.terms[limits.limited_by];
    return limits;
}

const char *registration_term_name(enum registration_term term)
{
    static const char *const names[] = {"table", "memlock", "memory"};

    return names[term];
}

static char *advise_on_table(const struct registration *limits)
{
    char *setting =
        capacity_setting(&limits->capacity, limits->allowance.ram, limits->allowance.page);

    if (!setting)
        return xstrdup("run fewer ranks on the node, or give each more of its cores");
    char *advice =
        xasprintf("add '%s' to a file in /etc/modprobe.d and reload the driver", setting);
    free(setting);
    return advice;
}

static char *advise_on_memlock(const struct allowance *allowance)
{
    struct buffer advice = {0};

    if (allowance->memlock_hard == ALLOWANCE_UNLIMITED)
        return xstrdup("run 'ulimit -l unlimited' in the shell that starts Muster on this host");
    if (allowance->memlock_hard > allowance->memlock)
        buffer_printf(&advice, "'ulimit -l %" PRId64 "' reaches the hard limit; beyond that, ",
                      allowance->memlock_hard / SIZE_KIB);
    buffer_printf(&advice, "allow 'ulimit -l unlimited' with '* - memlock unlimited' in "
                           "/etc/security/limits.conf, or LimitMEMLOCK=infinity for a service");
    return buffer_take(&advice);
}

char *registration_advice(const struct registration *limits, enum registration_term term)
{
    if (term == REGISTRATION_TABLE)
        return advise_on_table(limits);
    if (term == REGISTRATION_MEMLOCK)
        return advise_on_memlock(&limits->allowance);
    return xasprintf("run fewer ranks on the node, or %s",
                     limits->allowance.cgroup_memory < limits->allowance.ram
                         ? "raise the cgroup's memory.max (memory.limit_in_bytes in version 1)"
                         : "give the job more memory");
}

char *registration_shortfall(const struct registration *limits, int64_t wanted)
{
    struct buffer text = {0};

    for (int term = 0; term < REGISTRATION_TERMS; term++) {
        if (limits->terms[term] >= wanted)
            continue;
        char *size = size_format(limits->terms[term]);
        char *advice = registration_advice(limits, (enum registration_term)term);

        buffer_printf(&text, "%sThe %s limit allows %s: %s", text.size ? ". " : "",
                      registration_term_name((enum registration_term)term), size, advice);
        free(advice);
        free(size);
    }
    return buffer_take(&text);
}

char *registration_warning(const struct registration *limits, const char *adapter)
{
    const struct allowance *allowance = &limits->allowance;
    int64_t mapped = capacity_bytes(&limits->capacity, allowance->ram, allowance->page);
    bool too_low = limits->rank_bytes < REGISTRATION_FOR_MPI;

    if (!too_low && mapped >= fraction(allowance->ram, 3, 4))
        return NULL;
    char *has = size_format(too_low ? limits->rank_bytes : mapped);
    char *needs = size_format(too_low ? REGISTRATION_FOR_MPI : allowance->ram);
    char *fix =
        too_low ? registration_shortfall(limits, REGISTRATION_FOR_MPI) : advise_on_table(limits);
    char *warning = xasprintf(
        too_low ? "a rank can register only %s on %s, and MPI may fail or hang with under %s. %s"
                : "only %s can be registered on %s, of %s of RAM: %s",
        has, adapter, needs, fix);
    free(fix);
    free(needs);
    free(has);
    return warning;
}
