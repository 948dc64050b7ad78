#include "launcher/doctor/comparison.h"

#include <string.h>

#include "base/wire.h"
#include "launcher/doctor/finding.h"

/* The first host with the most common value of a fact, or NULL. */
static const json_t *find_usual(const json_t *dossiers, const char *fact)
{
    json_t *counts = json_object();
    const json_t *usual = NULL;
    size_t index;
    json_t *dossier;

    json_array_foreach (dossiers, index, dossier) {
        const char *value = wire_name(dossier, fact);

        if (*value)
            json_object_set_new(counts, value, json_integer(wire_int(counts, value) + 1));
    }
    json_array_foreach (dossiers, index, dossier)
        if (wire_int(counts, wire_name(dossier, fact)) > wire_int(counts, wire_name(usual, fact)))
            usual = dossier;
    json_decref(counts);
    return usual;
}

static bool differs(const json_t *dossier, const json_t *usual, const char *fact)
{
    const char *value = wire_name(dossier, fact);

    return *value && strcmp(value, wire_name(usual, fact)) != 0;
}

void comparison_judge(const json_t *dossiers)
{
    const json_t *program = find_usual(dossiers, "program");
    const json_t *mpi = find_usual(dossiers, "mpi");
    const json_t *connected = NULL;
    size_t index;
    json_t *dossier;

    json_array_foreach (dossiers, index, dossier)
        if (!connected && wire_int(dossier, "active_adapters") > 0)
            connected = dossier;
    json_array_foreach (dossiers, index, dossier) {
        if (differs(dossier, program, "program"))
            finding_fix(finding_add(dossier, FINDING_WARNING, "program",
                                    "the program is not the same file as on %s",
                                    wire_name(program, "name")),
                        "copy one build to all hosts, or launch with --stage");
        if (differs(dossier, mpi, "mpi"))
            finding_fix(finding_add(dossier, FINDING_PROBLEM, "libraries",
                                    "the MPI library is %s, but on %s it is %s",
                                    wire_name(dossier, "mpi"), wire_name(mpi, "name"),
                                    wire_name(mpi, "mpi")),
                        "install the same release of MPI on all hosts");
        if (connected && json_object_get(dossier, "active_adapters") &&
            wire_int(dossier, "active_adapters") == 0)
            finding_fix(finding_add(dossier, FINDING_PROBLEM, "adapters",
                                    "has no active RDMA adapter, while %s has one",
                                    wire_name(connected, "name")),
                        "bring its adapter up, leave the host out, or have all ranks use TCP with "
                        "UCX_TLS=tcp,sm,self and FI_PROVIDER=tcp");
    }
}
