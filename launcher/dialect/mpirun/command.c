/* muster mpirun, and mpiexec */
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/quantity.h"
#include "config.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/mpirun/call.h"
#include "launcher/dialect/mpirun/library.h"
#include "launcher/protocol.h"

enum {
    MOST_EXAMINED_WORDS = 8,
    MOST_WORDS_IN_LINE = 4096,
    MOST_COMMON_VARIABLES = 256 /* with a file of programs, each of which gets a copy */
};

static const struct phrasebook whole_book = {
    "mpirun",
    "mpirun [OPTIONS] PROGRAM [ARGS] [: [OPTIONS] PROGRAM [ARGS]]...",
    "Launches a job with the options of Open MPI's mpirun or of Hydra's mpiexec, each with\n"
    "one dash or two. 'man muster-mpirun' tells whose defaults apply.",
    PHRASES_WORDS,
    (const struct phrase *const[]){common_phrases, openmpi_phrases, hydra_phrases, NULL},
};

static bool is_named(const char *word, const char *name)
{
    return word[0] == '-' && strcmp(word + 1 + (word[1] == '-'), name) == 0;
}

/* Returns how many words the option has. The first that only one launcher knows sets the manner. */
static int take_option(struct call *call, char *const *words, struct error *error)
{
    static const enum convention manners[] = {CONVENTION_MUSTER, CONVENTION_OPENMPI,
                                              CONVENTION_HYDRA};
    /* These two take NAME VALUE or NAME=VALUE. */
    bool is_joined = (is_named(words[0], "env") || is_named(words[0], "genv")) && words[1] &&
                     strchr(words[1], '=');

    if (is_named(words[0], "h") || is_named(words[0], "help"))
        return phrasebook_take(&whole_book, (char *[]){"--help", NULL}, call, error);
    for (size_t i = 0; i < LENGTH(manners); i++) {
        struct phrasebook book = whole_book;

        book.tables = (const struct phrase *const[]){whole_book.tables[i], NULL};
        int taken = phrasebook_take(
            &book, is_joined ? (char *[]){words[0], words[1], "", NULL} : words, call, error);
        if (taken != 0 && call->manner == CONVENTION_MUSTER)
            call->manner = manners[i];
        if (taken != 0)
            return taken - (taken > 0 && is_joined);
    }
    return error_set(error, "unknown option %.*s", (int)strcspn(words[0], "="), words[0]);
}

static void begin_program(struct call *call)
{
    call->programs = xextend(call->programs, call->program_count++, sizeof *call->programs);
}

/* Options that no program follows are kept for the next. */
static int read_words(struct call *call, char *const *words, struct error *error)
{
    for (bool in_options = true; *words;) {
        struct program *program = &call->programs[call->program_count - 1];
        int taken = 1;

        if (strcmp(*words, ":") == 0) {
            if (program->words.count > 0)
                begin_program(call);
            in_options = true;
        } else if (in_options && strcmp(*words, "--") == 0) {
            in_options = false;
        } else if (in_options && **words == '-') {
            if ((taken = take_option(call, words, error)) < 0)
                return taken;
        } else {
            strv_add(&program->words, *words);
            in_options = false;
        }
        words += taken;
    }
    return 0;
}

/* Quotes keep a word together, and a word that begins with # ends the line. */
static int split_line(const char *text, struct strv *words, struct error *error)
{
    while (*(text += strspn(text, " \t")) && *text != '#') {
        struct buffer word = {0};
        char quote = 0;

        for (; *text && (quote || !strchr(" \t", *text)); text++) {
            if (quote ? *text == quote : strchr("'\"", *text) != NULL)
                quote = (char)(quote ? 0 : *text);
            else
                buffer_append(&word, text, 1);
        }
        strv_add(words, word.size ? word.data : "");
        buffer_release(&word);
        if (quote)
            return error_set(error, "a quote is not closed");
    }
    return 0;
}

/* A line that ends in a backslash goes on in the next. */
static int read_file(struct call *call, const char *path, struct error *error)
{
    struct strv lines = {0}, words = {0};
    int result = file_read_lines(path, &lines, error);

    for (size_t i = 0; result == 0 && i < lines.count; i++) {
        char *last = strrchr(lines.items[i], '\\');
        bool goes_on = last && !last[1];

        if (goes_on)
            *last = '\0';
        result = split_line(lines.items[i], &words, error);
        if (words.count > MOST_WORDS_IN_LINE)
            result = error_set(error, "the line has more than %d words", MOST_WORDS_IN_LINE);
        if (result == 0 && words.count > 0 && (!goes_on || i + 1 == lines.count)) {
            if (call->programs[call->program_count - 1].words.count > 0)
                begin_program(call);
            result = read_words(call, words.items, error);
            strv_release(&words);
        }
        if (result == 0 && env_get(&call->notes, "file"))
            result = error_set(error, "one file of programs cannot name another");
        if (line_count_common_variables(call->line) > MOST_COMMON_VARIABLES)
            result = error_set(error, "more than %d variables are set for all programs",
                               MOST_COMMON_VARIABLES);
        if (result == -1)
            error_set(error, "%s:%zu: %s", path, i + 1, error->text);
    }
    strv_release(&words);
    strv_release(&lines);
    return result;
}

static int read_call(struct call *call, char *const *words, struct error *error)
{
    int result = phrasebook_read_variables(&whole_book, NULL, call, error);

    if (result < 0 || (result = read_words(call, words, error)) < 0 ||
        !env_get(&call->notes, "file"))
        return result;
    if (call->programs->words.count > 0)
        return error_set(error, "a file of programs cannot go with one on the command line");
    char *path = xstrdup(env_get(&call->notes, "file"));
    env_remove(&call->notes, (const char *[]){"file", NULL});
    result = read_file(call, path, error);
    free(path);
    return result;
}

