#include "launcher/farm/attempt.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/family.h"
#include "launcher/farm/protocol.h"
#include "launcher/farm/spool.h"
#include "launcher/protocol.h"
#include "launcher/usage/reaper.h"

enum {
    MOST_IN_REPORT = 64 << 10,
    PIECE_SIZE = 1 << 20
};

struct attempt {
    struct attempt_setting setting;
    struct farm_line *line;
    struct spool *out;
    struct spool *err;
    ev_child process;
    ev_timer clock; /* the time limit, and then the grace */
    bool is_ending;
    bool stopped;
    int status; /* with `why`: what overrules the process's own */
    char *why;

    /* Until it runs. */
    struct birth *birth;
    bool with_shell;
    char *path;
    struct strv argv;
    char **env;
    char number[sizeof FARM_LINE_VARIABLE "=2147483647"];
};

/* Takes the text. The first cause stands. */
static void overrule(struct attempt *attempt, int status, char *why)
{
    if (attempt->why) {
        free(why);
        return;
    }
    attempt->status = status;
    attempt->why = why;
}

static int64_t seal(struct attempt *attempt, struct spool *spool)
{
    struct error error;

    if (spool && spool_seal(spool, &error) < 0)
        overrule(attempt, STATUS_ERROR, xstrdup(error.text));
    return spool ? spool_size(spool) : 0;
}

static struct frame *make_report(struct attempt *attempt)
{
    int ending = attempt->process.rstatus;
    int64_t out = seal(attempt, attempt->out);
    int64_t err = seal(attempt, attempt->err);
    struct buffer output = {0};
    json_t *body = NULL;

    if (ending != 0)
        overrule(attempt,
                 WIFSIGNALED(ending) ? STATUS_SIGNAL + WTERMSIG(ending) : WEXITSTATUS(ending),
                 process_describe_end(ending));
    if (attempt->why || attempt->stopped || out + err > 0)
        body = json_pack("{si so sb sI sI}", "status", attempt->status, "why",
                         wire_from_text(attempt->why), "stopped", attempt->stopped, "out",
                         (json_int_t)out, "err", (json_int_t)err);
    if (out + err > 0 && out + err <= MOST_IN_REPORT) {
        spool_read(attempt->out, MOST_IN_REPORT, &output);
        spool_read(attempt->err, MOST_IN_REPORT, &output);
    }
    struct frame *report =
        frame_create(FARM_ENDED, attempt->line->number, 0, body, output.data, output.size);
    buffer_release(&output);
    return report;
}

static void on_end(struct ev_loop *loop, ev_child *watcher, int events)
{
    struct attempt *attempt = watcher->data;

    attempt_signal(attempt, SIGKILL);
    reaper_stop(loop, watcher);
    ev_timer_stop(loop, &attempt->clock);
    struct frame *report = make_report(attempt);
    attempt->setting.ended(attempt->setting.context, report);
    frame_unref(report);
}

static void set_clock(struct attempt *attempt, double seconds)
{
    ev_timer_stop(attempt->setting.loop, &attempt->clock);
    ev_timer_set(&attempt->clock, seconds, 0);
    ev_timer_start(attempt->setting.loop, &attempt->clock);
}

static void ask_to_end(struct attempt *attempt, int number)
{
    attempt_signal(attempt, number);
    attempt_signal(attempt, SIGCONT);
    if (!attempt->is_ending)
        set_clock(attempt, attempt->setting.recipe->grace);
    attempt->is_ending = true;
}

/* The agent of a launch cleans up after its own. */
static bool is_foreign(void *context, const struct relative *relative)
{
    const struct attempt *attempt = context;

    return relative->is_muster ||
           (relative->parent == getpid() && relative->group != attempt->process.pid);
}

/* Reaches descendants in other groups, as those below `timeout` are. */
static void signal_strays(struct attempt *attempt, int number)
{
    size_t count;
    struct relative *family = family_list(is_foreign, attempt, &count);

    for (size_t i = 0; i < count; i++)
        if (family[i].group != attempt->process.pid)
            kill(family[i].pid, number);
    free(family);
}

static void on_clock(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct attempt *attempt = watcher->data;
    int number = attempt->is_ending ? SIGKILL : SIGTERM;

    if (!attempt->is_ending)
        overrule(attempt, STATUS_TIME_LIMIT,
                 xasprintf("reached the time limit of %g s", attempt->setting.recipe->time_limit));
    signal_strays(attempt, number);
    ask_to_end(attempt, number);
}

