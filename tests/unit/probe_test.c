/* Devices and quotas, as found in a made-up /sys, /proc and /dev. */
#include <ftw.h>
#include <stdio.h>

#include "base/file.h"
#include "tests/unit/trial.h"
#include "topo/quota.h"

static char *root;

static int make_root(void **state)
{
    const char *folder = getenv("TMPDIR");

    root = xasprintf("%s/probe-XXXXXX", folder ? folder : "/tmp");
    use_node("pack:2 [numa] core:4 pu:1");
    return mkdtemp(root) ? setenv("MUSTER_SYSROOT", root, 1) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return remove(path);
}

static int remove_root(void **state)
{
    int result = nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    free(root);
    end_trial(NULL);
    return result;
}

static void put(const char *name, const char *text)
{
    char *path = file_system_path("%s", name);

    file_make_parents(path);
    assert_int_equal(file_replace(path, text, strlen(text), &trial.error), 0);
    free(path);
}

static char *list_devices(const struct devices *devices)
{
    struct buffer text = {0};

    for (int i = 0; i < devices->count; i++) {
        const struct device *device = &devices->items[i];
        char *cpus = indexes_format(device->cpus);

        buffer_printf(&text, "[%s|%s|%s|%s|%s]", device->name, device->id, cpus, device->model,
                      device->uuid);
        free(cpus);
    }
    return buffer_take(&text);
}

static char *discover(void)
{
    devices_release(&trial.devices);
    devices_discover(&trial.devices, trial.topology);
    return list_devices(&trial.devices);
}

static void a_bare_machine_has_nothing(void **state)
{
    assert_made(discover(), "");
    assert_int_equal(quota_cores(), 0);
}

static void nvidia_gpus_count_if_they_can_be_opened(void **state)
{
    put("/proc/driver/nvidia/gpus/0000:3b:00.0/information",
        "Model: \t\t NVIDIA A\nGPU UUID: \t GPU-aa\nDevice Minor: \t 1\n");
    put("/proc/driver/nvidia/gpus/0000:af:00.0/information",
        "Model: \t\t NVIDIA B\nGPU UUID: \t GPU-bb\nDevice Minor: \t 0\n");
    put("/sys/bus/pci/devices/0000:3b:00.0/local_cpulist", "0-3\n");
    put("/sys/bus/pci/devices/0000:af:00.0/numa_node", "1\n");
    assert_made(discover(), "[cuda0|0|0-3|NVIDIA A|GPU-aa][cuda1|1|4-7|NVIDIA B|GPU-bb]");
    put("/dev/nvidia0", "");
    assert_made(discover(), "[cuda0|0|4-7|NVIDIA B|GPU-bb]");
}

static void a_sandbox_shows_only_device_files(void **state)
{
    put("/dev/nvidiactl", "");
    put("/dev/nvidia-uvm", "");
    put("/dev/nvidia5", "");
    assert_made(discover(), "[cuda0|0|0-7||]");
}

static void amd_and_intel_gpus_are_found(void **state)
{
    put("/sys/class/drm/renderD128/device/vendor", "0x8086\n");
    put("/sys/class/drm/renderD128/device/uevent", "PCI_SLOT_NAME=0000:00:02.0\n");
    assert_made(discover(), "[ze0|0|0-7||]");
    put("/sys/class/kfd/kfd/topology/nodes/0/properties", "simd_count 0\n");
    put("/sys/class/kfd/kfd/topology/nodes/1/properties", "simd_count 8\ndrm_render_minor 129\n");
    put("/sys/class/drm/renderD129/device/unique_id", "12ab\n");
    put("/sys/class/drm/renderD129/device/local_cpulist", "4-7\n");
    assert_made(discover(), "[rsmi0|0|4-7||GPU-12ab]");
}

static void cards_and_working_adapters_are_found(void **state)
{
    put("/sys/class/mic/mic1/active_cores", "3d\n");
    put("/sys/class/mic/mic1/family", "x100\n");
    put("/sys/class/mic/mic1/device/numa_node", "1\n");
    put("/sys/class/mic/scif/dev", "");
    put("/sys/class/infiniband/mlx5_10/ports/1/state", "4: ACTIVE\n");
    put("/sys/class/infiniband/mlx5_2/ports/1/state", "4: ACTIVE\n");
    put("/sys/class/infiniband/mlx5_3/ports/1/state", "1: DOWN\n");
    assert_made(discover(), "[mic1|1|4-7|x100|][mlx5_2||0-7||][mlx5_10||0-7||]");
    assert_int_equal(trial.devices.items[0].cores, 61);
}

static void recorded_devices_stand_in_and_travel_as_json(void **state)
{
    struct devices copy = {0};

    use_node("cards.xml");
    char *found = discover();
    assert_string_equal(found, "[mic0|0|0-3|x100|][mic1|1|4-7|x100|]");
    trial.devices.items[1].withheld = true;
    json_t *list = devices_to_json(&trial.devices);
    assert_int_equal(devices_from_json(&copy, list, &trial.error), 0);
    assert_made(list_devices(&copy), found);
    assert_true(copy.items[1].withheld);
    json_object_set_new(json_array_get(list, 0), "cpus", json_string("0-"));
    assert_int_equal(devices_from_json(&copy, list, &trial.error), -1);
    json_decref(list);
    devices_release(&copy);
    free(found);
}

static void the_tightest_quota_counts(void **state)
{
    put("/proc/self/cgroup", "0::/a/b\n");
    put("/sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
    assert_int_equal(quota_cores(), 0);
    put("/sys/fs/cgroup/a/cpu.max", "250000 100000\n");
    put("/sys/fs/cgroup/cpu.max", "800000 100000\n");
    assert_int_equal(quota_cores(), 3);
    put("/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/job\n");
    put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000\n");
    put("/sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(quota_cores(), 2);
}

#define in_new_root(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        in_new_root(a_bare_machine_has_nothing),
        in_new_root(nvidia_gpus_count_if_they_can_be_opened),
        in_new_root(a_sandbox_shows_only_device_files),
        in_new_root(amd_and_intel_gpus_are_found),
        in_new_root(cards_and_working_adapters_are_found),
        in_new_root(recorded_devices_stand_in_and_travel_as_json),
        in_new_root(the_tightest_quota_counts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
