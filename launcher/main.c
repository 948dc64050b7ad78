/* The muster program: finds the subcommand. */

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "launcher/commands/commands.h"
#include "launcher/completion.h"
#include "launcher/dialect/dialects.h"
#include "launcher/options.h"
#include "launcher/protocol.h"

static int dispatch(int argc, char **argv);

static int command_complete(int argc, char **argv)
{
    return completion_run(dispatch, argc, argv);
}

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", command_run},         {"plan", command_plan},
    {"net", command_net},         {"alloc", command_alloc},
    {"pool", command_pool},       {"batch", command_batch},
    {"queue", command_queue},     {"wait", command_wait},
    {"cancel", command_cancel},   {"nodes", command_nodes},
    {"reserve", command_reserve}, {"acct", command_acct},
    {"farm", command_farm},       {"farm-worker", command_farm_worker},
    {"agent", command_agent},     {"node", command_node},
    {"ps", command_ps},           {"top", command_top},
    {"stacks", command_stacks},   {"debug", command_debug},
    {"signal", command_signal},   {"doctor", command_doctor},
    {"env", command_env},         {"complete", command_complete},
};

/* These also answer to a link of their name. */
static const struct command dialects[] = {
    {"srun", command_srun},     {"salloc", command_salloc},     {"sbatch", command_sbatch},
    {"squeue", command_squeue}, {"scancel", command_scancel},   {"sinfo", command_sinfo},
    {"sacct", command_sacct},   {"scontrol", command_scontrol}, {"mpirun", command_mpirun},
    {"poe", command_poe},       {"mpiexec", command_mpirun},    {"muster-rsh", command_rsh},
};

static const struct option_table table = {
    "muster COMMAND [OPTIONS] ...",
    "Launches MPI jobs, on this machine or on many.\n\n"
    "Commands:\n"
    "  run     launch a job, such as: muster run -n 4 ./program\n"
    "  plan    show where it would put each rank\n"
    "  farm    run many jobs, one for each line of a file\n"
    "  net     look at adapters, registration limits and windows\n"
    "  doctor  find what would make a launch fail\n\n"
    "Inside a running job:\n"
    "  ps      list jobs, or a job's ranks\n"
    "  top     watch what its ranks use\n"
    "  stacks  show where they are, merged into one tree\n"
    "  debug   attach gdb to one\n"
    "  signal  signal some\n\n"
    "In a pool:\n"
    "  pool     start, stop or look at a pool of your own\n"
    "  alloc    hold resources for a shell or command\n"
    "  batch    queue a script\n"
    "  queue    list the jobs that run or wait\n"
    "  wait     wait for jobs to end\n"
    "  cancel   end jobs\n"
    "  nodes    show, drain, add or remove nodes\n"
    "  reserve  keep cores or nodes for later\n"
    "  acct     show how jobs have ended, and what they have used\n\n"
    "With other launchers' options:\n"
    "  env       put the rest of these first on PATH\n"
    "  srun      launch a job as Slurm does\n"
    "  salloc    hold resources\n"
    "  sbatch    queue a script\n"
    "  squeue    list jobs\n"
    "  scancel   end or signal jobs\n"
    "  sinfo     list partitions and nodes\n"
    "  sacct     show what jobs have used\n"
    "  scontrol  show or change the pool\n"
    "  mpirun    launch a job as Open MPI or MPICH does\n"
    "  mpiexec   the same\n"
    "  poe       launch a job as IBM's POE does\n\n"
    "Each command has its own --help, and 'man muster' tells all.",
    (const struct option_row[]){{0}},
};

/* Whichever of a job's processes this is, the others clean up after it. */
static void exit_exhausted(const char *cause)
{
    fprintf(stderr, "muster: %s\n", cause);
    _exit(STATUS_ERROR);
}

/* A descriptor that is opened later must not be taken for a standard one. Writing to a
 * closed stdout still fails, since that loses output. */
static void fill_closed_descriptors(void)
{
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDOUT_FILENO ? O_RDONLY : O_RDWR);
}

static const struct command *find(const struct command *list, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(list[i].name, name) == 0)
            return &list[i];
    return NULL;
}

static int dispatch(int argc, char **argv)
{
    const struct command *command = find(dialects, LENGTH(dialects), basename(argv[0]));
    struct error error;
    int word = command ? 0 : options_parse(&table, argc, argv, NULL, &error);

    if (word < 0)
        return options_status(word, "", &error);
    if (command || (command = find(commands, LENGTH(commands), argv[word])) ||
        (command = find(dialects, LENGTH(dialects), argv[word]))) {
        argv[word] = (char *)command->name;
        return command->run(argc - word, argv + word);
    }
    if (word < argc)
        error_set(&error, "'%s' is not a command", argv[word]);
    else
        error_set(&error, "no command; to launch a job: muster run -n 4 ./program");
    return options_status(-1, "", &error);
}

/* A shell ends its loop on Ctrl-C only if the command has died of the signal. */
static void die_of_keyboard_interrupt(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    sigset_t interrupt;

    if (terminal < 0 || tcgetpgrp(terminal) != getpgrp())
        return;
    signal(SIGINT, SIG_DFL);
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    raise(SIGINT);
}

int main(int argc, char **argv)
{
    memory_on_exhaustion(exit_exhausted);
    fill_closed_descriptors();
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("muster: cannot write stdout");
        return STATUS_ERROR;
    }
    if (status == STATUS_SIGNAL + SIGINT)
        die_of_keyboard_interrupt();
    return status;
}
