#include "launcher/agent/crew.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/env.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/binding.h"
#include "launcher/agent/environment.h"
#include "launcher/agent/executable.h"
#include "launcher/agent/segments.h"
#include "launcher/agent/stream.h"
#include "launcher/inspect/autopsy.h"
#include "launcher/process.h"
#include "launcher/protocol.h"
#include "launcher/usage/reaper.h"
#include "pmix-server/pmi_server.h"

/* Between batches the loop turns, to reap ranks and to hear signals. */
enum {
    BATCH = 32
};

/* Ranks that crash together may overwrite each other's core file, so a few are tried. */
enum {
    MOST_AUTOPSIES = 4
};

struct rank {
    struct crew *crew;
    int number;
    ev_child process;
    enum wireup_stage stage;
    bool failed;
    struct stream *streams[2];
};

/* A rank on its way into its program. */
struct start {
    struct rank *rank;
    const char *name;
    struct birth *birth;
    struct strv env;
    struct process_place place;
    int *sockets;
    int metered;
};

struct crew {
    const struct crew_setting *at;
    struct plan *plan;
    const struct world *world;
    struct service *service;
    struct pmi_server *pmi;
    struct feed *feed;
    struct executable *programs;
    struct rank *ranks;
    ev_idle starter;
    int started;
    int running;
    int open_streams;
    bool told_contact;
    bool told_skipped;
    bool signalled;
    struct autopsy *autopsies[MOST_AUTOPSIES];
    size_t autopsy_count;
};

/* Takes the reference to the body, which may be NULL. */
static void tell(const struct crew *crew, int type, json_t *body)
{
    json_t *all = json_pack("{ss}", "world", crew->world->name);

    if (body)
        json_object_update_new(all, body);
    node_tell(crew->at->node, type, all);
}

static int local_index(const struct rank *rank)
{
    return (int)(rank - rank->crew->ranks);
}

/* What it wrote last goes ahead of the news. */
static void report_failure(struct rank *rank, int status, const char *cause, bool aborts)
{
    if (rank->failed)
        return;
    rank->failed = true;
    stream_flush(rank->streams[0]);
    stream_flush(rank->streams[1]);
    tell(rank->crew, MESSAGE_FAILED,
         json_pack("{si si so sb}", "rank", rank->number, "status", status, "cause",
                   wire_from_text(cause), "running", aborts));
}

static void check_finished(const struct crew *crew)
{
    if (crew->running > 0 || ev_is_active(&crew->starter))
        return;
    tell(crew, MESSAGE_FINISHED, NULL);
    tenancy_release(crew->at->tenancy, crew->plan, true);
}

static int task_of(const struct rank *rank)
{
    return wire_int(rank->crew->plan->description, "first_task") + rank->number;
}

static void examine(const struct rank *rank)
{
    struct crew *crew = rank->crew;
    const struct executable *program = &crew->programs[world_program_of(crew->world, rank->number)];

    if (crew->autopsy_count < MOST_AUTOPSIES && autopsy_is_due(rank->process.rstatus))
        crew->autopsies[crew->autopsy_count++] = autopsy_start(
            crew->at->node, &(struct corpse){task_of(rank), rank->process.pid, program->directory});
}

static void on_rank_ended(struct ev_loop *loop, ev_child *watcher, int events)
{
    struct rank *rank = watcher->data;
    struct crew *crew = rank->crew;
    int status = watcher->rstatus;

    service_rank_ended(crew->service, crew->world, rank->number);
    pmi_server_poll(crew->pmi, local_index(rank));
    reaper_stop(loop, watcher);
    if (status != 0) {
        char *cause = process_describe_end(status);

        report_failure(rank,
                       WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status),
                       cause, false);
        free(cause);
        examine(rank);
    } else if (rank->stage == WIREUP_CONNECTED && !crew->signalled) {
        report_failure(rank, 1, "exited without calling MPI_Finalize", false);
    }
    if (rank->stage == WIREUP_SILENT && !crew->told_skipped) {
        crew->told_skipped = true;
        tell(crew, MESSAGE_SKIPPED, json_pack("{si}", "rank", rank->number));
    }
    if (crew->at->node->request->tells_first_end && crew->running == crew->world->local_count)
        tell(crew, MESSAGE_LEFT, json_object());
    pmi_server_close(crew->pmi, local_index(rank));
    if (crew->feed)
        feed_close(crew->feed, rank->number);
    crew->running--;
    check_finished(crew);
}

