/* The allocation of another resource manager that this process runs inside. */
#pragma once

#include "alloc/hosts.h"

enum site_kind {
    SITE_NONE,
    SITE_SLURM,
    SITE_PBS,
    SITE_LSF,
    SITE_GRID_ENGINE
};

/* Judges by the environment. Inside a rank there is none: the allocation is its job's. */
enum site_kind site_detect(void);
const char *site_name(enum site_kind kind);
/* What its manager calls the allocation, or NULL. It belongs to the environment. */
const char *site_job_id(void);

/* Whether it is known to be over. `complaint` is what a failed srun has said, or "". */
bool site_has_ended(const char *complaint);

/* The allocated hosts, each with its slots and capacity. The caller destroys them. */
struct hosts *site_hosts(enum site_kind kind, struct error *error);

/* The hosts that the user chose, under the allocation's limits. One outside it is refused.
 * The caller destroys the result. */
struct hosts *site_select(enum site_kind kind, const struct hosts *allocated,
                          const struct hosts *chosen, struct error *error);
