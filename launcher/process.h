/* Starting another program, quickly and with nothing inherited by accident. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

enum {
    PROCESS_NULL = -1
}; /* in place of a descriptor: /dev/null */

/* A zeroed struct leaves a process where this one is. */
struct process_place {
    cpu_set_t *cpus;
    size_t cpus_size;
    unsigned long *nodes; /* these three are for set_mempolicy() */
    unsigned long node_bits;
    int policy;
    int door; /* see launcher/usage/tracker.h; above 0 if there is one */
};

struct process_setting {
    const char *path;
    char *const *argv;
    char *const *env;      /* NULL for this process's own */
    const char *directory; /* NULL likewise */
    int stdio[3];
    int extra_from; /* one more descriptor, and the number that it gets; 0 for none */
    int extra_to;
    int *passed; /* further ones, which get the numbers from `passed_to` on; the array is changed */
    int passed_count;
    int passed_to;
    bool new_session;    /* else it gets a new process group */
    bool takes_terminal; /* its stdin, for that session */
    bool outlives_parent;
    bool is_held; /* it stops before its first instruction, until SIGCONT */
    struct process_place place;
    const struct rlimit *open_files; /* NULL for this process's own */
};

/* Returns once the program runs, with no signal blocked. Fails with errno.
 * The calling process must have no signal handlers. */
pid_t process_start(const struct process_setting *setting);

/* The same in two steps, so that many processes can load their programs at once. What the setting
 * points to must stay as it is until the second, but the descriptors may be closed. */
struct birth *process_begin(const struct process_setting *setting);
pid_t process_await(struct birth *birth);

/* The exit status for a program that has failed to start with this errno. */
int process_status_for(int failure);

/* The lowest run of so many descriptors above `above` that no new process would inherit. */
int process_find_descriptors(int above, int count);

/* "exited with status 3", or "was killed by SIGSEGV (Segmentation fault)". The caller frees it. */
char *process_describe_end(int wait_status);

/* The path of the running program. The caller frees it. */
char *process_own_path(void);