static void on_stream_ended(void *context)
{
    struct crew *crew = context;

    if (--crew->open_streams == 0)
        crew->at->quietened(crew->at->context);
}

/* A terminal makes the C library flush each line. It must not change any byte, except under --pty,
 * where the caller's own terminal no longer turns newlines. */
static int open_terminal(const struct request *request, bool is_interactive, int ends[2])
{
    struct termios raw = {0};

    cfmakeraw(&raw);
    raw.c_oflag = request->pty ? OPOST | ONLCR : raw.c_oflag;
    if (openpty(
            &ends[0], &ends[1], NULL, is_interactive ? NULL : &raw,
            &(struct winsize){(unsigned short)request->rows, (unsigned short)request->columns}) < 0)
        return -1;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return 0;
}

/* Returns the rank's end, for the caller to close. */
static int open_stream(struct rank *rank, int fd, bool is_interactive, struct error *error)
{
    struct crew *crew = rank->crew;
    const struct request *request = crew->at->node->request;
    int task = task_of(rank);
    struct mux *mux = outlets_find(crew->at->outlets, task, fd, crew->world->size, error);
    int ends[2];

    if (!mux)
        return -1;
    bool wants_terminal =
        is_interactive || (request->terminal && (fd == STDOUT_FILENO || request->pty));
    if (!(wants_terminal && open_terminal(request, is_interactive, ends) == 0) &&
        (is_interactive || pipe2(ends, O_CLOEXEC) < 0))
        return error_system(error, "cannot make a %s for rank %d",
                            is_interactive ? "terminal" : "pipe", rank->number);
    if (is_interactive)
        feed_open_terminal(crew->feed, rank->number, ends[0]);
    rank->streams[fd - 1] = stream_create(
        &(struct stream_setting){crew->at->node->loop, mux, task, fd,
                                 !request->unbuffered && !is_interactive, on_stream_ended, crew},
        ends[0]);
    crew->open_streams++;
    return ends[1];
}

static bool reads_stdin(const struct crew *crew, int rank, const char *how)
{
    int wanted = crew->at->node->request->stdin_rank;

    return strcmp(wire_name(crew->plan->description, "stdin"), how) == 0 &&
           (wanted == STDIN_ALL || wanted == rank);
}

static int open_standard(struct rank *rank, int stdio[3], struct error *error)
{
    struct crew *crew = rank->crew;

    if (reads_stdin(crew, rank->number, "inherit"))
        stdio[0] = STDIN_FILENO;
    else if (reads_stdin(crew, rank->number, "forward") &&
             (stdio[0] = feed_open(crew->feed, rank->number, error)) < 0)
        return -1;
    if ((stdio[1] = open_stream(rank, STDOUT_FILENO, false, error)) < 0)
        return -1;
    return stdio[2] = open_stream(rank, STDERR_FILENO, false, error);
}

static int open_interactive(struct rank *rank, int stdio[3], struct error *error)
{
    if ((stdio[0] = stdio[1] = open_stream(rank, STDOUT_FILENO, true, error)) < 0)
        return -1;
    stdio[2] = fcntl(stdio[1], F_DUPFD_CLOEXEC, 0);
    return stdio[2] < 0 ? error_system(error, "cannot make a terminal for rank %d", rank->number)
                        : 0;
}

static int open_descriptors(struct rank *rank, struct process_setting *setting, struct error *error)
{
    struct crew *crew = rank->crew;

    setting->new_session = setting->takes_terminal =
        crew->at->node->request->pty && reads_stdin(crew, rank->number, "forward");
    if ((setting->takes_terminal ? open_interactive : open_standard)(rank, setting->stdio, error) <
        0)
        return -1;
    return setting->extra_from = pmi_server_open(crew->pmi, local_index(rank), error);
}

