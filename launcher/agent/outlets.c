#include "launcher/agent/outlets.h"

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "launcher/label.h"
#include "launcher/pattern.h"

struct outlet {
    const struct node *node;
    char *path;
    int fd; /* -1 after an error */
    struct mux *mux;
    struct label_state label;
    int label_width;
};

struct outlets {
    const struct node *node;
    struct mux *upward;
    struct queue files;
    json_t *index; /* of the files, by path */
};

struct outlets *outlets_create(const struct node *node, struct mux *upward)
{
    struct outlets *outlets = xmalloc(sizeof *outlets);

    *outlets = (struct outlets){node, upward, .index = json_object()};
    return outlets;
}

void outlets_destroy(struct outlets *outlets)
{
    if (!outlets)
        return;
    for (struct outlet *outlet; (outlet = queue_pop(&outlets->files));) {
        if (outlet->fd >= 0)
            close(outlet->fd);
        mux_destroy(outlet->mux);
        free(outlet->path);
        free(outlet);
    }
    queue_release(&outlets->files);
    json_decref(outlets->index);
    free(outlets);
}

static void report_failure(const struct outlet *outlet)
{
    struct error error;

    error_system(&error, "cannot write %s", outlet->path);
    node_fail(outlet->node, error.text);
}

static void write_frame(void *context, struct frame *output)
{
    struct outlet *outlet = context;
    struct buffer labelled = {0};
    const char *label = outlet->node->request->label;

    if (label)
        label_append(&outlet->label, label, outlet->label_width, output, &labelled);
    if (outlet->fd >= 0 && file_write_fd(outlet->fd, label ? labelled.data : frame_data(output),
                                         label ? labelled.size : frame_data_size(output)) < 0) {
        report_failure(outlet);
        close(outlet->fd);
        outlet->fd = -1;
    }
    buffer_release(&labelled);
    mux_credit(outlet->mux, frame_size(output));
}

struct mux *outlets_find(struct outlets *outlets, int task, int fd, int size, struct error *error)
{
    const struct node *node = outlets->node;
    const char *pattern = fd == STDOUT_FILENO ? node->request->output : node->request->error;

    if (!pattern_is_per_node(pattern))
        return outlets->upward;
    char *path = pattern_expand(
        pattern, (struct pattern_values){node_public_id(node), node->name, node->index, task});
    json_t *known = json_object_get(outlets->index, path);
    if (!known && node->request->convention == CONVENTION_OPENMPI)
        file_make_parents(path); /* its mpirun gives each rank a folder */
    int file = known ? -1 : (node->request->append ? pattern_reopen : pattern_open)(path, error);

    if (file < 0) {
        free(path);
        return known
                   ? ((struct outlet *)queue_at(&outlets->files, (size_t)json_integer_value(known)))
                         ->mux
                   : NULL;
    }
    struct outlet *outlet = xmalloc(sizeof *outlet);
    *outlet = (struct outlet){node, path, file, mux_create(write_frame, outlet),
                              .label_width = label_width(size)};
    json_object_set_new_nocheck(outlets->index, path,
                                json_integer((json_int_t)outlets->files.count));
    queue_push(&outlets->files, outlet);
    return outlet->mux;
}

void outlets_close(struct outlets *outlets)
{
    struct outlet *outlet;

    for (size_t i = 0; (outlet = queue_at(&outlets->files, i)); i++) {
        if (outlet->fd >= 0 && close(outlet->fd) < 0)
            report_failure(outlet);
        outlet->fd = -1;
    }
}
