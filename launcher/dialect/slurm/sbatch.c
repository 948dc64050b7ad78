/* muster sbatch */

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/dialect/dialects.h"
#include "launcher/dialect/slurm/counts.h"
#include "launcher/dialect/slurm/id.h"
#include "launcher/dialect/slurm/order.h"
#include "launcher/dialect/slurm/queries/times.h"
#include "launcher/pool/commands/moment.h"
#include "launcher/pool/commands/script.h"

/* Tasks of arrays are named by their numbers here, and ID_* is the whole array. */
static int set_dependency(void *order, const struct phrase *phrase, char *const *values,
                          struct error *error)
{
    struct buffer list = {0};

    for (const char *at = values[0]; *at;) {
        size_t length = strcspn(at, ":,?");
        bool is_whole = length > 2 && strncmp(at + length - 2, "_*", 2) == 0;
        char *word = xstrndup(at, is_whole ? length - 2 : length);
        char *id = slurm_id_to_pool(word);

        buffer_printf(&list, "%s%.1s", id, at + length);
        at += length + (at[length] != '\0');
        free(id);
        free(word);
    }
    if (list.size > 0)
        line_set(((struct order *)order)->line, "dependency", list.data);
    else
        line_unset(((struct order *)order)->line, "dependency");
    buffer_release(&list);
    return 0;
}

static int set_requeue(void *target, const struct phrase *phrase, char *const *values,
                       struct error *error)
{
    line_unset(((struct order *)target)->line, "requeue");
    return phrase->detail ? phrase_set(target, phrase, values, error) : 0;
}

static int set_begin(void *target, const struct phrase *phrase, char *const *values,
                     struct error *error)
{
    static const char *const hours[][2] = {{"midnight", "00:00"},
                                           {"elevenses", "11:00"},
                                           {"noon", "12:00"},
                                           {"fika", "15:00"},
                                           {"teatime", "16:00"}};
    struct order *order = target;
    const char *text = values[0];
    double moment;

    for (size_t i = 0; i < LENGTH(hours); i++)
        if (strcasecmp(text, hours[i][0]) == 0)
            text = hours[i][1];
    if (times_parse(text, moment_now(), &moment, error) < 0)
        return -1;
    char *own = times_translate(text, moment_now());
    line_set(order->line, "begin", own);
    free(own);
    return 0;
}

static int check_invalid_dependency(void *order, const struct phrase *phrase, char *const *values,
                                    struct error *error)
{
    return strcasecmp(values[0], "yes") == 0
               ? 0
               : error_set(error, "a job that can never start is always cancelled");
}

static const struct phrase own_phrases[] = {
    {.help = "The script"},
    {"--wrap", "COMMAND", "run this in place of a script", phrase_copy, "wrap"},
    {"-a --array", "LIST", "run it for each index", phrase_copy, "array", "*ARRAY_INX"},
    {"-d --dependency", "LIST", "wait for other jobs", set_dependency},
    {"--kill-on-invalid-dep", "yes", "cancel it if they never will do, as always",
     check_invalid_dependency},
    {"-b --begin", "TIME", "start no sooner", set_begin},
    {"--requeue", NULL, "run it again if its node is lost", set_requeue, "requeue", "*REQUEUE"},
    {"--no-requeue", NULL, "do not, which is the default", set_requeue, NULL, "*NO_REQUEUE"},
    {"--export", "LIST", "pass these: [ALL,]NAME[=VALUE],... or NONE", phrase_copy, "export",
     "*EXPORT"},
    {"-o --output", "PATTERN", "write there, and not to slurm-%j.out", phrase_copy, "output",
     "*OUTPUT"},
    {"-e --error", "PATTERN", "write stderr there", phrase_copy, "error", "*ERROR"},
    {"-W --wait", NULL, "wait for its end, and exit with its status", phrase_set, "wait", "*WAIT"},
    {"--parsable", NULL, "print only its number", phrase_set, "parsable"},
    {"--get-user-env", "[HOW]", NULL, phrase_ignore},
    {"--ignore-pbs", NULL, NULL, phrase_ignore},
    {"--wait-all-nodes", "0|1", NULL, phrase_ignore},
    {"-i --input", NULL, "redirect it in the script", phrase_refuse},
    {"--export-file", NULL, "use --export", phrase_refuse},
    {"--batch", NULL, "the script runs on the job's first node", phrase_refuse},
    {0},
};

static const struct phrasebook book = {
    "sbatch",
    "muster sbatch [OPTIONS] [SCRIPT [ARGS]]",
    "Queues a script, from sbatch's options and its #SBATCH lines.",
    PHRASES_GETOPT,
    (const struct phrase *const[]){own_phrases, order_phrases, NULL},
    1,
};