static hwloc_const_bitmap_t cpus_of(const struct crew *crew, int local_rank)
{
    return crew->world->cpus ? crew->world->cpus[local_rank] : crew->at->node->hardware->usable;
}

static void pass_windows(const struct crew *crew, int local_rank, struct start *start,
                         struct process_setting *setting)
{
    const int *sockets = hookup_sockets(crew->plan->hookup, local_rank, &setting->passed_count);

    setting->passed = start->sockets = xcalloc((size_t)setting->passed_count, sizeof(int));
    for (int i = 0; i < setting->passed_count; i++)
        start->sockets[i] = sockets[i];
    setting->passed_to = process_find_descriptors(crew->at->pmi_fd, setting->passed_count);
    hookup_export(crew->plan->hookup, local_rank, setting->passed_to, &start->env);
}

/* Returns -1 when it has not begun. Either way, finish_start() follows. */
static int begin_start(struct rank *rank, struct start *start, struct error *error)
{
    struct crew *crew = rank->crew;
    int index = world_program_of(crew->world, rank->number);
    const struct executable *program = &crew->programs[index];
    struct process_setting setting = {program->path,
                                      crew->plan->parts[index].argv.items,
                                      .directory = program->directory,
                                      .stdio = {PROCESS_NULL, -1, -1},
                                      .extra_from = -1,
                                      .extra_to = crew->at->pmi_fd,
                                      .is_held = wire_bool(crew->plan->description, "held"),
                                      .open_files = &crew->at->open_files};

    *start = (struct start){rank, setting.argv[0]};
    strv_add_all(&start->env, program->env.items);
    environment_of_rank(crew->plan, local_index(rank), &start->env);
    pass_windows(crew, local_index(rank), start, &setting);
    setting.env = start->env.items;
    binding_prepare(crew->at->node, crew->plan, local_index(rank), &start->place);
    setting.place = start->place;
    start->metered = meter_add(crew->at->node->meter,
                               &(struct meter_rank){crew->world->name, rank->number,
                                                    cpus_of(crew, local_index(rank)), rank},
                               &setting.place.door, error);
    if (start->metered >= 0 && open_descriptors(rank, &setting, error) >= 0)
        start->birth = process_begin(&setting);
    const int borrowed[] = {setting.stdio[1], setting.stdio[2], setting.extra_from,
                            setting.place.door};
    for (size_t i = 0; i < LENGTH(borrowed); i++)
        if (borrowed[i] > 0)
            close(borrowed[i]);
    hookup_hand_over(crew->plan->hookup, local_index(rank));
    return start->birth ? 0 : -1;
}

/* This and prepare() return 0, or the status with which the job fails. */
static int finish_start(struct start *start, struct error *error)
{
    struct rank *rank = start->rank;
    pid_t pid = start->birth ? process_await(start->birth) : 0;
    int status = pid < 0    ? executable_refuse(start->name, true, error)
                 : pid == 0 ? STATUS_ERROR
                            : 0;

    if (status == 0) {
        ev_child_set(&rank->process, pid, 0);
        reaper_start(rank->crew->at->node->loop, &rank->process);
        meter_started(rank->crew->at->node->meter, start->metered, pid);
        rank->crew->plan->metered[local_index(rank)] = start->metered;
        rank->crew->running++;
    }
    free(start->sockets);
    binding_release(&start->place);
    strv_release(&start->env);
    return status;
}

static json_t *list_processes(const struct crew *crew)
{
    json_t *pids = json_array();
    json_t *paths = json_array();
    const char *last = NULL;

    for (int i = 0; i < crew->started; i++) {
        const char *path =
            crew->programs[world_program_of(crew->world, crew->ranks[i].number)].path;

        json_array_append_new(pids, json_integer(crew->ranks[i].process.pid));
        json_array_append_new(paths, wire_from_text(path == last ? NULL : path));
        last = path;
    }
    return json_pack("{so so}", "pids", pids, "paths", paths);
}

