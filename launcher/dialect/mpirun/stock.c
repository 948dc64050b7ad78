#include "launcher/dialect/mpirun/stock.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/roster.h"
#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "launcher/dialect/mpirun/holding.h"
#include "launcher/process.h"

#define NAMES_VARIABLE "MUSTER_STOCK_SETTINGS"
#define OTHER_MANAGERS "^slurm,tm,pbs,lsf,gridengine,alps,pals"

/* A value that begins with a slash is a file in the job's folder. */
static const struct {
    const char *name;
    const char *value;
    bool yields; /* to the user's own */
} settings[] = {
    {"OMPI_MCA_ras", OTHER_MANAGERS},
    {"OMPI_MCA_plm", OTHER_MANAGERS},
    {"OMPI_MCA_orte_default_hostfile", "/openmpi-hosts"},
    {"OMPI_MCA_plm_rsh_agent", "/muster-rsh"},
    {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
    {"OMPI_MCA_plm_rsh_disable_qrsh", "1"},
    {"OMPI_MCA_orte_leave_session_attached", "1"},
    {"OMPI_MCA_hwloc_base_binding_policy", "none", true},
    {"PRTE_MCA_ras", OTHER_MANAGERS},
    {"PRTE_MCA_plm", OTHER_MANAGERS},
    {"PRTE_MCA_prte_default_hostfile", "/openmpi-hosts"},
    {"PRTE_MCA_plm_ssh_agent", "/muster-rsh"},
    {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
    {"PRTE_MCA_plm_ssh_disable_qrsh", "1"},
    {"PRTE_MCA_prte_leave_session_attached", "1"},
    {"HYDRA_RMK", "user"},
    {"HYDRA_HOST_FILE", "/hydra-hosts"},
    {"HYDRA_LAUNCHER", "rsh"},
    {"HYDRA_LAUNCHER_EXEC", "/muster-rsh"},
    {"HYDRA_LAUNCHER_AUTOFORK", "0"},
};

static bool is_listed(const char *names, const char *name)
{
    struct strv list = {0};

    strv_split(&list, names, " ");
    bool found = strv_contains(&list, name);
    strv_release(&list);
    return found;
}

bool stock_has_set(const char *name)
{
    return is_listed(getenv(NAMES_VARIABLE), name);
}

/* Releases the text. */
static int write_file(const char *folder, const char *name, struct buffer *text)
{
    char *path = xasprintf("%s/%s", folder, name);
    int result = file_replace(path, text->data, text->size, &(struct error){0});

    free(path);
    buffer_release(text);
    return result;
}

/* A batch script is on its job's cores and in its account already, and so are its children. */
static int write_hosts(const char *folder, const struct holding *holding, struct strv *env)
{
    struct buffer open_mpi = {0}, hydra = {0};
    char hostname[HOST_NAME_MAX + 1] = "";
    bool is_batch = env_get(env, "MUSTER_NODE");

    gethostname(hostname, sizeof hostname - 1);
    env_remove(env, (const char *[]){STOCK_NODE_VARIABLE, NULL});
    for (size_t i = 0; i < holding->nodes.count; i++) {
        const char *name = holding->nodes.items[i];

        buffer_printf(&hydra, "%s:%d\n", name, holding->ranks[i]);
        if (!is_batch && !env_get(env, STOCK_NODE_VARIABLE) &&
            roster_is_this_machine(name, hostname)) {
            env_set(env, STOCK_NODE_VARIABLE, "%s", name);
            name = STOCK_THIS_MACHINE;
        }
        buffer_printf(&open_mpi, "%s slots=%d\n", name, holding->ranks[i]);
    }
    int result = write_file(folder, "openmpi-hosts", &open_mpi);
    return write_file(folder, "hydra-hosts", &hydra) < 0 ? -1 : result;
}

static int link_remote_shell(const char *folder)
{
    char *program = process_own_path();
    char *path = xasprintf("%s/muster-rsh", folder);
    int result = symlink(program, path);

    free(path);
    free(program);
    return result;
}

static void export_settings(const char *folder, struct strv *env)
{
    struct strv names = {0};

    for (size_t i = 0; i < LENGTH(settings); i++) {
        const char *name = settings[i].name, *value = settings[i].value;

        if (settings[i].yields && env_get(env, name) &&
            !is_listed(env_get(env, NAMES_VARIABLE), name))
            continue;
        env_set(env, name, "%s%s", *value == '/' ? folder : "", value);
        strv_add(&names, name);
    }
    char *list = strv_join(&names, " ");
    env_set(env, NAMES_VARIABLE, "%s", list);
    free(list);
    strv_release(&names);
}

void stock_export(const char *folder, struct strv *env)
{
    struct holding holding;

    /* Where the files cannot be made, the launchers say that they are missing. */
    if (holding_read(&holding, env)) {
        if (write_hosts(folder, &holding, env) == 0)
            link_remote_shell(folder);
        export_settings(folder, env);
    }
    holding_release(&holding);
}
