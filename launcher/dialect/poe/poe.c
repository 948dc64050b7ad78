/* muster poe */

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/shell.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/poe/partition.h"
#include "launcher/process.h"
#include "launcher/protocol.h"

enum {
    LONGEST_TYPED_LINE = 128 << 10
};

/* Where programs come from: the command line, a command file, or stdin. */
struct source {
    const struct strv *given; /* NULL once it is used */
    const char *path;
    struct strv lines;
    size_t next;
};

/* Reads no further than the line's end, so that the rest is left for the tasks. */
static int read_typed_line(struct buffer *text, bool *has_more, struct error *error)
{
    char byte = 0;

    if (isatty(STDIN_FILENO))
        fputs("Enter program name and flags (or quit): ", stderr);
    while ((*has_more = read(STDIN_FILENO, &byte, 1) == 1) && byte != '\n') {
        if (!byte)
            return error_set(error, "stdin " FILE_NOT_TEXT);
        if (text->size > 0 && text->data[text->size - 1] == '\r' && byte != '\r')
            return error_set(error, "lines on stdin must end in LF or CRLF; use -cmdfile");
        if (text->size == LONGEST_TYPED_LINE)
            return error_set(error, "a line on stdin is longer than %d KiB",
                             LONGEST_TYPED_LINE >> 10);
        buffer_append(text, &byte, 1);
    }
    if (text->size > 0)
        text->data[strcspn(text->data, "\r")] = '\0';
    return 0;
}

static int split_line(const char *text, struct strv *words, struct error *error)
{
    text = shell_skip_space(text + file_measure_mark(text));
    return *text == '!' ? 0 : shell_split(text, words, error);
}

/* Leaves the words empty at the end. */
static int next_program(struct source *source, struct strv *words, struct error *error)
{
    int result = 0;

    if (source->given)
        strv_add_all(words, source->given->items);
    source->given = NULL;
    for (bool has_more = true; result == 0 && has_more && words->count == 0;) {
        struct buffer text = {0};

        if (!source->path) {
            if ((result = read_typed_line(&text, &has_more, error)) == 0 && text.size > 0)
                result = split_line(text.data, words, error);
        } else if ((has_more = source->next < source->lines.count) &&
                   (result = split_line(source->lines.items[source->next++], words, error)) < 0) {
            error_set(error, "%s:%zu: %s", source->path, source->next, error->text);
        }
        buffer_release(&text);
    }
    if (words->count == 1 && strcmp(words->items[0], "quit") == 0)
        strv_release(words);
    return result;
}

static void add_program(struct line *line, const struct strv *words, int tasks, int cores)
{
    if (tasks)
        line_setf(line, "ntasks", "%d", tasks);
    if (cores)
        line_setf(line, "cpus-per-task", "%d", cores);
    line_add_program(line, words->items, words->count);
}

static bool are_equal(const struct strv *one, const struct strv *other)
{
    for (size_t i = 0; one->count == other->count && i < one->count; i++)
        if (strcmp(one->items[i], other->items[i]) != 0)
            return false;
    return one->count == other->count;
}

/* Each task has a line. Neighbours with the same one are one program to MPI. Returns how many. */
static int add_programs(struct line *line, struct source *source, struct partition_size size,
                        struct error *error)
{
    struct strv last = {0};
    int result = 0;
    int count = 0;

    for (int alike = 0; result == 0; count++, alike++) {
        struct strv words = {0};

        if (!size.tasks || count < size.tasks)
            result = next_program(source, &words, error);
        if (alike > 0 && !are_equal(&words, &last)) {
            add_program(line, &last, alike, size.cores);
            alike = 0;
        }
        strv_release(&last);
        if ((last = words).count == 0)
            break;
    }
    strv_release(&last);
    if (result == 0 && count > 0 && count < size.tasks)
        return error_set(error, "there are programs for %d of %d tasks", count, size.tasks);
    return result < 0 ? -1 : count;
}

/* Returns 1 where there is a step, and 0 at the end. */
static int describe_step(const struct poe_settings *settings, struct source *source,
                         struct error *error)
{
    struct partition_size size;
    struct strv words = {0};

    if (poe_partition_describe(settings, settings->line, &size, error) < 0)
        return -1;
    if (poe_settings_is(settings, "pgmmodel", "mpmd") && !source->given) {
        int count = add_programs(settings->line, source, size, error);

        return MIN(count, 1);
    }
    int result = next_program(source, &words, error) < 0 ? -1 : words.count > 0;
    add_program(settings->line, &words, size.tasks, size.cores);
    strv_release(&words);
    return result;
}

/* A launch changes its process for good, so each step has one, which this returns in too. */
static int run_apart(const struct line *line, bool *is_child)
{
    int status = 0;

    fflush(stdout);
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if ((*is_child = pid == 0)) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        return line_run(line);
    }
    if (pid < 0 || waitpid(pid, &status, 0) < 0) {
        perror("muster poe: cannot run a step");
        return poe_book.error_status;
    }
    return WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The first failure gives the status. One by a signal, or of Muster's own, ends the steps. */
static int run_steps(char **argv, struct source *source, bool has_many)
{
    int first_failure = 0;
    bool is_child = false;

    for (int step = 0, status = 0; (step == 0 || has_many) && status < STATUS_SIGNAL; step++) {
        struct poe_settings settings;
        struct error error;
        int found = poe_settings_read(&settings, argv, &error) < 0
                        ? -1
                        : describe_step(&settings, source, &error);

        if (has_many && !source->path)
            line_set(settings.line, "stdin", "none");
        if (found == 0 && step == 0)
            found = error_set(&error, "no program to run");
        status = found < 0    ? phrasebook_status(&poe_book, found, &error)
                 : found == 0 ? 0
                 : has_many   ? run_apart(settings.line, &is_child)
                              : line_run(settings.line);
        poe_settings_release(&settings);
        if (is_child)
            return status;
        first_failure = first_failure ? first_failure : status;
        has_many &= found > 0;
    }
    return first_failure;
}

/* Steps keep their nodes by running inside an allocation. */
static int hold_nodes(const struct poe_settings *settings, char **argv)
{
    struct line *line = line_create("alloc", "poe");
    struct partition_size size;
    struct strv words = {0};
    struct error error;
    int status = poe_partition_describe(settings, line, &size, &error);

    strv_adopt(&words, process_own_path());
    strv_add_all(&words, argv);
    add_program(line, &words, size.tasks, size.cores);
    line_set(line, "job-name", "poe");
    if (line_is_explained(settings->line))
        line_explain(line);
    status = status < 0 ? phrasebook_status(&poe_book, status, &error) : line_run(line);
    strv_release(&words);
    line_destroy(line);
    return status;
}

int command_poe(int argc, char **argv)
{
    struct poe_settings settings;
    struct error error;
    int status = poe_settings_read(&settings, argv + 1, &error);
    bool has_many = poe_settings_is(&settings, "newjob", "yes");
    struct source source = {settings.program.count ? &settings.program : NULL,
                            poe_settings_get(&settings, "cmdfile")};

    if (status == 0 && source.path)
        status = file_read_lines(source.path, &source.lines, &error);
    if (status < 0)
        status = phrasebook_status(&poe_book, status, &error);
    else if (has_many && poe_partition_needs_pool())
        status = hold_nodes(&settings, argv);
    else
        status = run_steps(argv + 1, &source, has_many);
    strv_release(&source.lines);
    poe_settings_release(&settings);
    return status;
}
