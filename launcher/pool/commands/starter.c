#include "launcher/pool/commands/starter.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostrange.h"
#include "base/wire.h"
#include "launcher/pool/commands/cell.h"
#include "launcher/pool/commands/client.h"
#include "launcher/pool/route.h"
#include "launcher/process.h"
#include "launcher/tree/remote.h"

enum {
    READY_FD = 3,
    LATE_SECONDS = 5,
    FIRST_PAUSE_MICROSECONDS = 2000,
    LAST_PAUSE_MICROSECONDS = 100000,
};

int starter_make_folder(const char *folder, struct error *error)
{
    struct stat status;

    file_make_parents(folder);
    if ((mkdir(folder, 0700) < 0 && errno != EEXIST) || stat(folder, &status) < 0)
        return error_system(error, "cannot make %s", folder);
    if (!S_ISDIR(status.st_mode))
        return error_set(error, "%s is not a folder", folder);
    if (status.st_uid != geteuid())
        return error_set(
            error, "%s belongs to another user; set " POOL_VARIABLE " to a folder of your own",
            folder);
    if (status.st_mode & S_ISVTX)
        return error_set(error, "%s is a shared folder; set " POOL_VARIABLE " to one inside it",
                         folder);
    if ((status.st_mode & 077) && chmod(folder, 0700) < 0)
        return error_system(error, "cannot make %s private", folder);
    return 0;
}

static char *list_hosts(const struct hosts *hosts)
{
    struct strv logins = {0};

    for (size_t i = 0; i < hosts_count(hosts); i++) {
        struct host host = hosts_at(hosts, i);
        bool is_ipv6 = strchr(host.name, ':');
        struct buffer login = {0};

        if (host.user)
            buffer_printf(&login, "%s@", host.user);
        buffer_printf(&login, is_ipv6 ? "[%s]" : "%s", host.name);
        if (host.slots)
            buffer_printf(&login, ":%d", host.slots);
        strv_adopt(&logins, buffer_take(&login));
    }
    char *list = hostrange_compress(&logins);
    strv_release(&logins);
    return list;
}

static void make_command(const char *folder, const struct request *request, struct strv *argv)
{
    char *own = process_own_path();
    json_t *rsh = remote_shell(&request->rsh);

    strv_addf(argv, "%.*smusterd", (int)(basename(own) - own), own);
    strv_add(argv, "--folder");
    strv_add(argv, folder);
    if (request->hosts) {
        strv_add(argv, "--hosts");
        strv_adopt(argv, list_hosts(request->hosts));
    }
    for (size_t i = 0; i < request->rsh.count; i++) {
        strv_add(argv, "--rsh");
        strv_adopt(argv, wire_to_text(json_array_get(rsh, i)));
    }
    strv_add(argv, "--ready-fd");
    strv_addf(argv, "%d", READY_FD);
    json_decref(rsh);
    free(own);
}

/* A daemon that held its caller's pipes would keep their readers waiting. */
static void withhold_descriptors(struct strv *withheld)
{
    DIR *list = opendir("/proc/self/fd");

    for (struct dirent *entry; list && (entry = readdir(list));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0)
            strv_add(withheld, entry->d_name);
    }
    if (list)
        closedir(list);
}

static int spawn(const struct strv *argv, int input, int log, int ready, struct error *error)
{
    struct strv withheld = {0};

    withhold_descriptors(&withheld);
    pid_t pid = process_start(&(struct process_setting){.path = argv->items[0],
                                                        .argv = argv->items,
                                                        .stdio = {input, PROCESS_NULL, log},
                                                        .passed = &ready,
                                                        .passed_count = 1,
                                                        .passed_to = READY_FD,
                                                        .new_session = true,
                                                        .outlives_parent = true});
    int result = pid < 0 ? error_system(error, "cannot run %s", argv->items[0]) : 0;

    for (size_t i = 0; i < withheld.count; i++)
        fcntl((int)strtol(withheld.items[i], NULL, 10), F_SETFD, 0);
    strv_release(&withheld);
    return result;
}

