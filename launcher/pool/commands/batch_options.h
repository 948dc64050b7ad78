/* The options of `muster batch`, from its command line and its script. */
#pragma once

#include "alloc/request.h"

struct batch_options;

struct batch_options *batch_options_create(void);
void batch_options_destroy(struct batch_options *options);

/* Returns the index of the script's name. A negative result is for options_status(). */
int batch_options_parse(struct batch_options *options, int argc, char **argv, struct error *error);

/* Adds those of a clean script, where the command line has not given them. */
int batch_options_read(struct batch_options *options, const char *script, const char *name,
                       struct error *error);

/* The value of one of batch's own options, by its long name: "" for a switch, and NULL if it was
 * not given. It belongs to the options. */
const char *batch_options_get(const struct batch_options *options, const char *name);

/* Fills in a new request from those that `muster run` has too, and warns of any that do nothing. */
int batch_options_apply(const struct batch_options *options, struct request *request,
                        struct error *error);
