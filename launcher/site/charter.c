#include "launcher/site/charter.h"

#include <ctype.h>
#include <dirent.h>
#include <pwd.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/ini.h"
#include "base/memory.h"
#include "base/quantity.h"

#define SUFFIX ".ini"
#define DEFAULT_USER "muster"
#define DEFAULT_SCRIPT_TIMEOUT 300.0
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

enum {
    DEFAULT_PORT = 6830,
    LONGEST_NAME = 36
};

static int set_text(void *member, const char *value, struct error *error)
{
    free(*(char **)member);
    *(char **)member = xstrdup(value);
    return *value ? 0 : error_set(error, "it is empty");
}

static int set_path(void *member, const char *value, struct error *error)
{
    return *value == '/' ? set_text(member, value, error)
                         : error_set(error, "'%s' is not an absolute path", value);
}

static int set_name(void *member, const char *value, struct error *error)
{
    return strcmp(*(char **)member, value) == 0
               ? 0
               : error_set(error, "commands look for '%s' in a file named %s" SUFFIX, value, value);
}

static int set_port(void *member, const char *value, struct error *error)
{
    return quantity_parse_int(value, 1, 65535, member, error);
}

static int set_seconds(void *member, const char *value, struct error *error)
{
    if (quantity_parse_seconds(value, member, error) < 0)
        return -1;
    return *(double *)member > 0 && *(double *)member <= 24 * 3600
               ? 0
               : error_set(error, "it must be above 0, and at most a day");
}

static int set_flag(void *member, const char *value, struct error *error)
{
    return ini_parse_flag(value, member, error);
}

static const struct setting {
    const char *key;
    size_t offset;
    int (*set)(void *member, const char *value, struct error *error);
} settings[] = {
    {"Name", offsetof(struct charter, name), set_name},
    {"Controller", offsetof(struct charter, controller), set_text},
    {"Port", offsetof(struct charter, port), set_port},
    {"User", offsetof(struct charter, user), set_text},
    {"MungeSocket", offsetof(struct charter, munge_socket), set_path},
    {"State", offsetof(struct charter, state), set_path},
    {"Nodes", offsetof(struct charter, nodes), set_text},
    {"Prolog", offsetof(struct charter, prolog), set_path},
    {"Epilog", offsetof(struct charter, epilog), set_path},
    {"ScriptTimeout", offsetof(struct charter, script_timeout), set_seconds},
    {"Default", offsetof(struct charter, is_default), set_flag},
    {"RootJobs", offsetof(struct charter, root_jobs), set_flag},
    {"RequireControllers", offsetof(struct charter, needs_controllers), set_flag},
};

static int apply(struct charter *charter, struct ini_line line, bool seen[], struct error *error)
{
    error_set(error, "unknown setting '%.60s'; this section has", line.key);
    for (size_t i = 0; i < LENGTH(settings); i++) {
        error_set(error, "%s %s", error->text, settings[i].key);
        if (!ini_spells(line.key, settings[i].key))
            continue;
        if (seen[i])
            return error_set(error, "%s is set twice", settings[i].key);
        seen[i] = true;
        if (settings[i].set((char *)charter + settings[i].offset, line.value, error) < 0)
            return error_set(error, "%s: %s", settings[i].key, error->text);
        return 0;
    }
    return -1;
}

/* A flaw in another section is the controller's to refuse, and must not stop every command. */
static int read_section(struct charter *charter, const struct strv *lines, struct error *error)
{
    bool seen[LENGTH(settings)] = {0};
    bool is_inside = false;

    for (size_t i = 0; i < lines->count; i++) {
        struct ini_line line;
        int result = ini_split(lines->items[i], &line, error);

        if (*lines->items[i] == '[')
            is_inside = line.heading && ini_spells(line.heading, "cluster");
        else if (is_inside && (result < 0 || (line.key && apply(charter, line, seen, error) < 0)))
            return error_set(error, "%s:%zu: %s", charter->path, i + 1, error->text);
    }
    if (!charter->controller || !charter->nodes)
        return error_set(error, "%s needs a section [cluster] with Controller and Nodes",
                         charter->path);
    return 0;
}

