/* inih takes each line apart. It has small fixed buffers, and is silent about a section without
 * settings; so it is shown a line at a time, and only up to the value. */
#include "pool/schedule/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "pool/schedule/settings.h"

const struct config_section *config_find(const struct config_sections *sections, const char *name)
{
    for (size_t i = 0; i < sections->count; i++)
        if (strcmp(sections->items[i].name, name) == 0)
            return &sections->items[i];
    return NULL;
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
                           "[%s] is none of [pool], [partition NAME], [switch NAME], [cluster], "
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

/* `max_time` is `MaxTime`. */
static bool spells(const char *text, const char *key)
{
    for (;; text++, key++) {
        text += strspn(text, "_- ");
        if (!*text || tolower((unsigned char)*text) != tolower((unsigned char)*key))
            return !*text && !*key;
    }
}

static int apply(struct reader *reader, const char *key)
{
    struct error *error = reader->error;

    if (reader->type == SECTION_CLUSTER)
        return 0;
    if (reader->type == SECTION_NONE)
        return error_set(error, "'%s' stands before any section", key);
    error_set(error, "unknown setting '%s'; this section has", key);
    for (const struct setting *setting = settings; setting->key; setting++) {
        if (!(setting->types & reader->type))
            continue;
        error_set(error, "%s %s", error->text, setting->key);
        if (!spells(key, setting->key))
            continue;
        if (strv_contains(&reader->keys, setting->key))
            return error_set(error, "%s is set twice", setting->key);
        strv_add(&reader->keys, setting->key);
        if (setting->set(reader, reader->value) < 0)
            return error_set(error, "%s: %s", setting->key, error->text);
        return 0;
    }
    return -1;
}

static int on_setting(void *context, const char *heading, const char *key, const char *value)
{
    struct reader *reader = context;

    reader->result = reader->value ? apply(reader, key) : begin_section(reader, heading);
    return 1;
}

static void cut_comment(char *line)
{
    char *end = line;

    while (*end && !(strchr(";#", *end) && (end == line || isblank((unsigned char)end[-1]))))
        end++;
    while (end > line && isblank((unsigned char)end[-1]))
        end--;
    *end = '\0';
}

static const char *unquote(char *value)
{
    value += strspn(value, " \t");
    size_t length = strlen(value);

    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static int read_line(struct reader *reader, char *line)
{
    cut_comment(line);
    if (!*line)
        return 0;
    bool heading = *line == '[';
    size_t length = strcspn(line, heading ? "]" : "=:");

    if (!line[length] || (heading && line[length + 1]))
        return error_set(reader->error, "'%.60s' is neither [SECTION] nor NAME = VALUE", line);
    /* A heading is followed by a setting of no meaning, so that inih tells of it. */
    char *shown = xasprintf(heading ? "%.*s\nx=" : "%.*s", (int)length + 1, line);

    reader->value = heading ? NULL : unquote(line + length + 1);
    if (ini_parse_string(shown, on_setting, reader) != 0)
        reader->result = error_set(reader->error, "the name in '%.60s' is too long", line);
    free(shown);
    return reader->result;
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
    struct reader reader = {xcalloc(1, sizeof *reader.config), .error = error};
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
    list_release(&reader.switched);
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
