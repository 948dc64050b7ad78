/* What a picture shows, whatever it is drawn with. Private to this folder.
 * All text is valid UTF-8 without control characters. */
#pragma once

#include "topo/picture.h"

enum {
    SCENE_COLOURS = 11, /* a prime, so that the ranks above and below one differ from it */
    SCENE_COLUMNS = 5,
};

enum spot_state {
    SPOT_BARRED, /* the job may not use it */
    SPOT_IDLE,
    SPOT_BORROWED,
    SPOT_CLAIMED,
    SPOT_STATES
};

/* One CPU. */
struct spot {
    enum spot_state state;
    int rank, ranks; /* the first local rank that may run on it, and how many may */
    bool slow;
    char label[24]; /* `7`, or `7+2` for job rank 7 and two more; empty without ranks */
};

/* A NUMA node or a device. */
struct fitting {
    char *name, *detail;
    hwloc_bitmap_t ranks; /* local ones */
};

/* The cores that have one socket and one memory in common, and what stands beside them. What stands
 * beside several such is in a panel without cores. */
struct panel {
    char *title;
    hwloc_bitmap_t cpus;
    hwloc_obj_t *cores;
    int core_count;
    int threads; /* the most in one core */
    struct fitting *fittings;
    int fitting_count;
};

/* A line of the table of ranks. No cell is NULL. */
struct line {
    int rank; /* local; -1 in the heading, and where the line only stands for those left out */
    char *cells[SCENE_COLUMNS];
};

struct scene {
    const struct picture *picture;
    char *title;
    struct strv facts;                              /* "4 ranks on 2 sockets", "16 cores" */
    struct spot *spots;                             /* by OS index */
    bool states[SPOT_STATES], any_slow, any_shared; /* what a legend has to explain */
    int label_width, name_width, detail_width;      /* of the longest */
    struct panel *panels;
    int panel_count;
    struct line *lines;
    int line_count;
    int widths[SCENE_COLUMNS]; /* of each column's longest cell; 0 for one that says nothing */
};

void scene_init(struct scene *scene, const struct picture *picture);
void scene_release(struct scene *scene);

/* How many cores to draw in a row, if `most` fit. Rows are equally long, and keep pairs together.
 */
int scene_across(const struct scene *scene, int most);

/* The OS index of a core's thread, or -1 past the last. */
int scene_cpu(hwloc_obj_t core, int thread);

/* A local rank's colour, as one of the 6x6x6 that terminals number from 16. Black shows on it. */
int scene_colour(int rank);

/* What a state means, for a legend. */
const char *scene_meaning(enum spot_state state);

/* "ranks 0-3,8", or "512 ranks" where that would take more room. The caller frees the result. */
char *scene_name_ranks(const struct scene *scene, hwloc_const_bitmap_t ranks, int room);

/* A copy of at most `room` bytes, which ends in dots if it was cut. The caller frees it. */
char *scene_clip(const char *text, int room);
