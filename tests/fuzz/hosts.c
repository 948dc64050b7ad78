/* Text as a host list and as a host file, and a layout on whatever hosts it names. */

#include <sys/mman.h>
#include <unistd.h>

#include "alloc/hostfile.h"
#include "alloc/layout.h"
#include "base/file.h"
#include "base/hostrange.h"
#include "base/rankmap.h"
#include "tests/fuzz/fuzz.h"

static void check_round_trip(const struct hosts *hosts)
{
    struct strv names = {0};
    struct strv again = {0};
    struct error error;

    for (size_t i = 0; i < hosts_count(hosts); i++)
        strv_add(&names, hosts_at(hosts, i).name);
    char *list = hostrange_compress(&names);
    require(hostrange_expand(list, &again, &error) == 0 && again.count == names.count);
    for (size_t i = 0; i < names.count; i++)
        require(strcmp(names.items[i], again.items[i]) == 0);
    free(list);
    strv_release(&names);
    strv_release(&again);
}

static void check_hosts(const struct hosts *hosts)
{
    const char **slots = NULL;
    struct error error;
    int size;

    require(hosts_count(hosts) > 0);
    for (size_t i = 0; i < hosts_count(hosts); i++) {
        struct host host = hosts_at(hosts, i);

        require(hosts_find(hosts, host.name) == (int)i);
        require(host.slots >= 0 && host.slots <= RANKMAP_MAX_PER_NODE);
        require(*host.name && *host.name != '-' && !strpbrk(host.name, " \t\n'\"$`;&|<>()*?\\"));
        require(!host.user || (*host.user != '-' && !strpbrk(host.user, " \t\n'\"$`;&|<>()*?\\")));
    }
    check_round_trip(hosts);
    free(layout_follow(&(struct shape){.ranks = 3}, hosts, &size, &slots, &error));
    free(slots);
}

static void read_as_list(const uint8_t *bytes, size_t size)
{
    char *list = xstrndup((const char *)bytes, size);
    struct hosts *hosts = hosts_create();
    struct error error;

    if (hosts_add_list(hosts, list, &error) == 0)
        check_hosts(hosts);
    hosts_destroy(hosts);
    free(list);
}

static void read_as_file(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("hosts", 0);
    char *path = xasprintf("/proc/self/fd/%d", fd);
    struct hosts *hosts = hosts_create();
    struct error error;
    bool names_ranks;

    require(file_write_fd(fd, bytes, size) == 0);
    if (hostfile_read(hosts, path, &names_ranks, &error) == 0)
        check_hosts(hosts);
    else
        require(strstr(error.text, path));
    hosts_destroy(hosts);
    free(path);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!fuzz_is_costly(bytes, size)) {
        read_as_list(bytes, size);
        read_as_file(bytes, size);
    }
    return 0;
}
