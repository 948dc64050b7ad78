#include "launcher/tree/mux.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/queue.h"
#include "launcher/protocol.h"

struct mux {
    void (*send)(void *context, struct frame *frame);
    void *context;
    struct queue waiting;
    struct mux_source *floor;
    size_t under_way;
    bool serving;
};

struct mux *mux_create(void (*send)(void *context, struct frame *frame), void *context)
{
    struct mux *mux = xmalloc(sizeof *mux);

    *mux = (struct mux){send, context};
    return mux;
}

void mux_destroy(struct mux *mux)
{
    if (!mux)
        return;
    queue_release(&mux->waiting);
    free(mux);
}

static void serve(struct mux *mux)
{
    if (mux->serving)
        return;
    mux->serving = true;
    while (mux->under_way < MUX_WINDOW) {
        struct mux_source *next = mux->floor ? mux->floor : queue_at(&mux->waiting, 0);

        if (!next || !next->waiting)
            break;
        queue_remove(&mux->waiting, next);
        next->waiting = false;
        next->serve(next->context);
    }
    mux->serving = false;
}

void mux_ask(struct mux *mux, struct mux_source *source)
{
    if (!source->waiting)
        queue_push(&mux->waiting, source);
    source->waiting = true;
    serve(mux);
}

void mux_send(struct mux *mux, struct mux_source *source, struct frame *output)
{
    mux->floor = frame_type(output) == MESSAGE_OUTPUT_PART ? source : NULL;
    mux->under_way += frame_size(output);
    mux->send(mux->context, output);
}

void mux_leave(struct mux *mux, struct mux_source *source)
{
    if (source->waiting)
        queue_remove(&mux->waiting, source);
    source->waiting = false;
    if (mux->floor == source) {
        mux->floor = NULL;
        serve(mux);
    }
}

void mux_halt(struct mux *mux)
{
    mux->under_way = SIZE_MAX / 2;
}

void mux_credit(struct mux *mux, size_t bytes)
{
    mux->under_way -= bytes < mux->under_way ? bytes : mux->under_way;
    serve(mux);
}

struct frame *mux_repay(size_t *owed, size_t bytes)
{
    json_int_t total = (json_int_t)(*owed += bytes);

    if (total < MUX_WINDOW / 4)
        return NULL;
    *owed = 0;
    return frame_create(MESSAGE_CREDIT, NO_NODE, TO_NEIGHBOUR, json_pack("{sI}", "bytes", total),
                        NULL, 0);
}
