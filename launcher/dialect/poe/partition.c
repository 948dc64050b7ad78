#include "launcher/dialect/poe/partition.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc/site.h"
#include "base/file.h"
#include "base/quantity.h"
#include "launcher/pool/link.h"

enum {
    MOST_INSTANCES = 4
};

/* The settings have checked it. */
static int count_of(const struct poe_settings *settings, const char *name)
{
    return poe_settings_get(settings, name)
               ? (int)strtol(poe_settings_get(settings, name), NULL, 10)
               : 0;
}

static bool is_in_job(void)
{
    return getenv(POOL_JOB_VARIABLE) || site_detect() != SITE_NONE;
}

bool poe_partition_needs_pool(void)
{
    return !is_in_job() && pool_exists();
}

static int count_tasks(const struct poe_settings *settings, struct line *line, int *tasks,
                       struct error *error)
{
    int nodes = count_of(settings, "nodes");
    int each = count_of(settings, "tasks_per_node");
    int64_t product = (int64_t)nodes * MAX(each, 1);

    *tasks = count_of(settings, "procs");
    if (each && !nodes && !*tasks)
        return error_set(error, "-tasks_per_node needs -nodes or -procs");
    if (each && nodes && *tasks && product != *tasks)
        return error_set(error, "%d nodes with %d tasks each do not make -procs %d", nodes, each,
                         *tasks);
    if (!*tasks)
        *tasks = nodes ? (int)MIN(product, INT32_MAX) : !is_in_job();
    if (nodes)
        line_setf(line, "nodes", "%d", nodes);
    if (each)
        line_setf(line, "ntasks-per-node", "%d", each);
    return 0;
}

/* Inside a job, or with a pool named, the usual file does not count. */
static const char *choose_host_file(const struct poe_settings *settings)
{
    const char *named = poe_settings_get(settings, "hostfile");

    if (named)
        return *named && strcasecmp(named, "NULL") != 0 ? named : NULL;
    return !is_in_job() && !poe_settings_get(settings, "rmpool") && access("host.list", F_OK) == 0
               ? "host.list"
               : NULL;
}

/* A line is `HOST` or `@POOL`, and then how adapters and CPUs are used. */
static int read_host_line(char *text, struct strv *hosts, struct strv *uses, struct error *error)
{
    struct strv words = {0};
    int result = 0;

    text[strcspn(text, "#!")] = '\0';
    strv_split(&words, text, " \t");
    if (words.count > 0)
        strv_add(hosts, words.items[0]);
    for (size_t i = 1; result == 0 && i < words.count; i++) {
        char use[] = {(char)tolower((unsigned char)words.items[i][0]), '\0'};

        if (!strchr("dsum", *use) || strchr(words.items[i], '='))
            result = error_set(error, "'%s' is none of dedicated, shared, unique and multiple",
                               words.items[i]);
        else if (!strv_contains(uses, use))
            strv_add(uses, use);
    }
    strv_release(&words);
    return result;
}

static int use_hosts(struct line *line, const char *path, struct strv *hosts, int tasks,
                     struct error *error)
{
    bool by_task = !line_get(line, "nodes") && !line_get(line, "ntasks-per-node");
    struct hosts *distinct = hosts_create();
    struct strv names = {0};
    size_t count = by_task && tasks ? (size_t)tasks : hosts->count;
    int result = count > hosts->count
                     ? error_set(error, "%s has hosts for %zu tasks, but there are %d", path,
                                 hosts->count, tasks)
                     : 0;

    for (size_t i = 0; result == 0 && i < count; i++) {
        if (hosts->items[i][0] == '@')
            result = error_set(error, "%s names both hosts and a pool", path);
        else if (by_task || hosts_find(distinct, hosts->items[i]) < 0)
            strv_add(&names, hosts->items[i]);
        if (result == 0 && hosts_add(distinct, hosts->items[i], 0, error) < 0)
            result = error_set(error, "%s: %s", path, error->text);
    }
    char *list = strv_join(&names, ",");
    line_set(line, "hosts", list);
    if (by_task)
        line_set(line, "distribution", "arbitrary");
    free(list);
    strv_release(&names);
    hosts_destroy(distinct);
    return result;
}

static int use_pool(struct line *line, const char *path, const struct strv *hosts,
                    struct error *error)
{
    for (size_t i = 1; i < hosts->count; i++)
        if (strcmp(hosts->items[i], hosts->items[0]) != 0)
            return error_set(error, "%s names %s and %s, but a job has one pool", path,
                             hosts->items[0], hosts->items[i]);
    if (!is_in_job())
        line_set(line, "partition", hosts->items[0] + 1);
    return 0;
}

static int read_host_file(const char *path, struct line *line, int tasks, struct strv *uses,
                          struct error *error)
{
    struct strv lines = {0};
    struct strv hosts = {0};
    int result = file_read_lines(path, &lines, error);

    for (size_t i = 0; result == 0 && i < lines.count; i++)
        if ((result = read_host_line(lines.items[i], &hosts, uses, error)) < 0)
            error_set(error, "%s:%zu: %s", path, i + 1, error->text);
    if (result == 0 && hosts.count == 0)
        result = error_set(error, "%s names no host", path);
    else if (result == 0)
        result = hosts.items[0][0] == '@' ? use_pool(line, path, &hosts, error)
                                          : use_hosts(line, path, &hosts, tasks, error);
    strv_release(&hosts);
    strv_release(&lines);
    return result;
}

