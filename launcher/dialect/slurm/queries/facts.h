/* What Slurm would say of a job, from the pool's row for it. */
#pragma once

#include "base/strv.h"
#include "launcher/dialect/slurm/queries/field.h"

struct job_state {
    const char *own; /* the pool's name */
    const char *name;
    const char *code;
    bool is_end;
    const char *reason;
};

/* It ends with a zeroed row. */
extern const struct job_state facts_states[];

/* Appends the pool's names for a list of Slurm's states, of which some never occur here. */
int facts_read_states(const char *list, struct strv *states, struct error *error);

bool facts_is(const json_t *row, const char *state);
bool facts_is_step(const json_t *row);
bool facts_is_batch(const json_t *row);

/* The step that stands for a batch job's script, as a new reference; NULL if there is none. */
json_t *facts_batch_step(const json_t *row);

/* Lends a row for each of an array's waiting tasks, or else the row as it is. */
void facts_each_task(json_t *row, void (*take)(void *context, json_t *row), void *context);

field_fn fact_number;       /* as SLURM_JOB_ID has it, with any step */
field_fn fact_array_number; /* or the job's own */
field_fn fact_array;        /* the same, but absent outside an array */
field_fn fact_indexes;
field_fn fact_state;
field_fn fact_state_code;
field_fn fact_reason;
field_fn fact_nodes_or_reason;
field_fn fact_first_node;
field_fn fact_start; /* or when it should */
field_fn fact_end;   /* likewise */
field_fn fact_eligible;
field_fn fact_elapsed;
field_fn fact_waited;
field_fn fact_time_left;
field_fn fact_core_seconds;
field_fn fact_cpu_seconds;
field_fn fact_cores_per_task;
field_fn fact_memory; /* on all of its nodes */
field_fn fact_gpus_per_node;
field_fn fact_resources; /* cpu=2,mem=1G,node=1 */
field_fn fact_exit_code; /* STATUS:SIGNAL */
field_fn fact_restarts;
field_fn fact_batch_flag;
field_fn fact_owner;      /* NAME(UID) */
field_fn fact_path;       /* of the pattern under the field's key */
field_fn fact_if_started; /* the value under the field's key, or 0 */
