/* libpmix, loaded while the job runs.
 *
 * A job that never calls PMIx does not load it. A program that is linked to another release is
 * served by that one, since releases do not agree on every message: MPI Sessions fail between a
 * server of 4.2.2 and a client of 5. A process loads one libpmix, once. */
#pragma once

#include <pmix.h>
#include <pmix_server.h>

#include "base/error.h"

#define LIBRARY_FUNCTIONS(each)                                                                    \
    each(Data_pack) each(Data_unpack) each(Error_string) each(Get_version) each(Info_load)         \
        each(Notify_event) each(Value_destruct) each(generate_ppn) each(generate_regex)            \
            each(server_dmodex_request) each(server_finalize) each(server_generate_cpuset_string)  \
                each(server_generate_locality_string) each(server_init)                            \
                    each(server_register_client) each(server_register_nspace)

#define LIBRARY_MEMBER(name) __typeof__(PMIx_##name) *(name);

/* Its functions, without their prefix, once it is loaded. */
extern struct library {
    LIBRARY_FUNCTIONS(LIBRARY_MEMBER)
} libpmix;

/* Loads that file, or with NULL, the one that Muster was built for. After one success, further
 * calls do nothing. */
int library_load(const char *path, struct error *error);

struct release {
    int major, minor, patch;
};

/* Of the loaded library, or else of the one that Muster was built for. */
struct release library_release(void);