static int take_directive(void *order, int line, const struct strv *words, struct error *error)
{
    int options = phrasebook_parse(&book, words->items + 1, order, error);

    if (options == OPTIONS_ANSWERED)
        return error_set(error, "--help and --version cannot be in a script");
    if (options >= 0 && words->items[1 + options] &&
        strcasecmp(words->items[1 + options], "hetjob") == 0)
        return error_set(error,
                         "hetjob: a job has one allocation; ask for all that its components need");
    if (options >= 0 && words->items[1 + options])
        return error_set(error, "'%s' is not an option", words->items[1 + options]);
    return options;
}

/* What cannot be read twice is left on stdin for `muster batch`. */
static int read_directives(struct order *order, char **words, struct error *error)
{
    struct buffer script = {0};
    struct stat file;
    const char *name = words[0] ? words[0] : "stdin";
    int result = script_load(words[0], &script, error);

    if (result == 0)
        result = script_read_directives(script.data, name, take_directive, order, error);
    if (result == 0 && !(words[0] && stat(words[0], &file) == 0 && S_ISREG(file.st_mode))) {
        int copy = memfd_create("script", MFD_CLOEXEC);

        if (file_write_fd(copy, script.data, script.size) < 0 || lseek(copy, 0, SEEK_SET) < 0 ||
            dup2(copy, STDIN_FILENO) < 0)
            result = error_system(error, "cannot keep the script");
        close(copy);
        if (!line_get(order->line, "job-name"))
            line_set(order->line, "job-name", "sbatch");
        if (words[0])
            words[0] = "-";
    }
    buffer_release(&script);
    return result;
}

static void export_number(struct line *line, const char *name, long number)
{
    char *text = xasprintf("%ld", number);

    line_export(line, name, text, true);
    free(text);
}

/* The pool refuses a list that is wrong. */
static void describe_array(struct line *line, const char *list)
{
    long least = INT_MAX;
    long most = 0;
    long count = 0;
    long step = 1;
    bool has_several = strchr(list, ',');

    for (char *at = (char *)list; at; at = *at == ',' ? at + 1 : NULL) {
        long first = strtol(at, &at, 10) % INT_MAX;
        long last = *at == '-' ? strtol(at + 1, &at, 10) % INT_MAX : first;

        step = *at == ':' ? strtol(at + 1, &at, 10) : 1;
        step = MAX(step, 1);
        least = MIN(least, first);
        most = MAX(most, last - (last - first) % step);
        count += (last - first) / step + 1;
    }
    export_number(line, "SLURM_ARRAY_TASK_MIN", least);
    export_number(line, "SLURM_ARRAY_TASK_MAX", most);
    export_number(line, "SLURM_ARRAY_TASK_STEP", has_several ? 1 : step);
    export_number(line, "SLURM_ARRAY_TASK_COUNT", count);
}

/* In place of the login environment that Slurm gives a job which takes none from its caller. */
static void keep_login_variables(struct line *line)
{
    char *list = xstrdup(line_get(line, "export"));

    line_setf(line, "export", "HOME,LOGNAME,PATH,SHELL,USER,%s", list);
    free(list);
}

static void complete(struct order *order)
{
    struct line *line = order->line;
    const char *array = line_get(line, "array");

    order_surround(order);
    line_set(line, "ignore-directives", NULL);
    if (!line_get(line, "output"))
        line_set(line, "output", array ? "slurm-%A_%a.out" : "slurm-%j.out");
    if (line_get(line, "export"))
        keep_login_variables(line);
    if (line_get(line, "array"))
        describe_array(line, line_get(line, "array"));
}

/* The command line outranks the variables, and they the script. */
static int read_all(struct order *order, char **argv, struct error *error)
{
    struct order trial = {line_create("batch", NULL)};
    int options = phrasebook_parse(&book, argv, &trial, error);
    bool is_wrapped = line_get(trial.line, "wrap");

    order_release(&trial);
    if (options < 0)
        return options;
    if ((!is_wrapped && read_directives(order, argv + options, error) < 0) ||
        phrasebook_read_variables(&book, (const char *[]){"SBATCH_", NULL}, order, error) < 0 ||
        phrasebook_parse(&book, argv, order, error) < 0 || counts_settle(order, error) < 0)
        return -1;
    return options;
}

int command_sbatch(int argc, char **argv)
{
    struct order order = {line_create("batch", "srun")};
    struct error error;
    int options = read_all(&order, argv + 1, &error);
    int status;

    if (options < 0) {
        status = phrasebook_status(&book, options, &error);
    } else {
        complete(&order);
        line_add_program(order.line, argv + 1 + options, (size_t)(argc - 1 - options));
        status = line_run(order.line);
    }
    order_release(&order);
    return status;
}
