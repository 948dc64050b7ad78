#include "launcher/job/sorter.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/protocol.h"

struct piece {
    off_t offset;
    size_t size;
    int task;
    bool is_last;
};

struct sorter {
    const char *folder;
    int file;
    off_t size;
    struct piece *pieces;
    size_t count;
    size_t taken;
};

struct sorter *sorter_create(struct error *error)
{
    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen && *chosen ? chosen : "/tmp";
    int file = file_open_nameless(folder);

    if (file < 0) {
        error_system(error, "cannot keep output in %s", folder);
        return NULL;
    }
    struct sorter *sorter = xmalloc(sizeof *sorter);
    *sorter = (struct sorter){folder, file};
    return sorter;
}

void sorter_destroy(struct sorter *sorter)
{
    if (!sorter)
        return;
    close(sorter->file);
    free(sorter->pieces);
    free(sorter);
}

int sorter_put(struct sorter *sorter, struct frame *frame, struct error *error)
{
    if (lseek(sorter->file, sorter->size, SEEK_SET) < 0 ||
        file_write_fd(sorter->file, frame_data(frame), frame_data_size(frame)) < 0)
        return error_system(error, "cannot keep output in %s", sorter->folder);
    sorter->pieces = xextend(sorter->pieces, sorter->count, sizeof *sorter->pieces);
    sorter->pieces[sorter->count++] =
        (struct piece){sorter->size, frame_data_size(frame), wire_int(frame_body(frame), "task"),
                       wire_bool(frame_body(frame), "last")};
    sorter->size += (off_t)frame_data_size(frame);
    return 0;
}

bool sorter_is_empty(const struct sorter *sorter)
{
    return !sorter || sorter->taken == sorter->count;
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *one = left;
    const struct piece *other = right;

    return one->task != other->task ? one->task - other->task
                                    : (one->offset > other->offset) - (one->offset < other->offset);
}

struct frame *sorter_take(struct sorter *sorter, struct error *error)
{
    if (sorter->taken == 0)
        qsort(sorter->pieces, sorter->count, sizeof *sorter->pieces, compare_pieces);
    const struct piece *piece = &sorter->pieces[sorter->taken++];
    char *data = xmalloc(piece->size + 1);
    struct frame *frame = NULL;

    if (pread(sorter->file, data, piece->size, piece->offset) == (ssize_t)piece->size)
        frame = frame_create(MESSAGE_OUTPUT, 0, 0,
                             json_pack("{si si sb}", "task", piece->task, "fd", STDOUT_FILENO,
                                       "last", piece->is_last),
                             data, piece->size);
    else
        error_system(error, "cannot read the output that was kept in %s", sorter->folder);
    free(data);
    return frame;
}
