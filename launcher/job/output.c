#include "launcher/job/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/job/ending.h"
#include "launcher/job/fold.h"
#include "launcher/job/sink.h"
#include "launcher/job/sorter.h"
#include "launcher/label.h"
#include "launcher/pattern.h"
#include "launcher/protocol.h"
#include "launcher/tree/mux.h"

/* Streams that lead to the same file share one, so that their lines cannot mix. */
struct destination {
    struct output *output;
    char *name;
    int fd;
    struct stat identity;
    struct sink *sink;
    struct label_state label;
    bool mid_line;
    bool stalled; /* since the last check */
    bool dropped;
};

struct output {
    struct job *job;
    struct destination destinations[3];
    size_t count;
    struct destination *messages;
    struct destination *streams[2];
    int label_width;
    struct buffer labelled;
    struct fold *fold;     /* NULL without --fold */
    struct sorter *sorter; /* NULL unless stdout is ordered */
    bool is_finished;
    size_t unpaid; /* bytes of frames that the agent has no credit for yet */
    size_t owed;
};

static size_t backlog(const struct output *output)
{
    size_t total = 0;

    for (size_t i = 0; i < output->count; i++)
        total += output->destinations[i].dropped ? 0 : sink_backlog(output->destinations[i].sink);
    return total;
}

static void repay(struct output *output)
{
    if (backlog(output) > MUX_WINDOW)
        return;
    struct frame *credit = mux_repay(&output->owed, output->unpaid);
    output->unpaid = 0;
    if (credit && output->job->agent)
        channel_send(output->job->agent, credit);
    frame_unref(credit);
}

static void write_to(struct destination *to, const char *data, size_t size)
{
    if (to->dropped || size == 0)
        return;
    sink_write(to->sink, data, size);
    to->mid_line = data[size - 1] != '\n';
}

static void write_frame(struct output *output, struct frame *frame)
{
    struct destination *to = output->streams[wire_int(frame_body(frame), "fd") == STDERR_FILENO];
    const char *label = output->job->request->label;

    if (label) {
        label_append(&to->label, label, output->label_width, frame, &output->labelled);
        write_to(to, output->labelled.data, output->labelled.size);
        buffer_drop(&output->labelled, output->labelled.size);
    } else {
        write_to(to, frame_data(frame), frame_data_size(frame));
    }
}

static void write_folded(void *output, int fd, const char *text, size_t size)
{
    write_to(((struct output *)output)->streams[fd == STDERR_FILENO], text, size);
}

static void write_sorted(struct output *output)
{
    while (output->is_finished && !sorter_is_empty(output->sorter) &&
           backlog(output) <= MUX_WINDOW) {
        struct error error;
        struct frame *frame = sorter_take(output->sorter, &error);

        if (frame)
            write_frame(output, frame);
        else
            ending_fail(output->job->ending, STATUS_ERROR, "%s", error.text);
        frame_unref(frame);
    }
}

static void on_progress(void *context)
{
    struct destination *destination = context;
    struct ending *ending = destination->output->job->ending;
    int failure = destination->dropped ? 0 : sink_failure(destination->sink);

    destination->stalled = false;
    destination->dropped |= failure != 0;
    if (failure == EPIPE)
        ending_stop(ending, STATUS_SIGNAL + SIGPIPE);
    else if (failure)
        ending_fail(ending, STATUS_ERROR, "cannot write %s: %s", destination->name,
                    strerror(failure));
    write_sorted(destination->output);
    repay(destination->output);
    ending_review(ending);
}

/* Takes the name, and a descriptor that is none of the standard three. */
static struct destination *add_destination(struct output *output, char *name, int fd)
{
    struct destination *added = &output->destinations[output->count];

    *added = (struct destination){output, name, fd};
    fstat(fd, &added->identity);
    for (struct destination *other = output->destinations; other < added; other++) {
        if (other->identity.st_dev == added->identity.st_dev &&
            other->identity.st_ino == added->identity.st_ino) {
            if (fd > STDERR_FILENO)
                close(fd);
            free(name);
            return other;
        }
    }
    added->sink = sink_create(output->job->loop, fd, on_progress, added);
    output->count++;
    return added;
}

