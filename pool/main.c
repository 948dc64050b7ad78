/* The musterd program: its options, and how it reports its start. */

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/quantity.h"
#include "launcher/options.h"
#include "launcher/protocol.h"
#include "pool/manager.h"

struct arguments {
    struct manager_options options;
    int ready_fd;
};

OPTION_TEXT(set_cluster, arguments, options.cluster)
OPTION_TEXT(set_folder, arguments, options.folder)
OPTION_TEXT(set_hosts, arguments, options.hosts)
OPTION_SWITCH(set_private, arguments, options.is_private, true)

static int add_rsh(void *target, const char *value, struct error *error)
{
    strv_add(&((struct arguments *)target)->options.rsh, value);
    return 0;
}

static int set_ready_fd(void *target, const char *value, struct error *error)
{
    int *fd = &((struct arguments *)target)->ready_fd;

    return quantity_parse_int(value, 0, INT_MAX, fd, error);
}

static const struct option_table table = {
    "musterd --cluster FILE | --folder DIR [OPTIONS]",
    "Keeps the queue and accounts of a cluster, or of the pool that 'muster pool start' makes.",
    (const struct option_row[]){
        {"cluster", 0, "FILE", "be the controller of the cluster in FILE", set_cluster},
        {"folder", 0, "DIR", "keep the pool's state here", set_folder},
        {"hosts", 0, "LIST", "the nodes; NAME:N takes N of a node's cores", set_hosts},
        {"rsh", 0, "WORD", "the remote shell, or its next word", add_rsh},
        {"ready-fd", 0, "N", "write 'ok' or the error there, and close it", set_ready_fd},
        {"private", 0, NULL, "stop and remove DIR when stdin closes", set_private},
        {0},
    },
};

static void exit_exhausted(const char *cause)
{
    fprintf(stderr, "musterd: %s\n", cause);
    _exit(STATUS_ERROR);
}

static int parse(struct arguments *arguments, int argc, char **argv, struct error *error)
{
    int word = options_parse(&table, argc, argv, arguments, error);

    if (word < 0)
        return word;
    if (word < argc)
        return error_set(error, "'%s' is not an option", argv[word]);
    const struct manager_options *options = &arguments->options;
    if (options->cluster &&
        (options->folder || options->hosts || options->rsh.count || options->is_private))
        return error_set(error, "with --cluster, the file names the folder and the nodes");
    return options->folder || options->cluster
               ? 0
               : error_set(error, "--folder or --cluster is missing");
}

/* Every waiting command takes a descriptor, and every node three. */
static void prepare_process(void)
{
    struct rlimit files;

    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void report(int ready_fd, const char *problem)
{
    if (ready_fd >= 0) {
        dprintf(ready_fd, "%s\n", problem ? problem : "ok");
        close(ready_fd);
    } else if (problem) {
        fprintf(stderr, "musterd: %s\n", problem);
    }
}

int main(int argc, char **argv)
{
    struct arguments arguments = {.ready_fd = -1};
    struct manager *manager = NULL;
    struct error error;

    memory_on_exhaustion(exit_exhausted);
    int result = parse(&arguments, argc, argv, &error);
    if (result == 0) {
        prepare_process();
        if (!arguments.options.cluster)
            setsid();
        manager = manager_create(&arguments.options, &error);
        result = manager ? 0 : -1;
    }
    /* It must not keep the caller's file system from being unmounted. */
    if (result == 0 && chdir("/") < 0)
        result = error_system(&error, "cannot change to /");
    if (result != OPTIONS_ANSWERED)
        report(arguments.ready_fd, result < 0 ? error.text : NULL);
    if (result == 0)
        manager_run(manager);
    manager_destroy(manager);
    strv_release(&arguments.options.rsh);
    free(arguments.options.cluster);
    free(arguments.options.folder);
    free(arguments.options.hosts);
    return result == -1 ? STATUS_ERROR : 0;
}
