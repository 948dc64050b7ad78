/* What one host can find out alone. Each check has a process of its own, so it may block, and may
 * change that process as it likes. It adds findings and facts to a dossier. */
#pragma once

#include "alloc/request.h"

/* The request has one part, whose argv may be empty. */
typedef void check_fn(const struct request *request, json_t *dossier);

/* It covers the libraries and the wire-up too. */
check_fn check_program;

check_fn check_directory;
check_fn check_limits;
check_fn check_shared_memory;
check_fn check_loopback;

/* It covers the registration limits too. */
check_fn check_adapters;
