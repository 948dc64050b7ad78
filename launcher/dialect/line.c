#include "launcher/dialect/line.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/convention.h"
#include "base/env.h"
#include "base/memory.h"
#include "base/shell.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "launcher/job/job.h"
#include "launcher/protocol.h"

/* Options are kept as NAME=VALUE, with nothing behind the sign for a switch. */
struct program {
    struct strv options;
    struct strv env;
    struct strv words;
};

struct line {
    const char *command;
    const char *convention;
    struct strv options;
    struct strv switches; /* the names that have no value */
    struct strv env;
    struct program *programs; /* the last is yet to come */
    size_t program_count;
    char *input;
    bool explains;
};

static void begin_program(struct line *line)
{
    line->programs = xextend(line->programs, line->program_count++, sizeof *line->programs);
}

struct line *line_create(const char *command, const char *convention)
{
    struct line *line = xmalloc(sizeof *line);

    *line = (struct line){command, convention};
    begin_program(line);
    if (convention && strcmp(command, "run") == 0)
        line_set(line, "conventions", convention);
    return line;
}

void line_destroy(struct line *line)
{
    if (!line)
        return;
    for (size_t i = 0; i < line->program_count; i++) {
        strv_release(&line->programs[i].options);
        strv_release(&line->programs[i].env);
        strv_release(&line->programs[i].words);
    }
    strv_release(&line->options);
    strv_release(&line->switches);
    strv_release(&line->env);
    free(line->programs);
    free(line->input);
    free(line);
}

static struct strv *options_for(const struct line *line, const char *name)
{
    return run_options_is_for_each_program(name) ? &line->programs[line->program_count - 1].options
                                                 : (struct strv *)&line->options;
}

void line_unset(struct line *line, const char *name)
{
    env_remove(options_for(line, name), (const char *[]){name, NULL});
    env_remove(&line->switches, (const char *[]){name, NULL});
}

void line_set(struct line *line, const char *name, const char *value)
{
    env_set(options_for(line, name), name, "%s", value ? value : "");
    env_remove(&line->switches, (const char *[]){name, NULL});
    if (!value)
        env_set(&line->switches, name, "%s", "");
}

void line_setf(struct line *line, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *value = xvasprintf(format, arguments);
    va_end(arguments);
    line_set(line, name, value);
    free(value);
}

const char *line_get(const struct line *line, const char *name)
{
    return env_get(options_for(line, name), name);
}

void line_export(struct line *line, const char *name, const char *value, bool for_all)
{
    env_set(for_all ? &line->env : &line->programs[line->program_count - 1].env, name, "%s", value);
}

size_t line_count_common_variables(const struct line *line)
{
    return line->env.count;
}

void line_add_program(struct line *line, char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        strv_add(&line->programs[line->program_count - 1].words, words[i]);
    begin_program(line);
}

void line_explain(struct line *line)
{
    line->explains = true;
}

bool line_is_explained(const struct line *line)
{
    return line->explains;
}

void line_redirect(struct line *line, const char *path)
{
    free(line->input);
    line->input = xstrdup(path);
}

static void spell_options(const struct line *line, const struct strv *options, struct strv *words)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *option = options->items[i];
        bool is_switch = strv_contains(&line->switches, option);

        strv_addf(words, "--%.*s", (int)strlen(option) - is_switch, option);
    }
}

static void spell_program(const struct line *line, const struct program *program,
                          struct strv *words)
{
    bool has_parts = strcmp(line->command, "batch") != 0;
    struct strv env = {0};

    spell_options(line, &program->options, words);
    strv_add_all(&env, line->env.items);
    env_merge(&env, &program->env);
    for (size_t i = 0; i < env.count; i++)
        strv_addf(words, "--env=%s", env.items[i]);
    if (program->words.count > 0 && program->words.items[0][0] == '-' && program->words.items[0][1])
        strv_add(words, "--");
    for (size_t i = 0; i < program->words.count; i++) {
        const char *word = program->words.items[i];
        bool is_colon = has_parts && strcmp(word + strspn(word, "\\"), ":") == 0;

        strv_addf(words, "%s%s", is_colon ? "\\" : "", word);
    }
    strv_release(&env);
}

void line_spell(const struct line *line, struct strv *words)
{
    strv_add(words, line->command);
    spell_options(line, &line->options, words);
    for (size_t i = 0; i == 0 || i + 1 < line->program_count; i++) {
        if (i > 0)
            strv_add(words, ":");
        spell_program(line, &line->programs[i], words);
    }
}

static void print_quoted(const char *before, const char *word)
{
    char *quoted = shell_quote(word);

    printf("%s%s", before, quoted);
    free(quoted);
}

static void print(const struct line *line, const struct strv *words)
{
    printf("muster");
    for (size_t i = 0; i < words->count; i++)
        print_quoted(" ", words->items[i]);
    if (line->input)
        print_quoted(" <", line->input);
    putchar('\n');
}

static int redirect(const char *path, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_system(error, "cannot read %s", path);
    dup2(fd, STDIN_FILENO);
    close(fd);
    return 0;
}

static int own_status(const struct line *line, int status)
{
    enum convention convention = CONVENTION_MUSTER;

    if (line->convention)
        convention_parse(line->convention, &convention, &(struct error){0});
    return convention_own_status(convention, status);
}

static int launch(const struct line *line, const struct strv *words)
{
    struct request *request = request_create();
    struct error error;
    int status = run_options_parse(request, (int)words->count, words->items, &error);

    if (status < 0 || (!line->explains && line->input && redirect(line->input, &error) < 0)) {
        fprintf(stderr, "muster: %s\n", error.text);
        status = own_status(line, STATUS_ERROR);
    } else if (line->explains) {
        print(line, words);
    } else {
        status = job_run(request);
    }
    request_destroy(request);
    return status;
}

int line_run(const struct line *line)
{
    struct strv words = {0};
    int status = 0;

    line_spell(line, &words);
    if (strcmp(line->command, "run") == 0)
        status = launch(line, &words);
    else if (line->explains)
        print(line, &words);
    else
        status = (strcmp(line->command, "alloc") == 0 ? command_alloc : command_batch)(
            (int)words.count, words.items);
    strv_release(&words);
    return status == STATUS_ERROR && strcmp(line->command, "run") != 0 ? own_status(line, status)
                                                                       : status;
}
