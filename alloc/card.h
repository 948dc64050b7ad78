/* MIC cards as nodes: their names, and the programs and variables of ranks that run on them. */
#pragma once

#include "alloc/request.h"

/* Takes `HOST-micN[.DOMAIN]` apart into `HOST[.DOMAIN]` and `micN`, for the caller to free. A bare
 * `micN` is in "localhost". Returns false for any other name. */
bool card_parse_name(const char *name, char **host, char **card);

/* The name of the card's build of a program. The caller frees it. */
char *card_program(const struct request *request, const char *program);

/* Each MIC_NAME replaces NAME; MIC_LD_LIBRARY_PATH goes in front of LD_LIBRARY_PATH. */
void card_adapt_environment(struct strv *env);
