#include "config.h"

#ifdef HAVE_LIBDW
#include <dlfcn.h>
#include <stdlib.h>

#include "launcher/inspect/libdw.h"

struct libdw dw;

#define FIND(name) &&(*(void **)&dw.name = dlsym(library, #name))

int libdw_load(struct error *error)
{
    unsetenv("DEBUGINFOD_URLS");
    void *library = dlopen("libdw.so.1", RTLD_LAZY);
    if (!(library LIBDW_FUNCTIONS(FIND)))
        return error_set(error, "cannot load libdw: %s", dlerror());
    dw.elf_version(EV_CURRENT);
    return 0;
}
#endif
