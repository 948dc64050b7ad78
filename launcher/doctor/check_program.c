/* The program, its libraries and its wire-up. Nothing here runs it. */

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/token.h"
#include "base/wire.h"
#include "launcher/doctor/checks.h"
#include "launcher/doctor/finding.h"
#include "launcher/job/linkage.h"
#include "pmix-server/library.h"

enum {
    START_BYTES = 64 << 10
};

struct program {
    const struct request *request;
    json_t *dossier;
    const char *path;
    enum finding_level level; /* of a fault: a wrapper may set up what the ones behind it need */
    struct buffer start;
};

static void check_interpreter(const struct program *program, const char *interpreter,
                              const char *search_path)
{
    char *found = file_find_program(interpreter, search_path, ".");

    if (!found)
        finding_fix(finding_add(program->dossier, program->level, "program",
                                "%s needs the interpreter %s: %s", program->path, interpreter,
                                strerror(errno)),
                    "install that there, or make the program name one that is installed");
    free(found);
}

static void check_script(const struct program *program)
{
    char *line = xstrndup(program->start.data + 2, strcspn(program->start.data + 2, "\n"));
    struct strv words = {0};

    strv_split(&words, line, " \t");
    if (strchr(line, '\r'))
        finding_fix(finding_add(program->dossier, program->level, "program",
                                "the #! line of %s ends in a carriage return", program->path),
                    "convert the file's line ends, as with dos2unix");
    else if (words.count > 0)
        check_interpreter(program, words.items[0], ".");
    if (!strchr(line, '\r') && words.count == 2 && strcmp(basename(words.items[0]), "env") == 0 &&
        *words.items[1] != '-')
        check_interpreter(program, words.items[1], env_get(&program->request->env, "PATH"));
    strv_release(&words);
    free(line);
}

/* The loader that an ELF file names, "" if that lies further on, or NULL for a static file. */
static const char *find_loader(const struct buffer *start)
{
    const ElfW(Ehdr) *header = (const void *)start->data;
    ElfW(Phdr) segment;

    for (size_t i = 0; i < header->e_phnum && header->e_phoff < start->size; i++) {
        size_t at = header->e_phoff + i * sizeof segment;

        if (at + sizeof segment > start->size)
            break;
        memcpy(&segment, start->data + at, sizeof segment);
        if (segment.p_type == PT_INTERP)
            return segment.p_offset < start->size &&
                           segment.p_filesz <= start->size - segment.p_offset
                       ? start->data + segment.p_offset
                       : "";
    }
    return NULL;
}

/* The loader stops at the first library that is missing. */
static void check_libraries(const struct program *program, enum finding_level level)
{
    struct buffer listing = {0};
    struct strv lines = {0};

    linkage_list(program->path, &program->request->env, &listing);
    strv_split(&lines, listing.data, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        bool is_old = strstr(line, ": version `");

        if (!is_old && !strstr(line, ": error while loading"))
            continue;
        finding_fix(finding_add(program->dossier, level, "libraries", "%s", line), "%s",
                    is_old ? "build the program on the host with the oldest libraries, or put "
                             "the newer library's folder in LD_LIBRARY_PATH"
                           : "install the library there, or load its module or put its folder in "
                             "LD_LIBRARY_PATH before the launch");
        break;
    }
    finding_mark_checked(program->dossier, "libraries");
    strv_release(&lines);
    buffer_release(&listing);
}

/* Another loader than this process's may find what that does not. */
static bool is_own_loader(const char *path)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

    return handle && dlclose(handle) == 0;
}

/* A 64-bit processor may well run a 32-bit program. */
static void check_binary(const struct program *program)
{
    extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");
    const ElfW(Ehdr) *header = (const void *)program->start.data;

    if (header->e_machine != own_header.e_machine ||
        header->e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS]) {
        bool may_run = header->e_ident[EI_CLASS] < own_header.e_ident[EI_CLASS];

        finding_fix(finding_add(program->dossier, may_run ? FINDING_WARNING : program->level,
                                "program", "%s is built for another kind of processor",
                                program->path),
                    "build it for that host");
        return;
    }
    const char *loader = find_loader(&program->start);
    if (loader && *loader && access(loader, X_OK) < 0)
        check_interpreter(program, loader, ".");
    else if (loader)
        check_libraries(program,
                        !*loader || is_own_loader(loader) ? program->level : FINDING_WARNING);
}

/* Its size and start, which holds a binary's build id. */
static void record_identity(struct program *program)
{
    struct stat status = {0};

    stat(program->path, &status);
    for (size_t i = 0; i < program->start.size; i++)
        if (!program->start.data[i])
            program->start.data[i] = ' ';
    json_object_set_new(program->dossier, "program",
                        json_sprintf("%lld-%llx", (long long)status.st_size,
                                     (unsigned long long)token_digest(program->start.data)));
}

