#include "launcher/job/tuning.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "rdma/fabric.h"

#define VARIABLE "OMPI_MCA_"
#define SITE_FILE "openmpi-mca-params.conf"

static const char *const frameworks[] = {"pml", "mtl", "btl", "osc"};

static const struct plugin {
    const char *framework;
    const char *name;
    unsigned needs; /* any of these */
} plugins[] = {
    {"mtl", "psm", FABRIC_TRUE_SCALE},
    {"mtl", "psm2", FABRIC_OMNI_PATH},
    {"mtl", "ofi", FABRIC_ADAPTER},
    {"btl", "ofi", FABRIC_ADAPTER},
    {"btl", "openib", FABRIC_ADAPTER},
    {"btl", "usnic", FABRIC_ADAPTER},
    {"btl", "uct", FABRIC_ADAPTER | FABRIC_GPU},
    {"pml", "ucx", FABRIC_ADAPTER | FABRIC_GPU},
    {"osc", "ucx", FABRIC_ADAPTER | FABRIC_GPU},
};

/* Setting one of these shows that somebody wants a transport, whatever the hardware. */
static const char *const choices[] = {"FI_PROVIDER",
                                      "UCX_TLS",
                                      "UCX_NET_DEVICES",
                                      "PSM2_DEVICES",
                                      "PSM3_DEVICES",
                                      "PSM_DEVICES",
                                      VARIABLE "pml_ucx_*",
                                      VARIABLE "opal_common_ucx_*",
                                      VARIABLE "opal_common_ofi_*",
                                      VARIABLE "mtl_ofi_*",
                                      VARIABLE "btl_ofi_*",
                                      VARIABLE "btl_uct_*",
                                      VARIABLE "mca_base_param_file*",
                                      VARIABLE "mca_param_files",
                                      VARIABLE "mca_base_envar_file_prefix",
                                      NULL};

struct tuning {
    const struct request *request;
    bool is_for_open_mpi;
    struct strv settings; /* from every file, spelt as variables */
    struct strv fixed;    /* settings that a site does not let a variable replace */
};

static void read_settings(const char *path, struct strv *settings)
{
    struct strv lines = {0};
    struct error absent;

    file_read_lines(path, &lines, &absent);
    for (size_t i = 0; i < lines.count; i++) {
        struct strv words = {0};

        lines.items[i][strcspn(lines.items[i], "#")] = '\0';
        strv_split(&words, lines.items[i], " \t=\"");
        size_t first = words.count > 2 && words.items[0][0] == '-'; /* --mca NAME VALUE */
        if (words.count > first + 1) {
            char *value =
                strv_join(&(struct strv){words.items + first + 1, words.count - first - 1}, "");

            strv_addf(settings, VARIABLE "%s=%s", words.items[first], value);
            free(value);
        }
        strv_release(&words);
    }
    strv_release(&lines);
}

/* Returns whether the folder has a site's file. */
static bool read_site(struct tuning *tuning, const char *base, const char *below)
{
    char *path = base ? xasprintf("%s%s/" SITE_FILE, base, below) : NULL;
    bool found = path && access(path, R_OK) == 0;

    if (found) {
        char *override = xasprintf("%s%s/openmpi-mca-params-override.conf", base, below);

        read_settings(path, &tuning->settings);
        read_settings(override, &tuning->fixed);
        free(override);
    }
    free(path);
    return found;
}

static void read_beside(struct tuning *tuning, const char *search_path)
{
    struct strv folders = {0};

    strv_split(&folders, search_path, ":");
    for (size_t i = 0; i < folders.count; i++)
        read_site(tuning, folders.items[i], "/../etc");
    strv_release(&folders);
}

/* Where the library is not known, every installation in sight has its say. */
static void read_files(struct tuning *tuning, const struct strv *env, const char *library)
{
    char *folder = library ? xstrndup(library, (size_t)(basename(library) - library)) : NULL;
    char *users =
        xasprintf("%s/.openmpi/mca-params.conf", env_get(env, "HOME") ? env_get(env, "HOME") : "");
    glob_t system = {0};

    read_settings(users, &tuning->settings);
    if (!read_site(tuning, env_get(env, "OPAL_SYSCONFDIR"), "") &&
        !read_site(tuning, env_get(env, "OPAL_PREFIX"), "/etc") &&
        !read_site(tuning, folder, "../etc")) {
        glob("/etc/openmpi*", GLOB_NOSORT, NULL, &system);
        for (size_t i = 0; i < system.gl_pathc; i++)
            read_site(tuning, system.gl_pathv[i], "");
        globfree(&system);
        read_beside(tuning, library ? NULL : env_get(env, "PATH"));
        read_beside(tuning, library ? NULL : env_get(env, "LD_LIBRARY_PATH"));
    }
    free(users);
    free(folder);
}