/* A step waits for its job's cores in any case. */
static void set_patience(const struct poe_settings *settings, struct line *line)
{
    long seconds =
        (long)count_of(settings, "retry") *
        (poe_settings_get(settings, "retrycount") ? count_of(settings, "retrycount") : 1);

    if (poe_settings_is(settings, "retry", "wait") || getenv(POOL_JOB_VARIABLE))
        return;
    if (seconds > 0)
        line_setf(line, "immediate", "%ld", seconds);
    else
        line_set(line, "immediate", NULL);
}

static int set_affinity(const char *how, struct line *line, int *cores, struct error *error)
{
    size_t length = strcspn(how, ":");
    bool is_core = length == strlen("core") && strncasecmp(how, "core", length) == 0;

    if (is_core || (length == strlen("cpu") && strncasecmp(how, "cpu", length) == 0)) {
        line_set(line, "cpu-bind", is_core ? "cores" : "threads");
        if (!is_core)
            line_set(line, "hint", "multithread");
        if (quantity_parse_int(how[length] ? how + length + 1 : "1", 1, UINT16_MAX, cores, error) <
            0)
            return error_set(error, "-task_affinity: %s", error->text);
    } else if (strcasecmp(how, "mcm") == 0) {
        line_set(line, "cpu-bind", "ldoms");
        line_setf(line, "distribution", "%s:cyclic",
                  line_get(line, "distribution") ? "arbitrary" : "*");
    } else if (strcasecmp(how, "sni") == 0 || strcmp(how, "-1") == 0) {
        line_set(line, "cpu-bind", *how == '-' ? "none" : "ldoms");
    } else if (isdigit((unsigned char)*how)) {
        line_setf(line, "cpu-bind", "map_ldom:%s", how);
    } else {
        return error_set(
            error, "-task_affinity: '%s' is none of core[:N], cpu[:N], mcm, sni, a list and -1",
            how);
    }
    return 0;
}

static void add_device(const char *name, struct strv *words)
{
    if (strcasecmp(name, "sn_single") == 0 || strcasecmp(name, "css0") == 0)
        strv_add(words, "sn_single");
    else if (strcasecmp(name, "sn_all") == 0 || strcasecmp(name, "csss") == 0 ||
             strcasecmp(name, "ml0") == 0)
        strv_add(words, "sn_all");
    else
        strv_addf(words, "devname=%s", name);
}

/* Windows are taken only where a setting asks for them, and MPI is told only what one says. */
static void set_network(const struct poe_settings *settings, const struct strv *uses,
                        struct line *line)
{
    bool is_user_space = poe_settings_is(settings, "euilib", "us");
    struct strv words = {0};

    if (poe_settings_get(settings, "euilib"))
        strv_add(&words, is_user_space ? "us" : "ip");
    if (poe_settings_get(settings, "euidevice"))
        add_device(poe_settings_get(settings, "euidevice"), &words);
    if (poe_settings_get(settings, "devtype"))
        strv_addf(&words, "devtype=%s", poe_settings_get(settings, "devtype"));
    if (poe_settings_get(settings, "instances"))
        strv_addf(&words, "instances=%d",
                  poe_settings_is(settings, "instances", "max") ? MOST_INSTANCES
                                                                : count_of(settings, "instances"));
    strv_split(&words, poe_settings_get(settings, "msg_api"), ",");
    if (is_user_space && poe_settings_is(settings, "use_bulk_xfer", "yes"))
        strv_add(&words, "bulk_xfer");
    if (poe_settings_get(settings, "adapter_use"))
        strv_add(&words, poe_settings_get(settings, "adapter_use"));
    else if (strv_contains(uses, "d") || (is_user_space && !strv_contains(uses, "s")))
        strv_add(&words, "dedicated");
    char *list = strv_join(&words, ",");
    if (*list)
        line_set(line, "network", list);
    free(list);
    strv_release(&words);
}

int poe_partition_describe(const struct poe_settings *settings, struct line *line,
                           struct partition_size *size, struct error *error)
{
    const char *path = choose_host_file(settings);
    const char *affinity = poe_settings_get(settings, "task_affinity");
    struct strv uses = {0};

    *size = (struct partition_size){0};
    if (poe_settings_is(settings, "resd", "yes") && !is_in_job() && !pool_exists())
        return error_set(error, "-resd yes takes a pool, which 'muster pool start' makes");
    bool has_failed = count_tasks(settings, line, &size->tasks, error) < 0 ||
                      (path && read_host_file(path, line, size->tasks, &uses, error) < 0) ||
                      (affinity && set_affinity(affinity, line, &size->cores, error) < 0);
    if (!path && !is_in_job() && poe_settings_get(settings, "rmpool"))
        line_set(line, "partition", poe_settings_get(settings, "rmpool"));
    if (!is_in_job() &&
        (poe_settings_get(settings, "cpu_use") ? poe_settings_is(settings, "cpu_use", "unique")
                                               : strv_contains(&uses, "u")))
        line_set(line, "exclusive", NULL);
    set_patience(settings, line);
    set_network(settings, &uses, line);
    strv_release(&uses);
    return has_failed ? -1 : 0;
}
