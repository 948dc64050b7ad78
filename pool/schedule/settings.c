#include "pool/schedule/settings.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostrange.h"
#include "base/ini.h"
#include "base/memory.h"
#include "base/quantity.h"

enum {
    MAX_NAME = 36,
    MAX_LISTED_NODES = 2 * HOSTRANGE_MAX_NAMES
};

int settings_check_name(const char *name, struct error *error)
{
    if (strlen(name) > MAX_NAME)
        return error_set(error, "a name may have at most %d characters", MAX_NAME);
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_.", *at))
            return error_set(error, "the name '%s' may have only letters, digits and - _ .", name);
    return 0;
}

static int set_prefix(struct reader *reader, const char *value)
{
    size_t length = strlen(value);

    length -= length && value[length - 1] == '-';
    free(reader->config->prefix);
    reader->config->prefix = length ? xstrndup(value, length) : NULL;
    return settings_check_name(value, reader->error);
}

static int set_least_loaded(struct reader *reader, const char *value)
{
    return ini_parse_flag(value, &reader->config->least_loaded, reader->error);
}

static int set_nodes(struct reader *reader, const char *value)
{
    if (!*value)
        return error_set(reader->error, "the list is empty");
    if (reader->type == SECTION_PARTITION && strcasecmp(value, "all") == 0)
        return 0;
    if (hostrange_expand(value, &reader->section->nodes, reader->error) < 0)
        return -1;
    if ((reader->node_count += reader->section->nodes.count) > MAX_LISTED_NODES)
        return error_set(reader->error, "the file's lists have more than %d nodes in all",
                         MAX_LISTED_NODES);
    return 0;
}

static int set_switched(struct reader *reader, const char *value)
{
    const struct strv *nodes = &reader->section->nodes;

    if (set_nodes(reader, value) < 0)
        return -1;
    for (size_t i = 0; i < nodes->count; i++) {
        if (json_object_get(reader->switched, nodes->items[i]))
            return error_set(reader->error, "node '%s' has a switch already", nodes->items[i]);
        json_object_set_new_nocheck(reader->switched, nodes->items[i], json_null());
    }
    return 0;
}

static int set_default(struct reader *reader, const char *value)
{
    if (ini_parse_flag(value, &reader->section->is_default, reader->error) < 0)
        return -1;
    for (struct config_section *other = reader->config->partitions.items;
         reader->section->is_default && other < reader->section; other++)
        if (other->is_default)
            return error_set(reader->error, "partition '%s' is the default already", other->name);
    return 0;
}

static int set_time(struct reader *reader, const char *value, double *seconds)
{
    const struct config_section *section = reader->section;

    if (quantity_parse_time_limit(value, seconds, reader->error) < 0)
        return -1;
    if (section->max_time && section->default_time > section->max_time)
        return error_set(reader->error, "DefaultTime is longer than MaxTime");
    return 0;
}

static int set_max_time(struct reader *reader, const char *value)
{
    return set_time(reader, value, &reader->section->max_time);
}

static int set_default_time(struct reader *reader, const char *value)
{
    return set_time(reader, value, &reader->section->default_time);
}

static int set_cap(struct reader *reader, const char *value)
{
    if (strcasecmp(value, "unlimited") == 0)
        return 0;
    return quantity_parse_int(value, 1, INT_MAX, &reader->section->max_cpus_per_node,
                              reader->error);
}

static int set_text(struct reader *reader, const char *value, char **text)
{
    free(*text);
    *text = xstrdup(value);
    return *value ? 0 : error_set(reader->error, "the value is empty");
}

/* An empty list would admit everybody. */
static int set_list(struct reader *reader, const char *value, struct strv *list)
{
    strv_split(list, value, ", \t");
    return list->count ? 0 : error_set(reader->error, "the list is empty");
}

static int set_limit(struct reader *reader, const char *value, int *limit)
{
    *limit = INT_MAX;
    return strcasecmp(value, "unlimited") == 0
               ? 0
               : quantity_parse_int(value, 1, INT_MAX, limit, reader->error);
}

static int set_port(struct reader *reader, const char *value, char **port)
{
    return quantity_parse_int(value, 1, 65535, &(int){0}, reader->error) < 0
               ? -1
               : set_text(reader, value, port);
}

#define SETTER(name, kind, member)                                                                 \
    static int name(struct reader *reader, const char *value)                                      \
    {                                                                                              \
        return set_##kind(reader, value, &reader->member);                                         \
    }

