/* What srun, salloc and sbatch have in common: the options that describe a job. */
#pragma once

#include <stdint.h>

#include "launcher/dialect/line.h"
#include "launcher/dialect/phrasebook.h"

/* The target of order_phrases. Plain data; what was not given is 0. */
struct order {
    struct line *line;
    bool is_launch; /* srun's */
    int gpus;       /* of the whole job */
    char *gpu_type;
    int ranks_per_gpu;
    int cores_per_gpu;
    int64_t memory_per_gpu;
    bool wants_fewest_nodes;
    bool overcommits;
};

extern const struct phrase order_phrases[];

void order_release(struct order *order);

/* Gives the job the variables that repeat its options. */
void order_export(const struct order *order);

/* For salloc and sbatch: makes the job one whose commands find Slurm's variables, and the links. */
void order_surround(const struct order *order);