static void check_file(const struct request *request, const char *path, bool is_first,
                       json_t *dossier)
{
    struct program program = {request, dossier, path, is_first ? FINDING_PROBLEM : FINDING_WARNING};

    if (file_read(path, START_BYTES, &program.start, &(struct error){0}) < 0)
        return; /* a binary need not be readable */
    if (program.start.size >= sizeof(ElfW(Ehdr)) && !memcmp(program.start.data, ELFMAG, SELFMAG))
        check_binary(&program);
    else if (strncmp(program.start.data, "#!", 2) == 0)
        check_script(&program);
    else if (is_first)
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "program",
                                "%s is no program for this machine, or a script without a #! line",
                                path),
                    "begin a script with a line such as #!/bin/sh, with no byte-order mark");
    if (is_first)
        record_identity(&program);
    buffer_release(&program.start);
}

/* Loads libpmix as an agent would. Only Open MPI is known to fail without it. */
static bool check_pmix(const struct request *request, const struct linkage *linkage,
                       json_t *dossier)
{
    const char *named = env_get(&request->env, "MUSTER_LIBPMIX");
    bool is_named = named && *named;
    struct error error;

    finding_mark_checked(dossier, "wire-up");
    if (is_named ? library_load(named, &error) == 0
                 : library_load(linkage->pmix, &error) == 0 || library_load(NULL, &error) == 0)
        return true;
    finding_fix(finding_add(dossier,
                            is_named || (linkage->library && !linkage->is_mpich) ? FINDING_PROBLEM
                                                                                 : FINDING_WARNING,
                            "wire-up", "%s", error.text),
                is_named ? "set MUSTER_LIBPMIX to a libpmix.so.2 that every host has, or unset it"
                         : "install libpmix 4.2 or later there; Open MPI programs need it");
    return false;
}

static void describe_mpi(const struct linkage *linkage, bool has_pmix, json_t *dossier)
{
    char *file = realpath(linkage->library, NULL);
    const char *name = basename(linkage->library);
    bool is_open_mpi = !linkage->is_mpich && strncmp(name, "libmpi.so", 9) == 0;
    struct release pmix = library_release();
    char *server =
        has_pmix ? xasprintf("PMIx %d.%d.%d", pmix.major, pmix.minor, pmix.patch) : xstrdup("PMIx");

    finding_add(dossier, FINDING_NOTE, "wire-up", "%s uses %s (%s), wired up by %s%s",
                linkage->program,
                is_open_mpi         ? "Open MPI"
                : linkage->is_mpich ? "MPICH or one of its family"
                                    : "MPI",
                linkage->library, is_open_mpi ? "" : "PMI, or if it asks for that, ", server);
    json_object_set_new(dossier, "mpi", wire_from_text(basename(file ? file : name)));
    free(server);
    free(file);
}

/* Returns the path for the caller to free, or NULL. */
static char *find_program(const struct request *request, json_t *dossier)
{
    const char *name = request->parts->argv.items[0];
    const char *directory = request->parts->directory;
    char *path = file_find_program(name, env_get(&request->env, "PATH"), directory);
    int cause = errno;

    finding_mark_checked(dossier, "program");
    if (path)
        return path;
    json_t *finding = finding_add(dossier, FINDING_PROBLEM, "program", "cannot run %s: %s", name,
                                  strerror(cause));
    if (cause == EACCES)
        finding_fix(finding, "make it executable with 'chmod +x', on a file system without noexec");
    else if (!strchr(name, '/') && (path = file_find_program(name, ".", directory)))
        finding_fix(finding, "it is not on the PATH, so write ./%s", name);
    else
        finding_fix(finding, "put it at the same path there, or launch with --stage");
    free(path);
    return NULL;
}

void check_program(const struct request *request, json_t *dossier)
{
    const struct part *part = request->parts;
    /* A relative path says nothing new where the directory is missing. */
    bool is_inside = chdir(part->directory) == 0;
    bool is_sought = part->argv.count > 0 && (is_inside || *part->argv.items[0] == '/' ||
                                              !strchr(part->argv.items[0], '/'));
    char *path = is_sought ? find_program(request, dossier) : NULL;
    struct linkage *linkage = path ? linkage_find(request) : xcalloc(1, sizeof *linkage);

    for (size_t i = 0; i < linkage->seen.count; i++)
        check_file(request, linkage->seen.items[i],
                   path && strcmp(linkage->seen.items[i], path) == 0, dossier);
    bool is_sound = !json_object_get(dossier, "findings");
    bool has_pmix = check_pmix(request, linkage, dossier);
    if (linkage->library)
        describe_mpi(linkage, has_pmix, dossier);
    else if (path && is_sound)
        finding_add(dossier, FINDING_NOTE, "wire-up",
                    "%s is linked to no shared MPI library; any that it has or loads is offered "
                    "PMI-1, PMI-2 and PMIx",
                    part->argv.items[0]);
    linkage_destroy(linkage);
    free(path);
}