static void forget_words(struct attempt *attempt)
{
    strv_release(&attempt->argv);
    free(attempt->path);
    attempt->path = NULL;
}

static void begin(struct attempt *attempt)
{
    const struct recipe *recipe = attempt->setting.recipe;

    forget_words(attempt);
    while (!(attempt->path =
                 recipe_compose(recipe, attempt->line->text, attempt->with_shell, &attempt->argv)))
        attempt->with_shell = true;
    attempt->birth = process_begin(&(struct process_setting){
        attempt->path, attempt->argv.items, attempt->env,
        .stdio = {PROCESS_NULL, spool_inlet(attempt->out), spool_inlet(attempt->err)},
        .place = *attempt->setting.place, .open_files = &recipe->open_files});
}

static void fail_to_start(struct attempt *attempt, int status)
{
    struct error error;

    error_system(&error, "could not be started");
    overrule(attempt, status, xstrdup(error.text));
    ev_feed_event(attempt->setting.loop, &attempt->process, EV_CHILD);
}

struct attempt *attempt_begin(const struct attempt_setting *setting, struct farm_line *line)
{
    const struct strv *env = &setting->recipe->env;
    struct attempt *attempt = xmalloc(sizeof *attempt);

    *attempt = (struct attempt){*setting, line, .env = xcalloc(env->count + 2, sizeof(char *))};
    snprintf(attempt->number, sizeof attempt->number, FARM_LINE_VARIABLE "=%d", line->number);
    memcpy(attempt->env, env->items, env->count * sizeof(char *));
    attempt->env[env->count] = attempt->number;
    ev_child_init(&attempt->process, on_end, 0, 0);
    ev_init(&attempt->clock, on_clock);
    attempt->process.data = attempt->clock.data = attempt;
    if ((attempt->out = spool_create(setting->loop, setting->recipe->spool_folder)) &&
        (attempt->err = spool_create(setting->loop, setting->recipe->spool_folder)))
        begin(attempt);
    else
        fail_to_start(attempt, STATUS_ERROR);
    return attempt;
}

void attempt_await(struct attempt *attempt)
{
    if (!attempt->birth)
        return;
    pid_t pid = process_await(attempt->birth);

    /* The shell runs a script without #!, and has its own words and statuses for the rest. */
    if (pid < 0 && !attempt->with_shell) {
        attempt->with_shell = true;
        begin(attempt);
        pid = process_await(attempt->birth);
    }
    attempt->birth = NULL;
    if (pid < 0) {
        fail_to_start(attempt, process_status_for(errno));
        return;
    }
    forget_words(attempt);
    ev_child_set(&attempt->process, pid, 0);
    reaper_start(attempt->setting.loop, &attempt->process);
    if (attempt->setting.recipe->time_limit > 0) {
        ev_now_update(attempt->setting.loop);
        set_clock(attempt, attempt->setting.recipe->time_limit);
    }
}

void attempt_destroy(struct attempt *attempt)
{
    if (!attempt)
        return;
    reaper_stop(attempt->setting.loop, &attempt->process);
    ev_timer_stop(attempt->setting.loop, &attempt->clock);
    spool_destroy(attempt->out);
    spool_destroy(attempt->err);
    forget_words(attempt);
    free(attempt->env);
    free(attempt->why);
    free(attempt->line);
    free(attempt);
}

void attempt_signal(const struct attempt *attempt, int number)
{
    if (ev_is_active(&attempt->process))
        kill(-attempt->process.pid, number);
}

void attempt_stop(struct attempt *attempt, int number)
{
    siginfo_t exited = {0};

    if (!ev_is_active(&attempt->process) ||
        waitid(P_PID, (id_t)attempt->process.pid, &exited, WEXITED | WNOHANG | WNOWAIT) < 0 ||
        exited.si_pid)
        return;
    attempt->stopped = true;
    ask_to_end(attempt, number);
}

int attempt_number(const struct attempt *attempt)
{
    return attempt->line->number;
}

bool attempt_has_output(const struct attempt *attempt)
{
    return attempt->err && spool_size(attempt->out) + spool_size(attempt->err) > 0;
}

struct frame *attempt_fetch(struct attempt *attempt)
{
    struct buffer bytes = {0};

    spool_read(spool_size(attempt->out) > 0 ? attempt->out : attempt->err, PIECE_SIZE, &bytes);
    struct frame *piece =
        frame_create(FARM_PIECE, attempt->line->number, 0, NULL, bytes.data, bytes.size);
    buffer_release(&bytes);
    return piece;
}
