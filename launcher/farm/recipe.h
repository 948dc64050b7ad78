/* What all of a farm's jobs on one node start with. Plain data that owns its members. */
#pragma once

#include <jansson.h>
#include <sys/resource.h>

#include "alloc/request.h"

struct recipe {
    struct strv env;      /* without the line's number */
    struct strv launcher; /* the words in front of an MPI job's; none for serial jobs */
    char *search_path;    /* NULL where only the shell knows it */
    char *directory;
    char *spool_folder;
    struct rlimit open_files;
    double time_limit; /* 0 for none */
    double grace;
};

/* From a FARM_SETUP and its request. It also gives this process the directory and limits that the
 * jobs inherit. Release the recipe even after a failure. */
int recipe_init(struct recipe *recipe, const struct request *request, const json_t *setup,
                struct error *error);
void recipe_release(struct recipe *recipe);

/* Appends a line's arguments, and returns the program's path for the caller to free. Unless
 * `with_shell`, it is NULL for a line that needs one. */
char *recipe_compose(const struct recipe *recipe, const char *text, bool with_shell,
                     struct strv *argv);
