#include "pool/schedule/config.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/memory.h"
#include "pool/schedule/settings.h"

const struct config_section *config_find(const struct config_sections *sections, const char *name)
{
    const json_t *place = json_object_get(sections->places, name);

    return place ? &sections->items[json_integer_value(place)] : NULL;
}

const struct config_section *config_user(const struct config *config, const char *name)
{
    const struct config_section *own = config_find(&config->users, name);

    return own ? own : &config->any_user;
}

static int add_section(struct reader *reader, struct config_sections *sections, const char *type,
                       const char *name)
{
    if (settings_check_name(name, reader->error) < 0)
        return -1;
    if (config_find(sections, name))
        return error_set(reader->error, "%s '%s' is defined twice", type, name);
    if (!sections->places)
        sections->places = json_object();
    json_object_set_new(sections->places, name, json_integer((json_int_t)sections->count));
    sections->items = xextend(sections->items, sections->count, sizeof *sections->items);
    reader->section = &sections->items[sections->count++];
    reader->section->name = xstrdup(name);
    return 0;
}

static int begin_section(struct reader *reader, const char *heading)
{
    struct config *config = reader->config;
    const struct {
        const char *word;
        enum section_type type;
        struct config_sections *named;
    } kinds[] = {
        {"pool", SECTION_POOL},
        {"cluster", SECTION_CLUSTER},
        {"users", SECTION_USER},
        {"database", SECTION_DATABASE},
        {"metrics", SECTION_METRICS},
        {"partition", SECTION_PARTITION, &config->partitions},
        {"switch", SECTION_SWITCH, &config->switches},
        {"account", SECTION_ACCOUNT, &config->accounts},
        {"user", SECTION_USER, &config->users},
    };
    struct strv words = {0};
    int result = error_set(reader->error,
                           "[%.60s] is none of [pool], [partition NAME], [switch NAME], [cluster], "
                           "[account NAME], [user NAME], [users], [database] and [metrics]",
                           heading);

    strv_release(&reader->keys);
    strv_split(&words, heading, " \t\"");
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        if (words.count != (kinds[i].named ? 2 : 1) ||
            strcasecmp(words.items[0], kinds[i].word) != 0)
            continue;
        reader->type = kinds[i].type;
        reader->section = &config->any_user;
        result =
            kinds[i].named ? add_section(reader, kinds[i].named, kinds[i].word, words.items[1]) : 0;
    }
    strv_release(&words);
    return result;
}

static int apply(struct reader *reader, const char *key, const char *value)
{
    struct error *error = reader->error;

    if (reader->type == SECTION_CLUSTER)
        return 0;
    if (reader->type == SECTION_NONE)
        return error_set(error, "'%.60s' stands before any section", key);
    error_set(error, "unknown setting '%.60s'; this section has", key);
    for (const struct setting *setting = settings; setting->key; setting++) {
        if (!(setting->types & reader->type))
            continue;
        error_set(error, "%s %s", error->text, setting->key);
        if (!ini_spells(key, setting->key))
            continue;
        if (strv_contains(&reader->keys, setting->key))
            return error_set(error, "%s is set twice", setting->key);
        strv_add(&reader->keys, setting->key);
        if (setting->set(reader, value) < 0)
            return error_set(error, "%s: %s", setting->key, error->text);
        return 0;
    }
    return -1;
}

static int read_line(struct reader *reader, char *text)
{
    struct ini_line line;

    if (ini_split(text, &line, reader->error) < 0)
        return -1;
    if (line.heading)
        return begin_section(reader, line.heading);
    return line.key ? apply(reader, line.key, line.value) : 0;
}

static int complete_user(const struct config *config, struct config_section *user,
                         struct error *error)
{
    const struct config_section *any = &config->any_user;

    for (int i = 0; i < CONFIG_LIMITS; i++)
        user->limits[i] = user->limits[i] ? user->limits[i] : any->limits[i];
    user->shares = user->shares ? user->shares : any->shares;
    user->max_submit_jobs = user->max_submit_jobs ? user->max_submit_jobs : any->max_submit_jobs;
    if (!user->default_account && any->default_account)
        user->default_account = xstrdup(any->default_account);
    if (user->default_account && !config_find(&config->accounts, user->default_account))
        return error_set(error, "DefaultAccount: there is no [account %s]", user->default_account);
    return 0;
}

/* What depends on several lines. */
static int complete(struct config *config, struct error *error)
{
    const struct config_database *database = &config->database;

    if (!database->host &&
        (database->port || database->name || database->user || database->password_file ||
         database->ssl_mode || database->ssl_root_cert))
        return error_set(error, "[database] needs a Host");
    if (config->metrics_address && !config->metrics_port)
        return error_set(error, "[metrics] needs a Port");
    for (size_t i = 0; i < config->users.count; i++)
        if (complete_user(config, &config->users.items[i], error) < 0)
            return -1;
    return complete_user(config, &config->any_user, error);
}

struct config *config_load(const char *path, struct error *error)
{
    struct reader reader = {xcalloc(1, sizeof *reader.config), .switched = json_object(),
                            .error = error};
    struct strv lines = {0};
    bool absent = access(path, F_OK) < 0 && errno == ENOENT;
    int result = absent ? 0 : file_read_lines(path, &lines, error);

    for (size_t i = 0; result == 0 && i < lines.count; i++)
        if (read_line(&reader, lines.items[i]) < 0)
            result = error_set(error, "%s:%zu: %s", path, i + 1, error->text);
    if (result == 0 && complete(reader.config, error) < 0)
        result = error_set(error, "%s: %s", path, error->text);
    strv_release(&lines);
    strv_release(&reader.keys);
    json_decref(reader.switched);
    if (result == 0)
        return reader.config;
    config_destroy(reader.config);
    return NULL;
}

void config_release_people(struct config_people *people)
{
    strv_release(&people->users);
    strv_release(&people->groups);
}

static void release_sections(struct config_sections *sections)
{
    for (size_t i = 0; i < sections->count; i++) {
        free(sections->items[i].name);
        free(sections->items[i].default_account);
        strv_release(&sections->items[i].nodes);
        config_release_people(&sections->items[i].people);
    }
    free(sections->items);
    json_decref(sections->places);
}

void config_destroy(struct config *config)
{
    if (!config)
        return;
    release_sections(&config->partitions);
    release_sections(&config->switches);
    release_sections(&config->accounts);
    release_sections(&config->users);
    config_release_people(&config->administrators);
    free(config->any_user.default_account);
    free(config->database.host);
    free(config->database.port);
    free(config->database.name);
    free(config->database.user);
    free(config->database.password_file);
    free(config->database.ssl_mode);
    free(config->database.ssl_root_cert);
    free(config->metrics_address);
    free(config->metrics_port);
    free(config->prefix);
    free(config);
}