static bool is_name(const char *text, size_t length)
{
    return length > 0 && length <= LONGEST_NAME && isalnum((unsigned char)*text) &&
           strspn(text, NAME_CHARACTERS) >= length;
}

/* The length of NAME in NAME.ini, or 0. */
static size_t measure_name(const char *file)
{
    const char *suffix = strrchr(file, '.');

    return suffix && strcmp(suffix, SUFFIX) == 0 && is_name(file, (size_t)(suffix - file))
               ? (size_t)(suffix - file)
               : 0;
}

struct charter *charter_create(const char *name, const char *controller, int port, const char *user)
{
    struct charter *charter = xmalloc(sizeof *charter);

    *charter = (struct charter){.name = xstrdup(name),
                                .controller = controller ? xstrdup(controller) : NULL,
                                .port = port,
                                .user = xstrdup(user ? user : DEFAULT_USER),
                                .state = xasprintf("/var/lib/muster/%s", name),
                                .script_timeout = DEFAULT_SCRIPT_TIMEOUT,
                                .needs_controllers = true};
    return charter;
}

struct charter *charter_load(const char *path, struct error *error)
{
    char *name = xstrndup(basename(path), measure_name(basename(path)));
    struct charter *charter = charter_create(name, NULL, DEFAULT_PORT, NULL);
    struct strv lines = {0};
    int result = *name ? file_read_lines(path, &lines, error)
                       : error_set(error,
                                   "%s is not named NAME" SUFFIX
                                   ", with up to %d letters, digits and - _ . for the cluster",
                                   path, LONGEST_NAME);

    charter->path = xstrdup(path);
    if (result == 0)
        result = read_section(charter, &lines, error);
    strv_release(&lines);
    free(name);
    if (result == 0)
        return charter;
    charter_destroy(charter);
    return NULL;
}

void charter_destroy(struct charter *charter)
{
    if (!charter)
        return;
    char *texts[] = {charter->path,  charter->name,         charter->controller,
                     charter->user,  charter->munge_socket, charter->state,
                     charter->nodes, charter->prolog,       charter->epilog};

    for (size_t i = 0; i < LENGTH(texts); i++)
        free(texts[i]);
    free(charter);
}

static const char *folder(void)
{
    const char *named = getenv(CHARTER_FOLDER_VARIABLE);

    return named && *named ? named : SYSCONFDIR "/muster";
}

void charter_list(struct strv *names)
{
    struct dirent **entries = NULL;
    int count = scandir(folder(), &entries, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        if (measure_name(entries[i]->d_name))
            strv_adopt(names, xstrndup(entries[i]->d_name, measure_name(entries[i]->d_name)));
        free(entries[i]);
    }
    free(entries);
}

struct charter *charter_find(const char *name, struct error *error)
{
    struct strv names = {0};

    charter_list(&names);
    char *path = xasprintf("%s/%s" SUFFIX, folder(), name);
    char *known = strv_join(&names, ", ");
    error_set(error, "there is no cluster '%.60s'; %s has %s", name, folder(),
              *known ? known : "none");
    struct charter *charter = strv_contains(&names, name) ? charter_load(path, error) : NULL;
    free(known);
    free(path);
    strv_release(&names);
    return charter;
}

char *charter_default_name(void)
{
    struct strv names = {0};

    charter_list(&names);
    char *chosen = names.count == 1 ? xstrdup(names.items[0]) : NULL;
    for (size_t i = 0; !chosen && i < names.count; i++) {
        struct charter *charter = charter_find(names.items[i], &(struct error){0});

        if (charter && charter->is_default)
            chosen = xstrdup(charter->name);
        charter_destroy(charter);
    }
    strv_release(&names);
    return chosen;
}

int charter_uid(const struct charter *charter, uid_t *uid, struct error *error)
{
    const struct passwd *user = getpwnam(charter->user);

    if (!user)
        return error_set(error, "this host has no user '%s', whom the cluster %s runs as",
                         charter->user, charter->name);
    *uid = user->pw_uid;
    return *uid ? 0 : error_set(error, "the cluster %s must not run as root", charter->name);
}

char *charter_socket(const struct charter *charter)
{
    return xasprintf("musterd-cluster-%s-%d", charter->name, charter->port);
}