/* The value of an entry that selects among a framework's plugins, or NULL. */
static const char *selection_in(const char *entry, const char *framework)
{
    size_t length = strlen(framework);

    if (strncmp(entry, VARIABLE, strlen(VARIABLE)) != 0)
        return NULL;
    entry += strlen(VARIABLE);
    return strncmp(entry, framework, length) == 0 && entry[length] == '=' ? entry + length + 1
                                                                          : NULL;
}

static bool chooses_transports(const struct strv *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        if (env_entry_matches(entries->items[i], choices))
            return true;
        for (size_t k = 0; k < LENGTH(frameworks); k++) {
            const char *selection = selection_in(entries->items[i], frameworks[k]);

            if (selection && *selection && *selection != '^')
                return true;
        }
    }
    return false;
}

/* A variable replaces what the files say, so their exclusions are repeated in it. */
static void exclude(const struct tuning *tuning, const char *framework, unsigned fabric,
                    struct strv *env)
{
    struct strv excluded = {0};

    for (size_t i = 0; i < tuning->fixed.count; i++)
        if (selection_in(tuning->fixed.items[i], framework))
            return;
    for (size_t i = 0; i < tuning->settings.count; i++)
        strv_split(&excluded, selection_in(tuning->settings.items[i], framework), "^,");
    size_t already = excluded.count;
    for (size_t i = 0; i < LENGTH(plugins); i++)
        if (strcmp(plugins[i].framework, framework) == 0 && !(plugins[i].needs & fabric))
            strv_add(&excluded, plugins[i].name);

    struct strv distinct = {0};
    for (size_t i = 0; i < excluded.count; i++)
        if (!strv_contains(&distinct, excluded.items[i]))
            strv_add(&distinct, excluded.items[i]);
    char *list = strv_join(&distinct, ",");
    if (excluded.count > already)
        strv_addf(env, VARIABLE "%s=^%s", framework, list);
    free(list);
    strv_release(&distinct);
    strv_release(&excluded);
}

struct tuning *tuning_create(const struct request *request, const struct linkage *linkage)
{
    struct tuning *tuning = xmalloc(sizeof *tuning);

    *tuning = (struct tuning){request};
    if (!linkage->is_mpich)
        read_files(tuning, &request->env, linkage->library);
    strv_add_all(&tuning->settings, tuning->fixed.items);
    tuning->is_for_open_mpi = !linkage->is_mpich;
    return tuning;
}

void tuning_destroy(struct tuning *tuning)
{
    if (!tuning)
        return;
    strv_release(&tuning->settings);
    strv_release(&tuning->fixed);
    free(tuning);
}

void tuning_choose(const struct tuning *tuning, unsigned fabric, struct strv *env)
{
    const struct request *request = tuning->request;
    bool wanted = request->tune && !chooses_transports(&request->env) &&
                  !chooses_transports(&tuning->settings);

    for (size_t i = 0; i < request->part_count; i++)
        wanted = wanted && !chooses_transports(&request->parts[i].env);
    for (size_t i = 0; wanted && tuning->is_for_open_mpi && i < LENGTH(frameworks); i++)
        exclude(tuning, frameworks[i], fabric, env);
    if (wanted && !(fabric & FABRIC_ADAPTER))
        strv_add(env, "UCX_MODULES=^ib,rdmacm");
    /* hwloc's GL plugin knocks at X displays, and hangs on a port that only looks like one. */
    if (request->tune && !(fabric & FABRIC_GPU))
        strv_add(env, "HWLOC_PLUGINS_BLACKLIST=hwloc_gl");
    /* UCX patches the C library's mapping calls as it loads, and waits 5 ms at each of them. Only
     * its caches of registered memory need that. */
    if (wanted && !(fabric & (FABRIC_ADAPTER | FABRIC_GPU | FABRIC_KERNEL_COPY)))
        strv_add(env, "UCX_MEM_EVENTS=n");
}

bool tuning_has_chosen_interfaces(const struct tuning *tuning)
{
    return env_get(&tuning->settings, VARIABLE "btl_tcp_if_include") ||
           env_get(&tuning->settings, VARIABLE "btl_tcp_if_exclude");
}
