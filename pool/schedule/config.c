/* inih takes each line apart. It has small fixed buffers, and is silent about a section without
 * settings; so it is shown a line at a time, and only up to the value. */
#include "pool/schedule/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "pool/schedule/list.h"

enum {
    MAX_NAME = 36 /* inih cuts a heading at 49 bytes */
};

enum section_type {
    SECTION_NONE,
    SECTION_POOL,
    SECTION_PARTITION,
    SECTION_SWITCH
};

struct reader {
    struct config *config;
    enum section_type type;
    struct config_section *section; /* of a partition or switch */
    struct strv keys;               /* that the section has set */
    struct list switched;           /* the names of nodes that have a switch, sorted */
    const char *value;              /* of the present line */
    int result;
    struct error *error;
};

static int check_name(const char *name, struct error *error)
{
    if (strlen(name) > MAX_NAME)
        return error_set(error, "a name may have at most %d characters", MAX_NAME);
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_.", *at))
            return error_set(error, "the name '%s' may have only letters, digits and - _ .", name);
    return 0;
}

static int add_section(struct reader *reader, struct config_sections *sections, const char *type,
                       const char *name)
{
    if (check_name(name, reader->error) < 0)
        return -1;
    for (size_t i = 0; i < sections->count; i++)
        if (strcmp(sections->items[i].name, name) == 0)
            return error_set(reader->error, "%s '%s' is defined twice", type, name);
    sections->items = xextend(sections->items, sections->count, sizeof *sections->items);
    reader->section = &sections->items[sections->count++];
    reader->section->name = xstrdup(name);
    return 0;
}

static int begin_section(struct reader *reader, const char *heading)
{
    struct config *config = reader->config;
    struct strv words = {0};
    int result = 0;

    strv_release(&reader->keys);
    strv_split(&words, heading, " \t\"");
    if (words.count == 1 && strcasecmp(words.items[0], "pool") == 0) {
        reader->type = SECTION_POOL;
    } else if (words.count == 2 && strcasecmp(words.items[0], "partition") == 0) {
        reader->type = SECTION_PARTITION;
        result = add_section(reader, &config->partitions, "partition", words.items[1]);
    } else if (words.count == 2 && strcasecmp(words.items[0], "switch") == 0) {
        reader->type = SECTION_SWITCH;
        result = add_section(reader, &config->switches, "switch", words.items[1]);
    } else {
        result = error_set(reader->error, "[%s] is not [pool], [partition NAME] or [switch NAME]",
                           heading);
    }
    strv_release(&words);
    return result;
}

static int parse_flag(const char *text, bool *flag, struct error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

    for (size_t i = 0; i < LENGTH(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *flag = i % 2;
            return 0;
        }
    return error_set(error, "'%s' is neither yes nor no", text);
}

static int set_prefix(struct reader *reader, const char *value)
{
    size_t length = strlen(value);

    length -= length && value[length - 1] == '-';
    free(reader->config->prefix);
    reader->config->prefix = length ? xstrndup(value, length) : NULL;
    return check_name(value, reader->error);
}

static int set_least_loaded(struct reader *reader, const char *value)
{
    return parse_flag(value, &reader->config->least_loaded, reader->error);
}

static int set_nodes(struct reader *reader, const char *value)
{
    if (!*value)
        return error_set(reader->error, "the list is empty");
    if (reader->type == SECTION_PARTITION && strcasecmp(value, "all") == 0)
        return 0;
    return hostrange_expand(value, &reader->section->nodes, reader->error);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int set_switched(struct reader *reader, const char *value)
{
    const struct strv *nodes = &reader->section->nodes;

    if (set_nodes(reader, value) < 0)
        return -1;
    for (size_t i = 0; i < nodes->count; i++) {
        if (list_find(&reader->switched, nodes->items[i], compare_names))
            return error_set(reader->error, "node '%s' has a switch already", nodes->items[i]);
        list_insert(&reader->switched, nodes->items[i], compare_names);
    }
    return 0;
}

static int set_default(struct reader *reader, const char *value)
{
    if (parse_flag(value, &reader->section->is_default, reader->error) < 0)
        return -1;
    for (struct config_section *other = reader->config->partitions.items; other < reader->section;
         other++)
        if (other->is_default && reader->section->is_default)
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

static const struct setting {
    enum section_type type;
    const char *key;
    int (*set)(struct reader *reader, const char *value);
} settings[] = {
    {SECTION_POOL, "PartitionPrefix", set_prefix},
    {SECTION_POOL, "LeastLoaded", set_least_loaded},
    {SECTION_PARTITION, "Nodes", set_nodes},
    {SECTION_PARTITION, "Default", set_default},
    {SECTION_PARTITION, "MaxTime", set_max_time},
    {SECTION_PARTITION, "DefaultTime", set_default_time},
    {SECTION_PARTITION, "MaxCPUsPerNode", set_cap},
    {SECTION_SWITCH, "Nodes", set_switched},
};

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

    if (reader->type == SECTION_NONE)
        return error_set(error, "'%s' stands before any section", key);
    error_set(error, "unknown setting '%s'; this section has", key);
    for (const struct setting *setting = settings; setting < settings + LENGTH(settings);
         setting++) {
        if (setting->type != reader->type)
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

struct config *config_load(const char *path, struct error *error)
{
    struct reader reader = {xcalloc(1, sizeof *reader.config), .error = error};
    struct strv lines = {0};
    bool absent = access(path, F_OK) < 0 && errno == ENOENT;
    int result = absent ? 0 : file_read_lines(path, &lines, error);

    for (size_t i = 0; result == 0 && i < lines.count; i++)
        if (read_line(&reader, lines.items[i]) < 0)
            result = error_set(error, "%s:%zu: %s", path, i + 1, error->text);
    strv_release(&lines);
    strv_release(&reader.keys);
    list_release(&reader.switched);
    if (result == 0)
        return reader.config;
    config_destroy(reader.config);
    return NULL;
}

static void release_sections(struct config_sections *sections)
{
    for (size_t i = 0; i < sections->count; i++) {
        free(sections->items[i].name);
        strv_release(&sections->items[i].nodes);
    }
    free(sections->items);
}

void config_destroy(struct config *config)
{
    if (!config)
        return;
    release_sections(&config->partitions);
    release_sections(&config->switches);
    free(config->prefix);
    free(config);
}