static void stop_starting(struct crew *crew, int status, const struct error *error)
{
    ev_idle_stop(crew->at->node->loop, &crew->starter);
    if (status)
        tell(crew, MESSAGE_FAILED,
             json_pack("{si so}", "status", status, "cause", wire_from_text(error->text)));
    else
        tell(crew, MESSAGE_STARTED, list_processes(crew));
    check_finished(crew);
}

/* No rank starts unless every program can be found. */
static int prepare(struct crew *crew, struct error *error)
{
    int status = 0;

    if (!(crew->service = wireup_service(crew->at->wireup, error)))
        return STATUS_ERROR;
    for (int i = 0; status == 0 && i < crew->world->local_count; i++) {
        size_t index = (size_t)world_program_of(crew->world, crew->ranks[i].number);
        struct executable *program = &crew->programs[index];

        if (program->path)
            continue;
        if ((status = executable_find(program, crew->at->node, &crew->plan->parts[index], error)))
            break;
        environment_of_program(crew->at->node, crew->plan, crew->service, index, program->directory,
                               &program->env);
        env_set(&program->env, "PMI_FD", "%d", crew->at->pmi_fd);
    }
    return status;
}

static void start_batch(struct ev_loop *loop, ev_idle *watcher, int events)
{
    struct crew *crew = watcher->data;
    struct error error;
    int status = 0;
    struct start starts[BATCH];
    int count = 0;

    while (status == 0 && count < BATCH && crew->started < crew->world->local_count)
        status = begin_start(&crew->ranks[crew->started++], &starts[count++], &error) < 0
                     ? STATUS_ERROR
                     : 0;
    for (int i = 0; i < count; i++) {
        int failure = finish_start(&starts[i], &error);

        status = failure ? failure : status;
    }
    if (status || crew->started == crew->world->local_count)
        stop_starting(crew, status, &error);
}

struct crew *crew_create(const struct crew_setting *setting, struct plan *plan)
{
    struct crew *crew = xmalloc(sizeof *crew);
    const struct world *world = &plan->world;
    int readers = 0;

    *crew = (struct crew){setting, plan, world};
    crew->programs = xcalloc(world->program_count, sizeof *crew->programs);
    crew->ranks = xcalloc((size_t)world->local_count, sizeof *crew->ranks);
    if (world->local_count == 0)
        return crew;
    for (int i = 0; i < world->local_count; i++) {
        struct rank *rank = &crew->ranks[i];

        *rank = (struct rank){crew, world->local_ranks[i]};
        ev_init(&rank->process, on_rank_ended);
        rank->process.data = rank;
        readers += reads_stdin(crew, rank->number, "forward");
    }
    crew->feed = readers ? feed_create(setting->node, readers) : NULL;
    crew->pmi = pmi_server_create(setting->node->loop, world, wireup_exchange(setting->wireup));
    ev_idle_init(&crew->starter, start_batch);
    /* Only events of its own priority or above hold an idle watcher back. */
    ev_set_priority(&crew->starter, EV_MAXPRI);
    crew->starter.data = crew;
    /* This comes at once, so that a node has said what it lacks before another's lack ends the job.
     */
    struct error error;
    int status = prepare(crew, &error);
    if (status)
        stop_starting(crew, status, &error);
    else
        ev_idle_start(setting->node->loop, &crew->starter);
    return crew;
}

void crew_destroy(struct crew *crew)
{
    if (!crew)
        return;
    ev_idle_stop(crew->at->node->loop, &crew->starter);
    for (int i = 0; i < crew->world->local_count; i++) {
        reaper_stop(crew->at->node->loop, &crew->ranks[i].process);
        stream_destroy(crew->ranks[i].streams[0]);
        stream_destroy(crew->ranks[i].streams[1]);
    }
    for (size_t i = 0; i < crew->world->program_count; i++)
        executable_release(&crew->programs[i]);
    for (size_t i = 0; i < crew->autopsy_count; i++)
        autopsy_destroy(crew->autopsies[i]);
    feed_destroy(crew->feed);
    pmi_server_destroy(crew->pmi);
    plan_destroy(crew->plan);
    free(crew->programs);
    free(crew->ranks);
    free(crew);
}

