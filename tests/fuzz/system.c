/* What the kernel and the linker write. A first word chooses the readers. Behind `program` comes an
 * ELF file or a script, which is read as a core file too. Behind the others comes the end of a
 * file's path, a space, and what that file holds on a made-up node; a form feed begins another. */

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/dialect/mpirun/library.h"
#include "launcher/doctor/checks.h"
#include "launcher/inspect/autopsy.h"
#include "launcher/inspect/errand.h"
#include "launcher/inspect/vitals.h"
#include "launcher/usage/energy.h"
#include "launcher/usage/footprint.h"
#include "launcher/usage/frequency.h"
#include "rdma/adapters.h"
#include "rdma/registration.h"
#include "tests/fuzz/fuzz.h"
#include "topo/devices.h"
#include "topo/quota.h"
#include "topo/topology.h"

#define PORT "sys/class/infiniband/mlx4_0/ports/1/"
#define POLICY "sys/devices/system/cpu/cpu0/cpufreq/"

static const char *const node_files[][2] = {
    {"proc/self/cgroup", "0::/"},
    {"proc/sys/kernel/core_pattern", "prog%e"},
    {"proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: a"},
    {"sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 1\ndrm_render_minor 128"},
    {"sys/class/drm/renderD129/device/vendor", "0x8086"},
    {"sys/class/mic/mic0/state", "online"},
    {"sys/class/infiniband/mlx4_0/device/net/ib7/dev_port", "0"},
    {PORT "state", "4: ACTIVE"},
    {PORT "gids/0", "fe80::1"},
    {PORT "pkeys/0", "0xffff"},
    {PORT "counters/port_rcv_data", "1"},
    {"sys/class/net/ib7/operstate", "up"},
    {"sys/class/net/ib8/statistics/rx_bytes", "1"},
    {"sys/module/mlx4_core/parameters/log_num_mtt", "20"},
    {"sys/class/powercap/intel-rapl:0/name", "package-0"},
    {"sys/class/powercap/intel-rapl:0/energy_uj", "5"},
    {"sys/class/powercap/intel-rapl:0/max_energy_range_uj", "1000"},
    {POLICY "affected_cpus", "0"},
    {POLICY "scaling_available_governors", "userspace powersave"},
    {POLICY "scaling_governor", "powersave"},
    {POLICY "scaling_setspeed", "800"},
    {POLICY "scaling_min_freq", "800"},
    {POLICY "scaling_max_freq", "900"},
    {POLICY "cpuinfo_min_freq", "800"},
    {POLICY "cpuinfo_max_freq", "900"},
};

static struct strv changes;
static hwloc_topology_t topology;
static struct ev_loop *loop;

int __real_open(const char *path, int flags, ...);

static int open_text(const char *text)
{
    int fd = memfd_create("text", 0);

    require(file_write_fd(fd, text, strlen(text)) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

/* Whatever is written is dropped. A pattern for core files must not lead out of the folder. */
int __wrap_open(const char *path, int flags, ...)
{
    bool is_pattern = strstr(path, "core_pattern");

    if (flags & (O_WRONLY | O_RDWR))
        return open_text("");
    for (size_t i = 0; i < changes.count; i++) {
        const char *change = changes.items[i];
        size_t length = strcspn(change, " ");

        if (length > 2 && length <= strlen(path) && change[length] &&
            strncmp(path + strlen(path) - length, change, length) == 0 &&
            !(is_pattern && strchr(change, '/')))
            return open_text(change + length + 1);
    }
    return __real_open(path + (strncmp(path, "/proc/", strlen("/proc/")) == 0), flags);
}

struct errand *__wrap_errand_start(struct ev_loop *unused, errand_fn *work, void *context,
                                   const int *kept, size_t kept_count)
{
    json_decref(work(context, -1));
    return NULL;
}

json_t *__wrap_unwind_core(int core, pid_t thread, int rank)
{
    return json_object();
}

int __wrap_verbs_query(const char *name, struct verbs_attributes *attributes, struct error *error)
{
    return error_set(error, "none");
}

int __wrap_library_load(const char *path, struct error *error)
{
    return error_set(error, "none");
}

static void make_node(void)
{
    fuzz_enter("system.scratch");
    for (size_t i = 0; i < LENGTH(node_files); i++) {
        file_make_parents(node_files[i][0]);
        fuzz_put(node_files[i][0], node_files[i][1], strlen(node_files[i][1]));
    }
    require(topology = topology_load("numa:2 core:2 pu:1", &(struct error){0}));
    loop = ev_loop_new(0);
}

static void find_core(void)
{
    autopsy_start(&(struct node){0}, &(struct corpse){.directory = "."});
}

static void read_program(const uint8_t *bytes, size_t size)
{
    struct request *request = request_create();
    struct part *part = request_add_part(request);
    json_t *dossier = json_object();

    fuzz_put("program", bytes, size);
    library_find_manner("program");
    strv_add(&part->argv, "./program");
    free(part->directory);
    part->directory = getcwd(NULL, 0);
    check_program(request, dossier);
    json_decref(dossier);
    request_destroy(request);
    find_core();
}

static void read_devices(void)
{
    struct devices devices = {0};

    devices_discover(&devices, topology);
    devices_release(&devices);
}

static void read_adapters(void)
{
    struct adapters *adapters = adapters_find(true);

    for (size_t i = 0; i < adapters->count; i++)
        adapter_inspect(&adapters->items[i]);
    adapters_destroy(adapters);
}

static void read_limits(void)
{
    struct allowance allowance = allowance_read();
    struct capacity capacity = capacity_read("mlx4_0");
    struct registration limits =
        registration_compute(&allowance, &capacity, &(struct registration_job){2, 1, 4});

    require(limits.rank_bytes >= 0 && allowance_objects("mlx4_0") >= 0);
    require(allowance_safe_to_pin() >= 0 && quota_cores() >= 0);
    free(registration_warning(&limits, "mlx4_0"));
}

static void read_power(void)
{
    struct energy *energy = energy_create(loop);
    struct frequency *frequency = frequency_create(&(struct speed_request){SPEED_MEDIUM}, ".");

    energy_joules(energy);
    energy_destroy(energy);
    frequency_read(0);
    frequency_apply(frequency, hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0)->cpuset,
                    &(struct error){0});
    frequency_destroy(frequency);
}

static void read_processes(void)
{
    struct node node = {
        .loop = loop, .name = "n", .hardware = &(struct hardware){.topology = topology}};
    struct subject subject = {0};

    family_inspect(1, &subject.process);
    subject.process.pid = getpid();
    footprint_of(&subject.process);
    json_decref(vitals_of_rank(&node, &subject));
    json_decref(vitals_of_node(&node, 1));
    find_core();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *word;
        void (*read)(void);
    } kinds[] = {{"devices", read_devices},
                 {"adapters", read_adapters},
                 {"limits", read_limits},
                 {"power", read_power},
                 {"processes", read_processes}};
    char *whole = xstrndup((const char *)bytes, size);
    const char *text = whole;

    if (!topology)
        make_node();
    if (fuzz_take(&text, "program"))
        read_program(bytes + (text - whole), size - (size_t)(text - whole));
    for (size_t i = 0; i < LENGTH(kinds) && text == whole; i++)
        if (fuzz_take(&text, kinds[i].word)) {
            strv_split(&changes, text, "\f");
            kinds[i].read();
            strv_release(&changes);
        }
    free(whole);
    return 0;
}
