#include "launcher/job/linkage.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "launcher/process.h"

enum {
    MAX_WORDS = 64,
    MAX_PROGRAMS = 6,
    SCRIPT_BYTES = 8192,
    MAX_LISTING = 1 << 20
};

#define SHELL_PUNCTUATION " \t\n\"';&|()<>=`"

struct search {
    struct linkage *linkage;
    const struct part *part;
    struct strv env;
    struct strv words; /* that may name a program */
};

/* This process's own loader is asked, because the one that a file names could be anything. */
void linkage_list(const char *program, const struct strv *env, struct buffer *listing)
{
    Dl_info loader;
    int ends[2];

    if (!dladdr((void *)getauxval(AT_BASE), &loader) || pipe2(ends, O_CLOEXEC) < 0)
        return;
    char *file = realpath(program, NULL); /* $ORIGIN is where a link leads */
    char *argv[] = {(char *)loader.dli_fname, "--list", file ? file : (char *)program, NULL};
    pid_t pid = process_start(&(struct process_setting){argv[0], argv, env->items,
                                                        .stdio = {PROCESS_NULL, ends[1], ends[1]}});
    close(ends[1]);
    file_read_fd(ends[0], MAX_LISTING, listing);
    close(ends[0]);
    if (pid > 0)
        waitpid(pid, NULL, 0);
    free(file);
}

/* A program that needs only one library needs the C library, and is not worth asking about. */
static bool needs_several_libraries(const char *path, const struct buffer *start)
{
    const ElfW(Ehdr) *header = (const void *)start->data;
    ElfW(Dyn) entries[64];
    ssize_t got = 0;
    int needed = 0;

    if (start->size < sizeof *header || header->e_phentsize != sizeof(ElfW(Phdr)) ||
        header->e_phoff != sizeof *header ||
        sizeof *header + header->e_phnum * sizeof(ElfW(Phdr)) > start->size)
        return true;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ElfW(Phdr) *segments = (const void *)(header + 1);
    for (size_t i = 0; fd >= 0 && i < header->e_phnum; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            got = pread(fd, entries, sizeof entries, (off_t)segments[i].p_offset);
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *entries && entries[i].d_tag != DT_NULL; i++)
        needed += entries[i].d_tag == DT_NEEDED;
    if (fd >= 0)
        close(fd);
    return needed > 1;
}

static bool is_mpi(const char *name)
{
    static const char *const prefixes[] = {"libmpi.so",     "libmpich.so",  "libmpich_",
                                           "libmpi_cray",   "libmpi_gnu",   "libmpi_intel",
                                           "libmpi_ibm.so", "libmpi_abi.so"};

    for (size_t i = 0; i < LENGTH(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* A line is `name => path (address)`. The caller frees the result, which may be NULL. */
static char *path_in(const char *line)
{
    const char *arrow = strstr(line, " => /");
    const char *address = arrow ? strrchr(arrow, '(') : NULL;

    return address ? xstrndup(arrow + 4, (size_t)(address - arrow - 5)) : NULL;
}

static void examine_program(const struct search *search, const char *word, const char *path)
{
    struct linkage *linkage = search->linkage;
    struct buffer listing = {0};
    struct strv lines = {0};

    linkage_list(path, &search->env, &listing);
    strv_split(&lines, listing.data, "\t\n");
    for (size_t i = 0; i < lines.count && !linkage->library; i++) {
        const char *name = lines.items[i];

        if (!is_mpi(name) || !(linkage->library = path_in(name)))
            continue;
        linkage->program = xstrdup(word);
        linkage->is_mpich = strncmp(name, "libmpich", 8) == 0 || strstr(name, ".so.12 ");
    }
    for (size_t i = 0; i < lines.count && linkage->library && !linkage->pmix; i++)
        if (!linkage->is_mpich && strncmp(lines.items[i], "libpmix.so", 10) == 0)
            linkage->pmix = path_in(lines.items[i]);
    strv_release(&lines);
    buffer_release(&listing);
}

/* In a text only paths count: its other words are mostly the system's commands. */
static void add_paths_in(struct search *search, const char *text)
{
    struct strv words = {0};

    strv_split(&words, text, SHELL_PUNCTUATION);
    for (size_t i = 0; i < words.count; i++)
        if (strchr(words.items[i], '/') && words.items[i][0] != '#')
            strv_add(&search->words, words.items[i]);
    strv_release(&words);
}

static void examine(struct search *search, const char *word)
{
    char *path = file_find_program(word, env_get(&search->env, "PATH"), search->part->directory);
    struct buffer start = {0};
    struct error unreadable;

    if (!path) {
        if (strpbrk(word, SHELL_PUNCTUATION))
            add_paths_in(search, word);
    } else if (!strv_contains(&search->linkage->seen, path) &&
               file_read(path, SCRIPT_BYTES, &start, &unreadable) == 0) {
        strv_add(&search->linkage->seen, path);
        if (strncmp(start.data, ELFMAG, SELFMAG) != 0)
            add_paths_in(search, start.data);
        else if (needs_several_libraries(path, &start))
            examine_program(search, word, path);
    }
    buffer_release(&start);
    free(path);
}

struct linkage *linkage_find(const struct request *request)
{
    struct search search = {xcalloc(1, sizeof(struct linkage))};

    for (size_t i = 0; i < request->part_count && !search.linkage->library; i++) {
        search.part = &request->parts[i];
        request_visible_env(request, search.part, &search.env);
        for (size_t k = 0; k < search.part->argv.count && k < MAX_WORDS; k++)
            strv_add(&search.words, search.part->argv.items[k]);
        for (size_t k = 0; k < search.words.count && k < MAX_WORDS &&
                           search.linkage->seen.count < MAX_PROGRAMS && !search.linkage->library;
             k++)
            examine(&search, search.words.items[k]);
        strv_release(&search.env);
        strv_release(&search.words);
    }
    return search.linkage;
}

void linkage_destroy(struct linkage *linkage)
{
    if (!linkage)
        return;
    free(linkage->program);
    free(linkage->library);
    free(linkage->pmix);
    strv_release(&linkage->seen);
    free(linkage);
}