static struct destination *open_stream(struct output *output, int fd, const char *pattern,
                                       struct error *error)
{
    if (!pattern || pattern_is_per_node(pattern))
        return add_destination(output, xstrdup(fd == STDOUT_FILENO ? "stdout" : "stderr"), fd);
    char *path =
        pattern_expand(pattern, (struct pattern_values){.job = job_public_id(output->job)});
    if ((fd = (output->job->request->append ? pattern_reopen : pattern_open)(path, error)) >= 0)
        return add_destination(output, path, fd);
    free(path);
    return NULL;
}

struct output *output_create(struct job *job, struct error *error)
{
    struct output *output = xcalloc(1, sizeof *output);

    output->job = job;
    output->messages = add_destination(output, xstrdup("stderr"), STDERR_FILENO);
    if ((job->request->stdout_rank != STDOUT_ORDERED || (output->sorter = sorter_create(error))) &&
        (output->streams[0] = open_stream(output, STDOUT_FILENO, job->request->output, error)) &&
        (output->streams[1] = job->request->error
                                  ? open_stream(output, STDERR_FILENO, job->request->error, error)
                                  : output->messages))
        return output;
    output_destroy(output);
    return NULL;
}

void output_destroy(struct output *output)
{
    if (!output)
        return;
    for (size_t i = 0; i < output->count; i++) {
        sink_destroy(output->destinations[i].sink);
        if (output->destinations[i].fd > STDERR_FILENO)
            close(output->destinations[i].fd);
        free(output->destinations[i].name);
    }
    fold_destroy(output->fold);
    sorter_destroy(output->sorter);
    buffer_release(&output->labelled);
    free(output);
}

void output_set_size(struct output *output, int size)
{
    output->label_width = label_width(size);
    if (output->job->request->fold)
        output->fold = fold_create(output->job->loop, size, write_folded, output);
}

void output_receive(struct output *output, struct frame *frame)
{
    int chosen = output->job->request->stdout_rank;
    bool is_held = chosen != STDOUT_ALL && wire_int(frame_body(frame), "fd") == STDOUT_FILENO &&
                   wire_int(frame_body(frame), "task") != (output->sorter ? 0 : chosen);
    struct error error;

    if (!is_held && output->fold)
        fold_receive(output->fold, frame);
    else if (!is_held)
        write_frame(output, frame);
    else if (output->sorter && sorter_put(output->sorter, frame, &error) < 0)
        ending_fail(output->job->ending, STATUS_ERROR, "%s", error.text);
    output->unpaid += frame_size(frame);
    repay(output);
}

void output_finish(struct output *output)
{
    if (output->is_finished)
        return;
    output->is_finished = true;
    fold_flush(output->fold);
    write_sorted(output);
}

void output_unfold(struct output *output)
{
    fold_flush(output->fold);
}

void output_say(struct output *output, const char *format, ...)
{
    struct destination *to = output->messages;
    va_list arguments;

    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    const char *end = output->job->terminal && isatty(to->fd) ? "\r\n" : "\n";
    char *line = xasprintf("%smuster: %s%s", to->mid_line ? end : "", text, end);
    write_to(to, line, strlen(line));
    to->label = (struct label_state){0};
    free(line);
    free(text);
}

/* A failed write has not been dealt with until on_progress() has seen it. */
bool output_is_flushed(const struct output *output)
{
    bool flushed =
        backlog(output) == 0 && (!output->is_finished || sorter_is_empty(output->sorter));

    for (size_t i = 0; flushed && i < output->count; i++)
        flushed = output->destinations[i].dropped || !sink_failure(output->destinations[i].sink);
    return flushed;
}

bool output_drop_stalled(struct output *output)
{
    bool any = false;

    for (struct destination *each = output->destinations;
         each < output->destinations + output->count; each++) {
        any |= each->stalled;
        each->dropped |= each->stalled;
        each->stalled = sink_backlog(each->sink) > 0;
    }
    write_sorted(output);
    repay(output);
    return any;
}