const struct world *crew_world(const struct crew *crew)
{
    return crew->world;
}

const struct plan *crew_plan(const struct crew *crew)
{
    return crew->plan;
}

pid_t crew_pid(const struct crew *crew, int local_rank)
{
    const ev_child *process = &crew->ranks[local_rank].process;

    return ev_is_active(process) && !ev_is_pending(process) ? process->pid : 0;
}

ev_tstamp crew_last_output(const struct crew *crew)
{
    ev_tstamp last = 0;

    for (int i = 0; i < crew->started; i++)
        for (size_t fd = 0; fd < LENGTH(crew->ranks[i].streams); fd++)
            last = MAX(last, stream_last_output(crew->ranks[i].streams[fd]));
    return last;
}

bool crew_is_examining(const struct crew *crew)
{
    for (size_t i = 0; i < crew->autopsy_count; i++)
        if (!autopsy_is_over(crew->autopsies[i]))
            return true;
    return false;
}

static struct rank *find_rank(const struct crew *crew, int number)
{
    const struct world *world = crew->world;

    if (number < 0 || number >= world->size || rankmap_node_of(world->map, number) != world->here)
        return NULL;
    return &crew->ranks[rankmap_local_rank(world->map, number)];
}

void crew_advance(struct crew *crew, int number, enum wireup_stage stage)
{
    struct rank *rank = find_rank(crew, number);

    if (rank)
        rank->stage = stage;
    if (!crew->told_contact)
        tell(crew, MESSAGE_CONTACT, NULL);
    crew->told_contact = true;
}

void crew_abort(struct crew *crew, int number, int code, const char *message)
{
    struct rank *rank = find_rank(crew, number);
    bool says_more = *message && strcmp(message, "N/A") != 0 && !strstr(message, "MPI_Abort");
    char *cause = xasprintf("called MPI_Abort with code %d%s%.200s", code, says_more ? ": " : "",
                            says_more ? message : "");

    /* A status has eight bits, and a failure must not come out as 0. */
    if (rank)
        report_failure(rank, code && !(code & 0xff) ? 1 : code & 0xff, cause,
                       ev_is_active(&rank->process));
    free(cause);
}

void crew_take_kill(void *owner, const char *cause)
{
    struct rank *rank = owner;

    report_failure(rank, STATUS_SIGNAL + SIGKILL, cause, false);
}

void crew_signal(struct crew *crew, int number, bool final)
{
    crew->signalled |= final;
    if (final && ev_is_active(&crew->starter)) {
        tell(crew, MESSAGE_UNSTARTED, NULL);
        stop_starting(crew, 0, NULL);
    }
    for (int i = 0; i < crew->started; i++) {
        pid_t pid = crew_pid(crew, i);

        if (!pid)
            continue;
        if (final && crew->ranks[i].stage != WIREUP_SILENT)
            segments_remove(pid);
        if (kill(-pid, number) < 0)
            kill(pid, number);
    }
}

void crew_feed(struct crew *crew, struct frame *input)
{
    if (crew->feed)
        feed_receive(crew->feed, input);
}

void crew_report_late(const struct crew *crew)
{
    if (crew->world->local_count == 0)
        return;
    json_t *silent = json_array();
    for (int i = 0; i < crew->world->local_count; i++)
        if (crew->ranks[i].stage == WIREUP_SILENT)
            json_array_append_new(silent, json_integer(crew->ranks[i].number));
    tell(crew, MESSAGE_LATE,
         json_pack("{so sb}", "silent", silent, "gathered",
                   wireup_has_gathered(crew->at->wireup, crew->world->name)));
}

bool crew_is_quiet(const struct crew *crew)
{
    return crew->open_streams == 0;
}

void crew_cut_streams(struct crew *crew)
{
    for (int i = 0; i < crew->started; i++) {
        stream_cut(crew->ranks[i].streams[0]);
        stream_cut(crew->ranks[i].streams[1]);
    }
}
