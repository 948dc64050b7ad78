#include "rdma/verbs.h"

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LIBRARY "libibverbs.so.1"

struct device {
    __typeof__(ibv_get_device_list) *ibv_get_device_list;
    __typeof__(ibv_free_device_list) *ibv_free_device_list;
    __typeof__(ibv_open_device) *ibv_open_device;
    __typeof__(ibv_close_device) *ibv_close_device;
    __typeof__(ibv_query_device) *ibv_query_device;
    __typeof__(ibv_alloc_pd) *ibv_alloc_pd;
    __typeof__(ibv_dealloc_pd) *ibv_dealloc_pd;
    __typeof__(ibv_reg_mr) *ibv_reg_mr;
    __typeof__(ibv_dereg_mr) *ibv_dereg_mr;
    struct ibv_context *context;
};

#define FIND(name) (device->name = dlsym(library, #name))

/* The library stays loaded, since its providers cannot be unloaded. */
static bool load_library(struct device *device)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);

    return library && FIND(ibv_get_device_list) && FIND(ibv_free_device_list) &&
           FIND(ibv_open_device) && FIND(ibv_close_device) && FIND(ibv_query_device) &&
           FIND(ibv_alloc_pd) && FIND(ibv_dealloc_pd) && FIND(ibv_reg_mr) && FIND(ibv_dereg_mr);
}

static bool open_device(struct device *device, const char *name, struct error *error)
{
    *device = (struct device){0};
    if (!load_library(device)) {
        error_set(error, "cannot load libibverbs: %s", dlerror());
        return false;
    }
    struct ibv_device **list = device->ibv_get_device_list(NULL);
    error_set(error, "libibverbs does not find %s; its provider or /dev/infiniband may be missing",
              name);
    if (!list)
        return false;
    for (struct ibv_device **each = list; *each; each++)
        if (strcmp((*each)->name, name) == 0 && !(device->context = device->ibv_open_device(*each)))
            error_system(error, "cannot open %s", name);
    device->ibv_free_device_list(list);
    return device->context;
}

/* ibv_query_device_ex() is an inline function that would need the library at link time. */
static enum verbs_paging query_paging(struct ibv_context *context)
{
    struct verbs_context *extended = verbs_get_ctx_op(context, query_device_ex);
    struct ibv_device_attr_ex all = {0};

    if (!extended || extended->query_device_ex(context, NULL, &all, sizeof all) != 0 ||
        !(all.odp_caps.general_caps & IBV_ODP_SUPPORT))
        return VERBS_PAGING_NONE;
    return all.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT ? VERBS_PAGING_IMPLICIT
                                                                : VERBS_PAGING_EXPLICIT;
}

int verbs_query(const char *name, struct verbs_attributes *attributes, struct error *error)
{
    struct device device;
    struct ibv_device_attr found;

    if (!open_device(&device, name, error))
        return -1;
    int cause = device.ibv_query_device(device.context, &found);
    if (cause == 0)
        *attributes = (struct verbs_attributes){
            found.max_mr_size > INT64_MAX ? INT64_MAX : (int64_t)found.max_mr_size, found.max_mr,
            found.max_qp, query_paging(device.context)};
    device.ibv_close_device(device.context);
    return cause == 0 ? 0 : error_set(error, "cannot query %s: %s", name, strerror(cause));
}

/* Tries the bound first, which settles it on a machine that is set up well. */
static int64_t bisect(const struct device *device, struct ibv_pd *domain, void *memory,
                      int64_t bound)
{
    int64_t page = sysconf(_SC_PAGESIZE);
    int64_t good = 0;
    int64_t bad = bound / page + 1;

    for (int64_t pages = bad - 1; pages > good; pages = good + (bad - good) / 2) {
        struct ibv_mr *region =
            (device->ibv_reg_mr)(domain, memory, (size_t)(pages * page), IBV_ACCESS_LOCAL_WRITE);

        *(region ? &good : &bad) = pages;
        if (region)
            device->ibv_dereg_mr(region);
    }
    return good * page;
}

int64_t verbs_probe(const char *name, int64_t bound, struct error *error)
{
    struct device device;
    int64_t bytes = -1;

    if (!open_device(&device, name, error))
        return -1;
    void *memory = mmap(NULL, (size_t)bound, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    struct ibv_pd *domain = memory == MAP_FAILED ? NULL : device.ibv_alloc_pd(device.context);
    if (domain) {
        bytes = bisect(&device, domain, memory, bound);
        device.ibv_dealloc_pd(domain);
    } else {
        error_system(error, "cannot prepare to probe %s", name);
    }
    if (memory != MAP_FAILED)
        munmap(memory, (size_t)bound);
    device.ibv_close_device(device.context);
    return bytes;
}
