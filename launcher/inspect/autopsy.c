#include "launcher/inspect/autopsy.h"

#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/knob.h"
#include "base/memory.h"
#include "launcher/inspect/errand.h"
#include "launcher/inspect/unwind.h"
#include "launcher/protocol.h"

#define POLL 0.01
#define PATIENCE 5.0

enum {
    FRESH_SECONDS = 600 /* with room for a file server's clock */
};

struct autopsy {
    const struct node *node;
    struct errand *errand;
    ev_timer poll;
    ev_tstamp began;
};

bool autopsy_is_due(int wait_status)
{
    int number = WEXITSTATUS(wait_status) - STATUS_SIGNAL;

    if (WIFSIGNALED(wait_status))
        return WCOREDUMP(wait_status) && WTERMSIG(wait_status) != SIGQUIT;
    return number == SIGSEGV || number == SIGABRT || number == SIGBUS || number == SIGFPE ||
           number == SIGILL;
}

/* Turns kernel.core_pattern into one for glob(). The kernel may add a pid at the end. */
static void find_candidates(glob_t *found)
{
    char *setting = knob_read("/proc/sys/kernel", "core_pattern");
    struct buffer pattern = {0};

    for (const char *at = setting; at && *at; at++) {
        bool is_field = *at == '%' && at[1];

        buffer_append(&pattern, is_field ? "*" : at, 1);
        at += is_field;
    }
    buffer_printf(&pattern, "*");
    if (setting && !strchr("|@", *setting))
        glob(pattern.data, GLOB_NOSORT, NULL, found);
    buffer_release(&pattern);
    free(setting);
}

/* The kernel's first segment has the notes, and the first of those is the crashing thread's. */
static bool read_status(int core, struct elf_prstatus *status)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    ElfW(Nhdr) note;

    return pread(core, &header, sizeof header, 0) == sizeof header &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_CORE &&
           pread(core, &segment, sizeof segment, (off_t)header.e_phoff) == sizeof segment &&
           pread(core, &note, sizeof note, (off_t)segment.p_offset) == sizeof note &&
           note.n_type == NT_PRSTATUS &&
           pread(core, status, sizeof *status,
                 (off_t)(segment.p_offset + sizeof note + ((note.n_namesz + 3) & ~3U))) ==
               sizeof *status;
}

/* A core file is the rank's if it is of the rank's process group. */
static json_t *examine(void *context, int progress)
{
    const struct corpse *corpse = context;
    glob_t found = {0};
    json_t *answer = NULL;

    if (chdir(corpse->directory) == 0)
        find_candidates(&found);
    for (size_t i = 0; !answer && i < found.gl_pathc; i++) {
        struct stat file;
        struct elf_prstatus status;

        if (stat(found.gl_pathv[i], &file) < 0 || !S_ISREG(file.st_mode) ||
            time(NULL) - file.st_mtime > FRESH_SECONDS)
            continue;
        int core = open(found.gl_pathv[i], O_RDONLY);
        if (core >= 0 && read_status(core, &status) && status.pr_pgrp == corpse->leader)
            answer = unwind_core(core, status.pr_pid, corpse->rank);
        if (core >= 0)
            close(core);
    }
    globfree(&found);
    return answer;
}

static void on_poll(struct ev_loop *loop, ev_timer *watcher, int events)
{
    struct autopsy *autopsy = watcher->data;

    if (!errand_is_over(autopsy->errand) && ev_now(loop) - autopsy->began < PATIENCE)
        return;
    json_t *answer = errand_result(autopsy->errand);
    if (answer)
        node_tell(autopsy->node, MESSAGE_CRASHED, answer);
    errand_destroy(autopsy->errand);
    autopsy->errand = NULL;
    ev_timer_stop(loop, watcher);
}

struct autopsy *autopsy_start(const struct node *node, const struct corpse *corpse)
{
    struct errand *errand = errand_start(node->loop, examine, (void *)corpse, NULL, 0);

    if (!errand)
        return NULL;
    struct autopsy *autopsy = xmalloc(sizeof *autopsy);
    *autopsy = (struct autopsy){node, errand, .began = ev_now(node->loop)};
    ev_timer_init(&autopsy->poll, on_poll, POLL, POLL);
    autopsy->poll.data = autopsy;
    ev_timer_start(node->loop, &autopsy->poll);
    return autopsy;
}

void autopsy_destroy(struct autopsy *autopsy)
{
    if (!autopsy)
        return;
    ev_timer_stop(autopsy->node->loop, &autopsy->poll);
    errand_destroy(autopsy->errand);
    free(autopsy);
}

bool autopsy_is_over(const struct autopsy *autopsy)
{
    return !autopsy || !autopsy->errand;
}
