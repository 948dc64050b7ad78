/* A command line, with any NAME=VALUE in front; a tab there is a space inside a word. The lines
 * behind it are its stdin, and the file `f`. Nothing is launched, and the pool is a stand-in. */

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "alloc/request.h"
#include "launcher/commands/commands.h"
#include "launcher/dialect/dialects.h"
#include "launcher/pool/link.h"
#include "tests/fuzz/fuzz.h"

static const char jobs[] =
    "[{\"id\":\"1_2\",\"name\":\"n\",\"state\":\"running\",\"user\":\"root\",\"uid\":0,"
    "\"partition\":\"p\",\"account\":\"a\",\"directory\":\"/"
    "d\",\"command\":\"c\",\"output\":\"%j\","
    "\"submit_time\":1.7e9,\"start_time\":1.7e9,\"time_limit\":60,\"nodes\":\"n[1-2]\","
    "\"node_count\":2,\"ranks\":4,\"cores\":8,\"gpus\":2,\"memory_bytes\":1048576,\"attempts\":1},"
    "{\"id\":\"2_[1-3]\",\"state\":\"pending\",\"cause\":\"resources\",\"why\":\"w\"},"
    "{\"id\":\"3.0\",\"state\":\"failed\",\"exit_status\":137,\"start_time\":1,\"end_time\":9e4,"
    "\"user_seconds\":0.5,\"peak_memory_bytes\":4096}]";
static const char nodes[] =
    "[{\"name\":\"n1\",\"state\":\"mixed\",\"partitions\":[\"p\"],\"cores\":8,\"free_cores\":4,"
    "\"load\":0.5,\"memory_bytes\":1073741824,\"gpus\":1},"
    "{\"name\":\"n2\",\"state\":\"drained\",\"why\":\"w\",\"partitions\":[\"p\"],\"cores\":8}]";
static const char reply[] =
    "{\"id\":\"1\",\"count\":1,\"jobs\":[{\"id\":\"1\",\"state\":\"completed\",\"exit_status\":0}],"
    "\"partitions\":[{\"name\":\"p\",\"nodes\":\"n[1-2]\",\"time_limit\":60,\"default\":true}]}";

int __real_open(const char *path, int flags, ...);

int __wrap_open(const char *path, int flags, ...)
{
    errno = ENOENT;
    return strchr(path, '/') || flags & O_CREAT ? -1 : __real_open(path, flags);
}

int __wrap_job_run(struct request *request)
{
    json_t *sent = request_to_json(request);

    require(sent && request->part_count > 0);
    request_destroy(request_from_json(sent));
    json_decref(sent);
    return 0;
}

int __wrap_command_alloc(int argc, char **argv)
{
    return 0;
}

bool __wrap_pool_exists(void)
{
    return true;
}

struct pool_link *__wrap_pool_link_open(struct error *error)
{
    return xmalloc(1);
}

void __wrap_pool_link_close(struct pool_link *link)
{
    free(link);
}

bool __wrap_pool_link_is_broken(const struct pool_link *link)
{
    return false;
}

json_t *__wrap_pool_link_ask(struct pool_link *link, int type, json_t *body, const void *data,
                             size_t size, void (*progress)(void *context, struct frame *frame),
                             void *context, struct error *error)
{
    json_t *rows = json_loads(type == POOL_NODES ? nodes : jobs, 0, NULL);
    struct frame *frame = frame_create(POOL_ROWS, 0, 0, json_pack("{so}", "rows", rows), NULL, 0);

    if (progress)
        progress(context, frame);
    frame_unref(frame);
    json_decref(body);
    return json_loads(reply, 0, NULL);
}

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    bool only_parses; /* it gets no word but --NAME=VALUE, and then --help */
} commands[] = {
    {"run", command_run},
    {"batch", command_batch},
    {"queue", command_queue},
    {"wait", command_wait},
    {"cancel", command_cancel},
    {"nodes", command_nodes},
    {"reserve", command_reserve},
    {"acct", command_acct},
    {"srun", command_srun},
    {"salloc", command_salloc},
    {"sbatch", command_sbatch},
    {"squeue", command_squeue},
    {"scancel", command_scancel},
    {"sinfo", command_sinfo},
    {"sacct", command_sacct},
    {"poe", command_poe},
    {"scontrol", command_scontrol},
    {"mpirun", command_mpirun},
    {"mpiexec", command_mpirun},
    {"farm", command_farm, true},
    {"doctor", command_doctor, true},
    {"top", command_top, true},
    {"stacks", command_stacks, true},
};

static void perform(const struct command *command, char **words)
{
    char **argv = xextend(NULL, 0, sizeof *argv);
    int argc = 0;

    for (; *words; words++)
        if (!argc || !command->only_parses || (!strncmp(*words, "--", 2) && strchr(*words, '='))) {
            argv[argc++] = *words;
            argv = xextend(argv, (size_t)argc, sizeof *argv);
        }
    if (command->only_parses) {
        argv[argc++] = "--help";
        argv = xextend(argv, (size_t)argc, sizeof *argv);
    }
    command->run(argc, argv);
    free(argv);
}

static bool is_setting(const char *word)
{
    static const char *const starts[] = {
        "S", "MP", "OMPI_", "PRTE_", "HYDRA_", "MUSTER_N", "MUSTER_ALLOCATION="};

    for (size_t i = 0; strchr(word, '=') && i < LENGTH(starts); i++)
        if (strncmp(word, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (fuzz_is_costly(bytes, size) || fuzz_has_costly_number(bytes, size))
        return 0;
    const uint8_t *end = memchr(bytes, '\n', size);
    size_t length = end ? (size_t)(end - bytes) + 1 : size;
    char *line = xstrndup((const char *)bytes, length);
    struct strv words = {0};
    size_t first = 0;

    fuzz_enter("commands.scratch");
    fuzz_put("f", bytes + length, size - length);
    close(STDIN_FILENO);
    require(open("f", O_RDONLY) == STDIN_FILENO);
    strv_split(&words, line, " \n");
    for (size_t i = 0; i < words.count; i++)
        for (char *tab; (tab = strchr(words.items[i], '\t'));)
            *tab = ' ';
    while (first < words.count && is_setting(words.items[first]))
        putenv(words.items[first++]);
    for (size_t i = 0; first < words.count && i < LENGTH(commands); i++)
        if (strcmp(words.items[first], commands[i].name) == 0)
            perform(&commands[i], words.items + first);
    fuzz_enter("commands.scratch");
    strv_release(&words);
    free(line);
    return 0;
}