SETTER(set_administrators, list, config->administrators.users)
SETTER(set_administrator_groups, list, config->administrators.groups)
SETTER(set_users, list, section->people.users)
SETTER(set_groups, list, section->people.groups)
SETTER(set_max_jobs, limit, section->limits[CONFIG_JOBS])
SETTER(set_max_cores, limit, section->limits[CONFIG_CORES])
SETTER(set_max_gpus, limit, section->limits[CONFIG_GPUS])
SETTER(set_max_submit_jobs, limit, section->max_submit_jobs)
SETTER(set_default_account, text, section->default_account)
SETTER(set_database_host, text, config->database.host)
SETTER(set_database_port, port, config->database.port)
SETTER(set_database_name, text, config->database.name)
SETTER(set_database_user, text, config->database.user)
SETTER(set_password_file, text, config->database.password_file)
SETTER(set_root_cert, text, config->database.ssl_root_cert)
SETTER(set_metrics_address, text, config->metrics_address)
SETTER(set_metrics_port, port, config->metrics_port)

static int set_shares(struct reader *reader, const char *value)
{
    return quantity_parse_int(value, 1, INT_MAX, &reader->section->shares, reader->error);
}

static int set_requires_account(struct reader *reader, const char *value)
{
    return ini_parse_flag(value, &reader->config->requires_account, reader->error);
}

static int set_fair_share(struct reader *reader, const char *value)
{
    bool is_fair = true;
    int result = ini_parse_flag(value, &is_fair, reader->error);

    reader->config->ignores_usage = !is_fair;
    return result;
}

static int set_half_life(struct reader *reader, const char *value)
{
    if (quantity_parse_time_limit(value, &reader->config->half_life, reader->error) < 0)
        return -1;
    return reader->config->half_life > 0 ? 0 : error_set(reader->error, "it needs a length");
}

static int set_ssl_mode(struct reader *reader, const char *value)
{
    static const char *const modes[] = {"disable", "prefer", "require", "verify-ca", "verify-full"};

    for (size_t i = 0; i < LENGTH(modes); i++)
        if (strcasecmp(value, modes[i]) == 0)
            return set_text(reader, modes[i], &reader->config->database.ssl_mode);
    return error_set(reader->error,
                     "'%s' is none of disable, prefer, require, verify-ca and verify-full", value);
}

const struct setting settings[] = {
    {SECTION_POOL, "PartitionPrefix", set_prefix},
    {SECTION_POOL, "LeastLoaded", set_least_loaded},
    {SECTION_POOL, "Administrators", set_administrators},
    {SECTION_POOL, "AdministratorGroups", set_administrator_groups},
    {SECTION_POOL, "RequireAccount", set_requires_account},
    {SECTION_POOL, "FairShare", set_fair_share},
    {SECTION_POOL, "FairShareHalfLife", set_half_life},
    {SECTION_PARTITION, "Nodes", set_nodes},
    {SECTION_PARTITION, "Default", set_default},
    {SECTION_PARTITION, "MaxTime", set_max_time},
    {SECTION_PARTITION, "DefaultTime", set_default_time},
    {SECTION_PARTITION, "MaxCPUsPerNode", set_cap},
    {SECTION_PARTITION, "AllowUsers", set_users},
    {SECTION_PARTITION, "AllowGroups", set_groups},
    {SECTION_SWITCH, "Nodes", set_switched},
    {SECTION_ACCOUNT, "Users", set_users},
    {SECTION_ACCOUNT, "Groups", set_groups},
    {SECTION_ACCOUNT | SECTION_USER, "Shares", set_shares},
    {SECTION_ACCOUNT | SECTION_USER, "MaxJobs", set_max_jobs},
    {SECTION_ACCOUNT | SECTION_USER, "MaxCores", set_max_cores},
    {SECTION_ACCOUNT | SECTION_USER, "MaxGPUs", set_max_gpus},
    {SECTION_USER, "MaxSubmitJobs", set_max_submit_jobs},
    {SECTION_USER, "DefaultAccount", set_default_account},
    {SECTION_DATABASE, "Host", set_database_host},
    {SECTION_DATABASE, "Port", set_database_port},
    {SECTION_DATABASE, "Name", set_database_name},
    {SECTION_DATABASE, "User", set_database_user},
    {SECTION_DATABASE, "PasswordFile", set_password_file},
    {SECTION_DATABASE, "SSLMode", set_ssl_mode},
    {SECTION_DATABASE, "SSLRootCert", set_root_cert},
    {SECTION_METRICS, "Address", set_metrics_address},
    {SECTION_METRICS, "Port", set_metrics_port},
    {0},
};
