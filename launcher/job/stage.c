#include "launcher/job/stage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/staging.h"
#include "launcher/job/ending.h"
#include "launcher/job/nodes.h"
#include "launcher/job/output.h"
#include "launcher/protocol.h"

enum {
    CHUNK = 1 << 20,
    CHUNKS_UNDER_WAY = 4
};

struct stage {
    struct job *job;
    struct strv names; /* as the user wrote them */
    struct strv paths;

    /* The transfer under way. */
    size_t file;
    int fd;
    off_t offset;
    int sent;
    ev_timer late;
    void (*done)(void *context);
    void *context;
};

static int add_file(struct stage *stage, const char *name, const char *path, struct error *error)
{
    struct stat status;

    if (stat(path, &status) < 0 || access(path, R_OK) < 0)
        return error_system(error, "cannot stage %s", name);
    if (!S_ISREG(status.st_mode))
        return error_set(error, "cannot stage %s: it is not a regular file", name);
    for (size_t i = 0; i < stage->names.count; i++) {
        struct stat other;

        if (strcmp(staging_name(stage->names.items[i]), staging_name(name)) != 0)
            continue;
        if (stat(stage->paths.items[i], &other) == 0 && other.st_dev == status.st_dev &&
            other.st_ino == status.st_ino)
            return 0;
        return error_set(error, "cannot stage both %s and %s under one name", stage->names.items[i],
                         name);
    }
    strv_add(&stage->names, name);
    strv_add(&stage->paths, path);
    return 0;
}

/* A program that the launcher's machine lacks is left for each node to find. */
static int list_files(struct stage *stage, struct error *error)
{
    const struct request *request = stage->job->request;
    int result = 0;

    for (size_t i = 0; result == 0 && i < request->part_count; i++) {
        const char *name = request->parts[i].argv.items[0];
        char *path = file_find_program(name, getenv("PATH"), request->parts[i].directory);

        result = path ? add_file(stage, name, path, error) : 0;
        free(path);
    }
    for (size_t i = 0; result == 0 && i < request->stage_files.count; i++)
        result =
            add_file(stage, request->stage_files.items[i], request->stage_files.items[i], error);
    return result;
}

static bool is_receiving(const struct stage *stage, int address)
{
    const struct node_record *node = nodes_at(stage->job->nodes, address);

    return node && node->state == NODE_UP && node->chunks >= 0 &&
           address != nodes_local(stage->job->nodes);
}

/* The receivers that have stored fewer chunks than this: a new reference. */
static json_t *find_behind(const struct stage *stage, int chunks)
{
    json_t *behind = json_array();

    for (int address = 0; address < nodes_count(stage->job->nodes); address++)
        if (is_receiving(stage, address) && nodes_at(stage->job->nodes, address)->chunks < chunks)
            json_array_append_new(behind, json_integer(address));
    return behind;
}

static bool is_any_behind(const struct stage *stage, int chunks)
{
    for (int address = nodes_count(stage->job->nodes); address-- > 0;)
        if (is_receiving(stage, address) && nodes_at(stage->job->nodes, address)->chunks < chunks)
            return true;
    return false;
}

static void on_late(struct ev_loop *loop, ev_timer *watcher, int events)
{
    const struct stage *stage = watcher->data;
    json_t *behind = find_behind(stage, stage->sent);
    char *names = nodes_list(stage->job->nodes, behind);

    if (*names && !ending_has_begun(stage->job->ending))
        output_say(stage->job->output, "still staging files to %s after %g s", names, LATE_AFTER);
    free(names);
    json_decref(behind);
}

struct stage *stage_create(struct job *job, struct error *error)
{
    struct stage *stage = xmalloc(sizeof *stage);

    *stage = (struct stage){job, .fd = -1};
    ev_init(&stage->late, on_late);
    stage->late.data = stage;
    if (!job->request->stage || job->request->parts->argv.count == 0 ||
        list_files(stage, error) == 0)
        return stage;
    stage_destroy(stage);
    return NULL;
}

void stage_destroy(struct stage *stage)
{
    if (!stage)
        return;
    if (ev_is_active(&stage->late))
        ev_timer_stop(stage->job->loop, &stage->late);
    if (stage->fd >= 0)
        close(stage->fd);
    strv_release(&stage->names);
    strv_release(&stage->paths);
    free(stage);
}

static int send_chunk(struct stage *stage, struct error *error)
{
    const char *path = stage->paths.items[stage->file];
    struct buffer chunk = {0};

    if (stage->fd < 0)
        stage->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (stage->fd < 0 || file_read_fd(stage->fd, CHUNK, &chunk) < 0) {
        buffer_release(&chunk);
        return error_system(error, "cannot stage %s", path);
    }
    job_send(stage->job, MESSAGE_STAGE, TO_ALL,
             json_pack("{so sb sI}", "name", wire_from_text(stage->names.items[stage->file]),
                       "executable", access(path, X_OK) == 0, "offset", (json_int_t)stage->offset),
             chunk.data, chunk.size);
    stage->sent++;
    stage->offset += (off_t)chunk.size;
    if (chunk.size < CHUNK) {
        close(stage->fd);
        stage->fd = -1;
        stage->offset = 0;
        stage->file++;
    }
    buffer_release(&chunk);
    return 0;
}

static void proceed(struct stage *stage)
{
    void (*done)(void *context) = stage->done;
    struct error error;

    if (!done || ending_has_begun(stage->job->ending))
        return;
    while (stage->file < stage->paths.count &&
           !is_any_behind(stage, stage->sent + 1 - CHUNKS_UNDER_WAY) &&
           is_any_behind(stage, stage->sent + 1)) {
        if (send_chunk(stage, &error) < 0) {
            ending_fail(stage->job->ending, STATUS_ERROR, "%s", error.text);
            return;
        }
    }
    if (is_any_behind(stage, stage->sent))
        return;
    for (int address = 0; address < nodes_count(stage->job->nodes); address++)
        if (is_receiving(stage, address))
            nodes_at(stage->job->nodes, address)->chunks = -1;
    ev_timer_stop(stage->job->loop, &stage->late);
    stage->done = NULL;
    done(stage->context);
}

void stage_start(struct stage *stage, void (*done)(void *context), void *context)
{
    stage->file = 0;
    stage->sent = 0;
    stage->done = done;
    stage->context = context;
    ev_timer_set(&stage->late, LATE_AFTER, 0);
    ev_timer_start(stage->job->loop, &stage->late);
    proceed(stage);
}

void stage_receive(struct stage *stage, struct frame *frame)
{
    if (frame_type(frame) == MESSAGE_STAGED && is_receiving(stage, frame_from(frame)))
        nodes_at(stage->job->nodes, frame_from(frame))->chunks++;
    proceed(stage);
}
