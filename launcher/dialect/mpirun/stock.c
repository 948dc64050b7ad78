#include "launcher/dialect/mpirun/stock.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "alloc/roster.h"
#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "launcher/dialect/mpirun/holding.h"
#include "launcher/pool/surroundings.h"
#include "launcher/process.h"

#define OTHER_MANAGERS "^slurm,tm,pbs,lsf,gridengine,alps,pals"

#define FOLDER_VARIABLE "MUSTER_STOCK_FOLDER"

/* Open MPI 4's daemons look for the remote shell too, on nodes that lack the folder. */
#define REMOTE_SHELL "/usr/bin/env @/muster-rsh"

enum {
    END_POLLS = 1000,
    POLL_MICROSECONDS = 2000
};

/* An @ stands for the job's folder. */
static const struct {
    const char *name;
    const char *value;
} settings[] = {
    {"OMPI_MCA_ras", OTHER_MANAGERS},
    {"OMPI_MCA_plm", OTHER_MANAGERS},
    {"OMPI_MCA_orte_default_hostfile", "@/openmpi-hosts"},
    {"OMPI_MCA_plm_rsh_agent", REMOTE_SHELL},
    {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
    {"OMPI_MCA_plm_rsh_disable_qrsh", "1"},
    {"OMPI_MCA_orte_leave_session_attached", "1"},
    {"PRTE_MCA_ras", OTHER_MANAGERS},
    {"PRTE_MCA_plm", OTHER_MANAGERS},
    {"PRTE_MCA_prte_default_hostfile", "@/openmpi-hosts"},
    {"PRTE_MCA_plm_ssh_agent", REMOTE_SHELL},
    {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
    {"PRTE_MCA_plm_ssh_disable_qrsh", "1"},
    {"PRTE_MCA_prte_leave_session_attached", "1"},
    {"PRTE_MCA_prte_hetero_nodes", "1"},
    {"HYDRA_RMK", "user"},
    {"HYDRA_HOST_FILE", "@/hydra-hosts"},
    {"HYDRA_LAUNCHER", "rsh"},
    {"HYDRA_LAUNCHER_EXEC", "@/muster-rsh"},
    {"HYDRA_LAUNCHER_AUTOFORK", "0"},
    {FOLDER_VARIABLE, "@"},
};

bool stock_has_set(const char *name)
{
    const char *folder = getenv(FOLDER_VARIABLE);
    const char *value = getenv(name);

    return folder && value && (strstr(value, folder) || strcmp(name, "HYDRA_LAUNCHER") == 0);
}

static int open_lock(const char *folder)
{
    char *path = xasprintf("%s/hydra-hosts", folder);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    free(path);
    return fd;
}

void stock_hold(void)
{
    int fd = getenv(FOLDER_VARIABLE) ? open_lock(getenv(FOLDER_VARIABLE)) : -1;

    if (fd >= 0)
        flock(fd, LOCK_SH);
}

void stock_await(const char *folder)
{
    int fd = open_lock(folder);

    if (fd < 0)
        return;
    for (int i = 0; i < END_POLLS && flock(fd, LOCK_EX | LOCK_NB) < 0; i++)
        usleep(POLL_MICROSECONDS);
    close(fd);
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

static int write_hosts(const char *folder, const struct holding *holding, struct strv *env)
{
    struct buffer open_mpi = {0}, hydra = {0};
    char hostname[HOST_NAME_MAX + 1] = "";
    char *own = env_get(env, "MUSTER_NODE") ? xstrdup(env_get(env, "MUSTER_NODE")) : NULL;

    gethostname(hostname, sizeof hostname - 1);
    env_remove(env, (const char *[]){STOCK_NODE_VARIABLE, NULL});
    for (size_t i = 0; i < holding->nodes.count; i++) {
        const char *name = holding->nodes.items[i];

        buffer_printf(&hydra, "%s:%d\n", name, holding->ranks[i]);
        if (!env_get(env, STOCK_NODE_VARIABLE) &&
            (own ? strcmp(name, own) == 0 : roster_is_this_machine(name, hostname))) {
            env_set(env, STOCK_NODE_VARIABLE, "%s", name);
            name = STOCK_THIS_MACHINE;
        }
        buffer_printf(&open_mpi, "%s slots=%d\n", name, holding->ranks[i]);
    }
    free(own);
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
    for (size_t i = 0; i < LENGTH(settings); i++) {
        const char *value = settings[i].value;
        const char *mark = strchrnul(value, '@');

        env_set(env, settings[i].name, "%.*s%s%s", (int)(mark - value), value, *mark ? folder : "",
                mark + (*mark != '\0'));
    }
}

/* Slurm's variables describe this very job. As an allocation, they also hold a launch that names
 * hosts to their slots, and let Open MPI start a daemon on its own host by name. */
static void let_slurm_describe(struct strv *env)
{
    env_remove(env, (const char *[]){"OMPI_MCA_orte_default_hostfile",
                                     "PRTE_MCA_prte_default_hostfile", NULL});
    env_put(env, "OMPI_MCA_ras=slurm");
    env_put(env, "PRTE_MCA_ras=slurm");
    env_put(env, "OMPI_MCA_ras_base_launch_orted_on_hn=1");
    env_put(env, "PRTE_MCA_ras_base_launch_orted_on_hn=1");
}

void stock_export(const char *folder, struct strv *env)
{
    struct holding holding;

    /* Where the files cannot be made, the launchers say that they are missing. */
    if (holding_read(&holding, env)) {
        if (write_hosts(folder, &holding, env) == 0)
            link_remote_shell(folder);
        export_settings(folder, env);
        const char *dialect = env_get(env, SURROUNDINGS_DIALECT_VARIABLE);
        if (dialect && strcmp(dialect, "srun") == 0)
            let_slurm_describe(env);
    }
    holding_release(&holding);
}
