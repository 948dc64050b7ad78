#include "launcher/job/admission.h"

#include <hwloc.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "launcher/job/ending.h"
#include "launcher/protocol.h"

struct admission {
    struct job *job;
    const json_t *description;
    hwloc_bitmap_t awaited; /* by bit_of() */
    void (*admitted)(void *context);
    void *context;
};

static unsigned bit_of(int address)
{
    return address < 0 ? 0 : (unsigned)address + 1;
}

struct admission *admission_create(struct job *job, const json_t *description,
                                   void (*admitted)(void *context), void *context)
{
    struct admission *admission = xmalloc(sizeof *admission);
    const json_t *nodes = json_object_get(description, "nodes");
    const json_t *cards = json_object_get(description, "cards");

    *admission =
        (struct admission){job, description, xcheck(hwloc_bitmap_alloc()), admitted, context};
    for (size_t i = 0; i < json_array_size(nodes); i++)
        hwloc_bitmap_set(admission->awaited, bit_of(wire_int_at(nodes, i)));
    for (size_t i = 0; i < json_array_size(cards); i++)
        hwloc_bitmap_set(admission->awaited, bit_of(wire_int(json_array_get(cards, i), "node")));
    return admission;
}

void admission_destroy(struct admission *admission)
{
    if (admission)
        hwloc_bitmap_free(admission->awaited);
    free(admission);
}

void admission_receive(struct admission *admission, struct frame *frame)
{
    if (!hwloc_bitmap_isset(admission->awaited, bit_of(frame_from(frame))) ||
        ending_has_begun(admission->job->ending))
        return;
    hwloc_bitmap_clr(admission->awaited, bit_of(frame_from(frame)));
    if (!hwloc_bitmap_iszero(admission->awaited))
        return;
    job_send(admission->job, MESSAGE_GO, TO_ALL,
             json_pack("{ss}", "world", wire_name(admission->description, "name")), NULL, 0);
    admission->admitted(admission->context);
}
