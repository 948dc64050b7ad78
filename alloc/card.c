#include "alloc/card.h"

#include <stdlib.h>
#include <string.h>

#include "base/env.h"
#include "base/memory.h"

#define PREFIX "MIC_"

bool card_parse_name(const char *name, char **host, char **card)
{
    const char *domain = name + strcspn(name, ".");
    const char *dash = memrchr(name, '-', (size_t)(domain - name));
    const char *own = dash ? dash + 1 : name;

    if (strncasecmp(own, "mic", 3) != 0 || own + 3 == domain ||
        own + 3 + strspn(own + 3, "0123456789") != domain)
        return false;
    *host = dash ? xasprintf("%.*s%s", (int)(dash - name), name, domain) : xstrdup("localhost");
    *card = xasprintf("mic%.*s", (int)(domain - own - 3), own + 3);
    return true;
}

char *card_program(const struct request *request, const char *program)
{
    return xasprintf("%s%s%s", request->card_prefix ? request->card_prefix : "", program,
                     request->card_postfix ? request->card_postfix : "");
}

void card_adapt_environment(struct strv *env)
{
    const char *own_path = env_get(env, PREFIX "LD_LIBRARY_PATH");
    const char *path = env_get(env, "LD_LIBRARY_PATH");
    struct strv renamed = {0};

    for (size_t i = 0; i < env->count; i++)
        if (strncmp(env->items[i], PREFIX, strlen(PREFIX)) == 0 &&
            env->items[i][strlen(PREFIX)] != '=')
            strv_add(&renamed, env->items[i] + strlen(PREFIX));
    if (own_path && *own_path && path && *path)
        env_set(&renamed, "LD_LIBRARY_PATH", "%s:%s", own_path, path);
    env_merge(env, &renamed);
    strv_release(&renamed);
}
