#include "launcher/site/credential.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "config.h"

#ifdef HAVE_MUNGE
#include <munge.h>

#define LIBRARY "libmunge.so.2"
#define FUNCTIONS(each)                                                                            \
    each(ctx_create) each(ctx_destroy) each(ctx_set) each(ctx_get) each(ctx_strerror) each(encode) \
        each(decode)
#define DECLARE(name) __typeof__(munge_##name) *(name);
#define FIND(name) &&(munge.name = dlsym(library, "munge_" #name))

static struct {
    FUNCTIONS(DECLARE)
} munge;

static munge_ctx_t open_context(const struct charter *charter, struct error *error)
{
    void *library = munge.decode ? NULL : dlopen(LIBRARY, RTLD_NOW);

    if (!munge.decode && !(library FUNCTIONS(FIND))) {
        error_set(error, "a cluster needs MUNGE, so install the package munge: %s", dlerror());
        return NULL;
    }
    munge_ctx_t context = xcheck(munge.ctx_create());
    if (charter->munge_socket)
        munge.ctx_set(context, MUNGE_OPT_SOCKET, charter->munge_socket);
    return context;
}

char *credential_make(const struct charter *charter, const void *payload, size_t size, uid_t reader,
                      struct error *error)
{
    munge_ctx_t context = open_context(charter, error);
    char *credential = NULL;

    if (!context)
        return NULL;
    munge.ctx_set(context, MUNGE_OPT_UID_RESTRICTION, reader);
    if (munge.encode(&credential, context, payload, (int)size) != EMUNGE_SUCCESS)
        error_set(error, "MUNGE gives no credential: %s", munge.ctx_strerror(context));
    munge.ctx_destroy(context);
    return credential;
}

int credential_open(const struct charter *charter, const char *credential, void *payload,
                    size_t size, uid_t *sender, struct error *error)
{
    munge_ctx_t context = open_context(charter, error);
    void *content = NULL;
    int length = 0;
    int result = 0;

    if (!context)
        return -1;
    if (munge.decode(credential, context, &content, &length, sender, NULL) != EMUNGE_SUCCESS)
        result = error_set(error, "MUNGE refuses its credential: %s", munge.ctx_strerror(context));
    else if ((size_t)length != size)
        result = error_set(error, "its credential is not one of Muster's");
    else
        memcpy(payload, content, size);
    free(content);
    munge.ctx_destroy(context);
    return result;
}

char *credential_socket(const struct charter *charter, struct error *error)
{
    munge_ctx_t context = open_context(charter, error);
    char *path = "";

    if (!context)
        return NULL;
    munge.ctx_get(context, MUNGE_OPT_SOCKET, &path);
    path = xstrdup(path);
    munge.ctx_destroy(context);
    return path;
}

#else

char *credential_socket(const struct charter *charter, struct error *error)
{
    error_set(error, "a cluster needs MUNGE, and this Muster was built without it");
    return NULL;
}

char *credential_make(const struct charter *charter, const void *payload, size_t size, uid_t reader,
                      struct error *error)
{
    return credential_socket(charter, error);
}

int credential_open(const struct charter *charter, const char *credential, void *payload,
                    size_t size, uid_t *sender, struct error *error)
{
    free(credential_socket(charter, error));
    return -1;
}

#endif
