#include "pmix-server/library.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SONAME "libpmix.so.2"

struct library libpmix;

static struct release release_of(const struct library *library)
{
    const char *text = library->Get_version();
    char *at = (char *)text + strcspn(text, "0123456789");
    int numbers[3];

    for (size_t i = 0; i < 3; i++)
        numbers[i] = (int)strtol(at + (*at == '.'), &at, 10);
    return (struct release){numbers[0], numbers[1], numbers[2]};
}

static bool is_fit(void *handle, struct library *library)
{
#define LOOK_UP(name)                                                                              \
    if (!(library->name = dlsym(handle, "PMIx_" #name)))                                           \
        return false;
    LIBRARY_FUNCTIONS(LOOK_UP)

    struct release release = release_of(library);
    return release.major > 4 || (release.major == 4 && release.minor >= 2);
}

int library_load(const char *path, struct error *error)
{
    struct library found;

    if (libpmix.server_init)
        return 0;
    /* A staged agent has brought its own, which the loader finds by name. */
    if (!path)
        path = access(PMIX_LIBDIR "/" SONAME, F_OK) == 0 ? PMIX_LIBDIR "/" SONAME : SONAME;
    void *handle = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (!handle)
        return error_set(error, "cannot load libpmix: %s", dlerror());
    if (!is_fit(handle, &found)) {
        dlclose(handle);
        return error_set(error, "%s is no libpmix of 4.2 or later", path);
    }
    libpmix = found;
    return 0;
}

struct release library_release(void)
{
    return libpmix.Get_version
               ? release_of(&libpmix)
               : (struct release){PMIX_VERSION_MAJOR, PMIX_VERSION_MINOR, PMIX_VERSION_RELEASE};
}