static const char *directory_of(const struct program *program)
{
    const char *given = env_get(&program->notes, "wdir");

    return given ? given : ".";
}

/* A bare name is looked for in -path, on PATH, and last in the program's directory. */
static void locate(struct program *program)
{
    const char *paths[] = {env_get(&program->notes, "path"), getenv("PATH"), "."};
    char **name = program->words.items;
    char *found = NULL;
    size_t i = 0;

    if (!name || strchr(*name, '/'))
        return;
    while (i < LENGTH(paths) &&
           !(paths[i] && (found = file_find_program(*name, paths[i], directory_of(program)))))
        i++;
    /* Each host searches PATH for itself. */
    char *folder = found && i != 1 ? realpath(dirname(found), NULL) : NULL;
    if (folder) {
        char *whole = xasprintf("%s/%s", folder, *name);

        free(*name);
        *name = whole;
    }
    free(folder);
    free(found);
}

/* A wrapper's arguments may name the program. */
static enum convention find_manner(const struct call *call, const char *command)
{
    const struct program *program = call->programs;
    enum convention manner = call->manner;

    for (size_t i = 0; !manner && i < program->words.count && i < MOST_EXAMINED_WORDS; i++) {
        const char *word = program->words.items[i];
        char *path = file_find_program(word, getenv("PATH"), directory_of(program));

        manner = path ? library_find_manner(path) : CONVENTION_MUSTER;
        free(path);
    }
    if (manner)
        return manner;
    return strcmp(command, "mpiexec") == 0 ? CONVENTION_HYDRA : CONVENTION_OPENMPI;
}

/* Scripts choose their options by the words "Open MPI" and "HYDRA", and by the number. */
static int print_version(const struct call *call, const char *command)
{
    if (call->manner == CONVENTION_HYDRA)
        printf("HYDRA build details:\n    Version:%33s4.0.2\n", "");
    else
        printf("%s (Open MPI) 5.0.0\n", command);
    printf("\nThis is Muster %s, which takes that launcher's options.\n", PACKAGE_VERSION);
    return OPTIONS_ANSWERED;
}

static int spell_job(struct call *call, struct error *error)
{
    const char *timeout = env_get(&call->notes, "timeout");
    const char *files = env_get(&call->notes, "stage-files");
    struct strv entries = {0};
    int seconds = 0;

    if (timeout && quantity_parse_int(timeout, -1, INT_MAX, &seconds, error) < 0)
        return error_set(error, "--timeout or MPIEXEC_TIMEOUT: %s", error->text);
    if (seconds > 0)
        line_setf(call->line, "time", "%ds", seconds);
    if (files || env_get(&call->notes, "stage"))
        line_set(call->line, "stage", files);
    strv_split(&entries, env_get(&call->notes, "env-list"), ";");
    for (size_t i = 0; i < entries.count; i++) {
        char *value = entries.items[i];
        const char *name = strsep(&value, "=");

        if (value)
            line_export(call->line, name, value, true);
    }
    strv_release(&entries);
    return 0;
}

static void spell_program(const struct call *call, struct program *program)
{
    const char *own = env_get(&program->notes, "export");
    const char *passed = own ? own : env_get(&call->notes, "export");

    if (program->ranks)
        line_setf(call->line, "ntasks", "%d", program->ranks);
    if (call->cores)
        line_setf(call->line, "cpus-per-task", "%d", call->cores);
    if (env_get(&program->notes, "wdir"))
        line_set(call->line, "chdir", directory_of(program));
    if (passed && strcmp(passed, "ALL") != 0)
        line_set(call->line, "export", passed);
    for (size_t i = 0; i < program->env.count; i++) {
        char *value = program->env.items[i];
        const char *name = strsep(&value, "=");

        line_export(call->line, name, value, false);
    }
    line_add_program(call->line, program->words.items, program->words.count);
}

static int translate(struct call *call, struct error *error)
{
    if (call->programs[call->program_count - 1].words.count == 0)
        return error_set(error, call->program_count > 1
                                    ? "no program follows the last options or ':'"
                                    : "no program to run");
    phrases_read_variables(call);
    if (mapping_translate(call, error) < 0 || berths_translate(call, error) < 0 ||
        streams_translate(call, error) < 0 || spell_job(call, error) < 0)
        return -1;
    for (size_t i = 0; i < call->program_count; i++)
        spell_program(call, &call->programs[i]);
    return 0;
}

static void release(struct call *call)
{
    for (size_t i = 0; i < call->program_count; i++) {
        strv_release(&call->programs[i].notes);
        strv_release(&call->programs[i].env);
        strv_release(&call->programs[i].words);
    }
    free(call->programs);
    strv_release(&call->notes);
    line_destroy(call->line);
}

int command_mpirun(int argc, char **argv)
{
    char convention[] = "openmpi"; /* the line keeps a pointer, and the manner is known later */
    struct call call = {line_create("run", convention)};
    struct phrasebook book = whole_book;
    struct error error;

    begin_program(&call);
    int status = read_call(&call, argv + 1, &error);
    for (struct program *at = call.programs; at < call.programs + call.program_count; at++)
        locate(at);
    if ((call.manner = find_manner(&call, argv[0])) == CONVENTION_HYDRA)
        snprintf(convention, sizeof convention, "hydra");
    line_set(call.line, "conventions", convention);
    if (status == 0)
        status = env_get(&call.notes, "version") ? print_version(&call, argv[0])
                                                 : translate(&call, &error);
    book.command = argv[0];
    book.error_status = convention_own_status(call.manner, STATUS_ERROR);
    status = status < 0 ? phrasebook_status(&book, status, &error) : line_run(call.line);
    release(&call);
    return status;
}
