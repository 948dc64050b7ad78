#include "launcher/farm/recipe.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/env.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/agent/environment.h"
#include "launcher/farm/protocol.h"
#include "launcher/farm/words.h"
#include "launcher/node/grant.h"
#include "launcher/pool/protocol.h"
#include "launcher/process.h"

/* A launch in a line goes directly to the line's cores, past any pool or site. */
static void make_env(struct recipe *recipe, const struct request *request, const json_t *setup)
{
    static const char *const stale[] = {POOL_JOB_VARIABLE, POOL_RELAY_VARIABLE, GRANT_VARIABLE,
                                        FARM_LINE_VARIABLE, NULL};
    const struct part *part = request->parts;
    struct strv *env = &recipe->env;
    struct strv own = {0};

    strv_add_all(env, request->env.items);
    strv_add_all(&own, environ);
    if (wire_bool(setup, "by_site"))
        environment_take_from_site(&own, env);
    strv_release(&own);
    env_remove(env, stale);
    env_put(env, POOL_VARIABLE "=none");
    env_set(env, "MUSTER_JOB_ID", "%s", wire_name(setup, "job"));
    env_set(env, "MUSTER_LAUNCH_ID", "%s", wire_name(setup, "launch"));
    env_set(env, "PWD", "%s", part->directory);
    if (part->cores && !part->ranks && !env_get(env, "OMP_NUM_THREADS"))
        env_set(env, "OMP_NUM_THREADS", "%d", part->cores);
}

static void make_launcher(struct recipe *recipe, const struct request *request)
{
    struct strv *words = &recipe->launcher;

    strv_adopt(words, process_own_path());
    strv_split(words, "run --stdin=none", " ");
    strv_addf(words, "--ntasks=%d", request->parts->ranks);
    strv_addf(words, "--grace=%f", recipe->grace);
    if (request->parts->cores)
        strv_addf(words, "--cpus-per-task=%d", request->parts->cores);
    if (request->overcommit)
        strv_add(words, "--overcommit");
    strv_add(words, "--");
}

int recipe_init(struct recipe *recipe, const struct request *request, const json_t *setup,
                struct error *error)
{
    *recipe = (struct recipe){.directory = xstrdup(request->parts->directory),
                              .time_limit = wire_real(setup, "time_limit"),
                              .grace = wire_real(setup, "grace")};
    make_env(recipe, request, setup);
    if (request->parts->ranks)
        make_launcher(recipe, request);
    const char *path = env_get(&recipe->env, "PATH");
    const char *temporary = env_get(&recipe->env, "TMPDIR");
    recipe->search_path = path ? xstrdup(path) : NULL;
    recipe->spool_folder = xstrdup(
        temporary && *temporary == '/' && access(temporary, W_OK) == 0 ? temporary : "/tmp");

    request_impose(request);
    getrlimit(RLIMIT_NOFILE, &recipe->open_files);
    rlim_t most = recipe->open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    if (chdir(recipe->directory) < 0)
        return error_system(error, "cannot enter %s", recipe->directory);
    return 0;
}

void recipe_release(struct recipe *recipe)
{
    strv_release(&recipe->env);
    strv_release(&recipe->launcher);
    free(recipe->search_path);
    free(recipe->directory);
    free(recipe->spool_folder);
}

/* Where there is no such program, it is left to the shell to say so. */
static char *find_program(const struct recipe *recipe, const char *text, struct strv *words)
{
    if (!words_split(text, words))
        return NULL;
    if (strchr(words->items[0], '/') && recipe->launcher.count == 0)
        return xstrdup(words->items[0]);
    return recipe->search_path
               ? file_find_program(words->items[0], recipe->search_path, recipe->directory)
               : NULL;
}

char *recipe_compose(const struct recipe *recipe, const char *text, bool with_shell,
                     struct strv *argv)
{
    bool is_mpi = recipe->launcher.count > 0;
    struct strv words = {0};

    if (with_shell) {
        strv_add(&words, is_mpi ? WORDS_SHELL : "sh");
        words_for_shell(text, &words);
    }
    char *path = with_shell ? xstrdup(WORDS_SHELL) : find_program(recipe, text, &words);
    if (path && is_mpi) {
        free(path);
        path = xstrdup(recipe->launcher.items[0]);
        strv_add_all(argv, recipe->launcher.items);
    }
    /* `muster run` takes a lone colon for itself, and a backslash from any others before one. */
    for (size_t i = 0; path && i < words.count; i++) {
        const char *word = words.items[i];

        strv_addf(argv, is_mpi && strcmp(word + strspn(word, "\\"), ":") == 0 ? "\\%s" : "%s",
                  word);
    }
    strv_release(&words);
    return path;
}
