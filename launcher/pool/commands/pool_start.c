/* muster pool start */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/commands/run_options.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/commands/pool.h"
#include "launcher/pool/commands/starter.h"
#include "launcher/pool/route.h"

#define CONFIG_NAME "pool.ini"

struct start {
    struct strv words; /* the options that `muster run` has too, for its parser */
    char *config;
    char *folder;
    struct request *request;
    bool is_running;
};

#define AS_RUN(function, name)                                                                     \
    static int function(void *start, const char *value, struct error *error)                       \
    {                                                                                              \
        strv_addf(&((struct start *)start)->words, "--" name "=%s", value);                        \
        return 0;                                                                                  \
    }
AS_RUN(set_hosts, "hosts")
AS_RUN(set_hostfile, "hostfile")
AS_RUN(set_rsh, "rsh")
OPTION_TEXT(set_config, start, config)

static const struct option_table table = {
    "muster pool start [OPTIONS]",
    "Starts your pool, or brings it back with its queue. Without hosts, a new pool\n"
    "takes the surrounding allocation, or else this machine.\n",
    (const struct option_row[]){
        {"hosts", 'w', "LIST", "use these: [USER@]NAME, such as n[1-4]", set_hosts},
        {"hostfile", 'F', "FILE", "use the hosts in FILE", set_hostfile},
        {"rsh", 0, "COMMAND", "reach hosts with this instead of ssh", set_rsh},
        {"config", 0, "FILE", "take partitions from FILE, also while it runs", set_config},
        {0},
    },
};

/* Fails where a pool may be running that cannot be used from here. */
static int look_for_pool(struct start *start, struct error *error)
{
    json_t *status = client_ask(POOL_STATUS, json_object(), error);
    json_t *address = status ? NULL : route_read_address(start->folder, &(struct error){0});
    int result = 0;

    start->is_running = status != NULL;
    if (address && route_is_remote(address))
        result = error_set(error, "%s. If that host is gone for good, remove %s/" POOL_ADDRESS_FILE,
                           error->text, start->folder);
    else if (address && !route_is_dead(address))
        result = -1;
    json_decref(address);
    json_decref(status);
    return result;
}

static int start_or_reload(const struct start *start, struct error *error)
{
    if (!start->is_running)
        return starter_run(start->folder, start->request, error);
    json_t *reply = start->config ? client_ask(POOL_RELOAD, json_object(), error) : json_object();

    json_decref(reply);
    return reply ? 0 : -1;
}

/* musterd is the judge of a configuration, so the old one is kept until it has accepted this. */
static int start_with_config(const struct start *start, struct error *error)
{
    char *path = xasprintf("%s/" CONFIG_NAME, start->folder);
    char *kept = xasprintf("%s.old", path);
    struct buffer text = {0};
    int result = file_read(start->config, FILE_MAX_TEXT, &text, error);

    unlink(kept);
    if (result == 0 && rename(path, kept) < 0 && errno != ENOENT) {
        result = error_system(error, "cannot replace %s", path);
    } else if (result == 0 && (file_replace(path, text.data, text.size, error) < 0 ||
                               start_or_reload(start, error) < 0)) {
        const char *name = strstr(error->text, "/" CONFIG_NAME ":");

        if (name && *error->text == '/')
            error_set(error, "%s%s", start->config, strchr(name, ':'));
        if (rename(kept, path) < 0)
            unlink(path);
        result = -1;
    }
    unlink(kept);
    buffer_release(&text);
    free(kept);
    free(path);
    return result;
}

/* Of two that start at once, the second finds the pool running. */
static int start_in_turn(struct start *start, struct error *error)
{
    int turn = open(start->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    flock(turn, LOCK_EX);
    int result = look_for_pool(start, error);
    if (result == 0)
        result = start->config ? start_with_config(start, error) : start_or_reload(start, error);
    close(turn);
    return result;
}

static int start_pool(struct start *start, struct error *error)
{
    const struct option_table plain = {.rows = (const struct option_row[]){{0}}};

    if (run_options_parse_for(&plain, NULL, start->request, (int)start->words.count,
                              start->words.items, error) < 0 ||
        starter_make_folder(start->folder, error) < 0 || start_in_turn(start, error) < 0)
        return -1;
    if (start->is_running)
        fprintf(stderr, "muster: the pool is running already%s%s\n",
                start->config ? ", and has taken the new configuration" : "",
                start->request->hosts ? "; 'muster nodes add' gives it more hosts" : "");
    return starter_await_nodes(error);
}

int pool_start(int argc, char **argv)
{
    struct start start = {.folder = pool_folder(), .request = request_create()};
    struct error error;

    pool_choose_own();
    strv_add(&start.words, argv[0]);
    int parsed = client_parse(&table, (struct option_group[]){{table.rows, &start}, {0}}, argc,
                              argv, NULL, &error);
    int status = parsed < 0                       ? options_status(parsed, "pool start", &error)
                 : start_pool(&start, &error) < 0 ? client_fail(&error)
                                                  : 0;

    request_destroy(start.request);
    strv_release(&start.words);
    free(start.folder);
    free(start.config);
    return status;
}
