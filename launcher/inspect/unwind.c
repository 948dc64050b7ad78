#include "launcher/inspect/unwind.h"

#include "config.h"
#include "launcher/inspect/answer.h"

#ifdef HAVE_LIBDW
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "launcher/inspect/symbols.h"

enum {
    MAX_DEPTH = 256
};

struct trace {
    struct symbols *symbols;
    Dwfl *dwfl;
    bool is_needed;
    struct spot stack[MAX_DEPTH];
    size_t depth;
    const char *trouble;
};

/* The process's own link still leads to a program that has been rebuilt or removed. */
static int open_module(const struct snapshot *snapshot, const char *name)
{
    char *link = xasprintf("/proc/%d/exe", snapshot->thread);
    char program[PATH_MAX] = "";
    const char *path =
        readlink(link, program, sizeof program - 1) > 0 && strcmp(program, name) == 0 ? link : name;
    struct stat status;
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY) : -1;

    free(link);
    return fd;
}

/* libdw's own way to the vDSO would open the process's memory again, which Yama forbids here. */
static int find_elf(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr start,
                    char **path, Elf **elf)
{
    const struct snapshot *snapshot = *userdata;
    Dwarf_Addr end;

    if (*name == '/') {
        int fd = open_module(snapshot, name);

        *path = fd < 0 ? NULL : xstrdup(name);
        return fd;
    }
    dw.dwfl_module_info(module, NULL, NULL, &end, NULL, NULL, NULL, NULL);
    char *image = xmalloc(end - start);
    if (pread(snapshot->memory, image, end - start, (off_t)start) > 0)
        *elf = dw.elf_memory(image, end - start);
    else
        free(image);
    return -1;
}

static int introduce(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr start,
                     void *snapshot)
{
    *userdata = snapshot;
    return DWARF_CB_OK;
}

static pid_t next_thread(Dwfl *dwfl, void *snapshot, void **thread)
{
    bool is_first = !*thread;

    *thread = snapshot;
    return is_first ? ((const struct snapshot *)snapshot)->thread : 0;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *snapshot)
{
    return pread(((const struct snapshot *)snapshot)->memory, word, sizeof *word, (off_t)address) ==
           sizeof *word;
}

static bool set_registers(Dwfl_Thread *thread, void *snapshot)
{
    const struct registers *registers = &((const struct snapshot *)snapshot)->registers;

    dw.dwfl_thread_state_register_pc(thread, registers->pc);
    return dw.dwfl_thread_state_registers(thread, 0, registers->count, registers->values);
}

/* A return address lies behind its call, and may belong to the next line or function. */
static int take_frame(Dwfl_Frame *frame, void *context)
{
    struct trace *trace = context;
    Dwarf_Addr pc;
    bool is_exact;

    if (!dw.dwfl_frame_pc(frame, &pc, &is_exact))
        return DWARF_CB_ABORT;
    trace->stack[trace->depth++] =
        symbols_locate(trace->symbols, trace->dwfl, pc - !is_exact, &trace->is_needed);
    return trace->depth < MAX_DEPTH ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void walk(struct trace *trace, bool is_attached, pid_t thread)
{
    if (is_attached)
        dw.dwfl_getthread_frames(trace->dwfl, thread, take_frame, trace);
    if (trace->depth == 0)
        trace->trouble = dw.dwfl_errmsg(-1);
    if (!trace->is_needed)
        dw.dwfl_end(trace->dwfl);
}

static void report(const struct trace *trace, int rank, json_t *answer)
{
    if (trace->depth == 0) {
        struct error why;

        error_set(&why, "its stack cannot be followed: %s", trace->trouble);
        answer_excuse(answer, rank, why.text);
        return;
    }
    char *known = symbols_describe(trace->symbols, trace->stack, trace->depth);
    char *path = xasprintf("%s%s", trace->depth == MAX_DEPTH ? "(further frames)\t\n" : "", known);
    answer_add_rank(json_object_get(answer, "stacks"), path, rank);
    free(path);
    free(known);
}

json_t *unwind_threads(const struct snapshot *snapshots, size_t count, int progress)
{
    static const Dwfl_Thread_Callbacks threads = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    json_t *answer = json_pack("{s{}}", "stacks");
    struct symbols symbols = {.frames = NULL};
    struct error error;

    if (libdw_load(&error) < 0) {
        for (size_t i = 0; i < count; i++)
            answer_excuse(answer, snapshots[i].rank, error.text);
        return answer;
    }
    const Dwfl_Callbacks files = {find_elf, dw.dwfl_standard_find_debuginfo};
    struct trace *traces = xcalloc(count, sizeof *traces);
    for (size_t i = 0; i < count; i++) {
        void *snapshot = (void *)&snapshots[i];
        Dwfl *dwfl = xcheck(dw.dwfl_begin(&files));

        traces[i].symbols = &symbols;
        traces[i].dwfl = dwfl;
        walk(&traces[i],
             dw.dwfl_linux_proc_report(dwfl, snapshots[i].thread) == 0 &&
                 dw.dwfl_report_end(dwfl, NULL, NULL) == 0 &&
                 dw.dwfl_getmodules(dwfl, introduce, snapshot, 0) == 0 &&
                 dw.dwfl_attach_state(dwfl, NULL, snapshots[i].pid, &threads, snapshot),
             snapshots[i].thread);
    }
    file_write_fd(progress, " ", 1);
    for (size_t i = 0; i < count; i++)
        report(&traces[i], snapshots[i].rank, answer);
    free(traces);
    return answer;
}

json_t *unwind_core(int core, pid_t thread, int rank)
{
    json_t *answer = json_pack("{s{}}", "stacks");
    struct error error;

    if (libdw_load(&error) < 0) {
        answer_excuse(answer, rank, error.text);
        return answer;
    }
    const Dwfl_Callbacks files = {dw.dwfl_build_id_find_elf, dw.dwfl_standard_find_debuginfo};
    struct symbols symbols = {.frames = NULL};
    struct trace trace = {.symbols = &symbols, .dwfl = xcheck(dw.dwfl_begin(&files))};
    Elf *elf = dw.elf_begin(core, ELF_C_READ_MMAP, NULL);
    walk(&trace,
         elf && dw.dwfl_core_file_report(trace.dwfl, elf, NULL) > 0 &&
             dw.dwfl_report_end(trace.dwfl, NULL, NULL) == 0 &&
             dw.dwfl_core_file_attach(trace.dwfl, elf) > 0,
         thread);
    report(&trace, rank, answer);
    return answer;
}
#else
#define MISSING "this Muster was built without libdw, which reads stacks"

json_t *unwind_threads(const struct snapshot *snapshots, size_t count, int progress)
{
    json_t *answer = json_object();

    for (size_t i = 0; i < count; i++)
        answer_excuse(answer, snapshots[i].rank, MISSING);
    return answer;
}

json_t *unwind_core(int core, pid_t thread, int rank)
{
    json_t *answer = json_object();

    answer_excuse(answer, rank, MISSING);
    return answer;
}
#endif