static int read_verdict(int ready, const char *log, struct error *error)
{
    char line[sizeof error->text];
    size_t length = 0;

    while (length < sizeof line - 1 && read(ready, line + length, 1) == 1 && line[length] != '\n')
        length++;
    line[length] = '\0';
    if (length == 0)
        return error_set(error, "musterd has ended at once; see %s", log);
    return strcmp(line, "ok") == 0 ? 0 : error_set(error, "%s", line);
}

static int run(const char *folder, const struct request *request, int input, struct error *error)
{
    char *path = xasprintf("%s/log", folder);
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int result = log < 0 ? error_system(error, "cannot write %s", path) : 0;
    struct strv argv = {0};
    int ready[2];

    make_command(folder, request, &argv);
    if (input != PROCESS_NULL)
        strv_add(&argv, "--private");
    if (result == 0 && pipe2(ready, O_CLOEXEC) < 0) {
        result = error_system(error, "cannot make a pipe");
    } else if (result == 0) {
        result = spawn(&argv, input, log, ready[1], error);
        close(ready[1]);
        if (result == 0)
            result = read_verdict(ready[0], path, error);
        close(ready[0]);
    }
    if (log >= 0)
        close(log);
    strv_release(&argv);
    free(path);
    return result;
}

int starter_run(const char *folder, const struct request *request, struct error *error)
{
    return run(folder, request, PROCESS_NULL, error);
}

int starter_run_private(const char *folder, const struct request *request, struct error *error)
{
    int ends[2];

    if (starter_make_folder(folder, error) < 0)
        return -1;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, "cannot make a pipe");
    int result = run(folder, request, ends[0], error);

    close(ends[0]);
    if (result == 0 && starter_await_nodes(error) == 0)
        return ends[1];
    close(ends[1]);
    return -1;
}

/* Collects {why: [names]}. */
static void note_if_down(void *causes, json_t *row)
{
    if (strcmp(wire_name(row, "state"), "down") != 0)
        return;
    char *why = cell_format(CELL_TEXT, json_object_get(row, "why"));

    if (!json_object_get(causes, why))
        json_object_set_new(causes, why, json_array());
    json_array_append(json_object_get(causes, why), json_object_get(row, "name"));
    free(why);
}

static void name_absent_nodes(const char *label)
{
    json_t *causes = json_object();
    const char *why;
    json_t *nodes;

    client_list(POOL_NODES, json_object(), note_if_down, causes, &(struct error){0});
    json_object_foreach (causes, why, nodes) {
        struct strv names = {0};

        wire_to_strv(nodes, &names);
        char *list = hostrange_compress(&names);
        fprintf(stderr, "muster: %s %s: %s\n", list, label, why);
        free(list);
        strv_release(&names);
    }
    json_decref(causes);
}

int starter_await_nodes(struct error *error)
{
    struct pool_link *link = pool_link_open(error);
    double late = route_clock() + LATE_SECONDS;
    json_t *status = NULL;

    for (useconds_t pause = FIRST_PAUSE_MICROSECONDS; link; usleep(pause)) {
        json_decref(status);
        status = pool_link_ask(link, POOL_STATUS, json_object(), NULL, 0, NULL, NULL, error);
        if (wire_int(status, "nodes_joining") == 0)
            break;
        if (late > 0 && route_clock() > late) {
            name_absent_nodes("not up yet");
            late = 0;
        }
        pause += pause < LAST_PAUSE_MICROSECONDS ? pause / 4 : 0;
    }
    int result = status ? 0 : -1;
    if (wire_int(status, "nodes_up") < wire_int(status, "nodes")) {
        name_absent_nodes("down");
        if (wire_int(status, "nodes_up") == 0)
            result = error_set(error, "none of the pool's nodes is up");
    }
    json_decref(status);
    pool_link_close(link);
    return result;
}
