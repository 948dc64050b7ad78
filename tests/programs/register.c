/* register DEVICE BYTES: succeeds if ibv_reg_mr() takes that much, and exits with 1 if it refuses.
 */

#include <err.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    struct ibv_context *context = NULL;

    for (int i = 0; argc == 3 && list && list[i]; i++)
        if (strcmp(ibv_get_device_name(list[i]), argv[1]) == 0)
            context = ibv_open_device(list[i]);
    if (!context)
        errx(2, "usage: register DEVICE BYTES");
    size_t size = strtoull(argv[2], NULL, 10);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct ibv_pd *domain = ibv_alloc_pd(context);
    if (!domain || memory == MAP_FAILED)
        err(2, "cannot prepare");
    return ibv_reg_mr(domain, memory, size, IBV_ACCESS_LOCAL_WRITE) ? 0 : 1;
}
