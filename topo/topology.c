#include "topo/topology.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

enum {
    MOST_SYNTHETIC_CPUS = 16384
};

static hwloc_topology_t start(bool with_devices, struct error *error)
{
    hwloc_topology_t topology;

    /* The plugins probe X displays and OpenCL. Linux's own back end knows all that is needed. */
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    if (hwloc_topology_init(&topology) < 0) {
        error_system(error, "cannot start hwloc");
        return NULL;
    }
    if (with_devices)
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    return topology;
}

hwloc_topology_t topology_discover(bool with_devices, struct error *error)
{
    hwloc_topology_t topology = start(with_devices, error);

    if (!topology)
        return NULL;
    /* The x86 back end visits every CPU, only to annotate what sysfs has already told. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(topology) < 0) {
        error_system(error, "cannot discover the hardware");
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

hwloc_topology_t topology_recall(const char *path)
{
    hwloc_topology_t topology = getenv("HWLOC_XMLFILE") || getenv("HWLOC_SYNTHETIC")
                                    ? NULL
                                    : start(true, &(struct error){0});

    if (topology && (hwloc_topology_set_xml(topology, path) < 0 ||
                     hwloc_topology_set_flags(
                         topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                       HWLOC_TOPOLOGY_FLAG_THISSYSTEM_ALLOWED_RESOURCES) < 0 ||
                     hwloc_topology_load(topology) < 0)) {
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

hwloc_topology_t topology_from_xml(const char *xml, struct error *error)
{
    hwloc_topology_t topology = start(true, error);

    if (topology && (!strstr(xml, "</topology>") ||
                     hwloc_topology_set_xmlbuffer(topology, xml, (int)strlen(xml) + 1) < 0 ||
                     hwloc_topology_load(topology) < 0)) {
        error_set(error, "not a topology in hwloc's XML format");
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

/* Building takes hwloc more than linear time, so a slip of the finger must not reach it. */
static bool is_too_large(const char *description)
{
    double cpus = 1;
    int depth = 0;

    for (const char *at = description; *at; at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (depth == 0 && isdigit((unsigned char)*at) &&
            (at == description || at[-1] == ':' || at[-1] == ' '))
            cpus *= (double)strtoul(at, NULL, 0);
    }
    return cpus > MOST_SYNTHETIC_CPUS;
}

static hwloc_topology_t synthesize(const char *description, struct error *error)
{
    if (is_too_large(description)) {
        error_set(error, "'%s' describes more than %d CPUs", description, MOST_SYNTHETIC_CPUS);
        return NULL;
    }
    hwloc_topology_t topology = start(true, error);

    if (topology && (!*description || hwloc_topology_set_synthetic(topology, description) < 0 ||
                     hwloc_topology_load(topology) < 0)) {
        error_set(error, "'%s' is neither a file nor a description like 'pack:2 core:4 pu:2'",
                  description);
        hwloc_topology_destroy(topology);
        return NULL;
    }
    return topology;
}

hwloc_topology_t topology_load(const char *source, struct error *error)
{
    struct buffer xml = {0};
    hwloc_topology_t topology = NULL;

    if (access(source, F_OK) < 0 && !strchr(source, '/') && !strstr(source, ".xml"))
        return synthesize(source, error);
    if (file_read(source, FILE_MAX_TEXT, &xml, error) == 0 &&
        !(topology = topology_from_xml(xml.size ? xml.data : "", error)))
        error_set(error, "%s: %s", source, error->text);
    buffer_release(&xml);
    return topology;
}

char *topology_to_xml(hwloc_topology_t topology, struct error *error)
{
    char *xml;
    int size;

    if (hwloc_topology_export_xmlbuffer(topology, &xml, &size, 0) < 0) {
        error_system(error, "cannot describe the topology");
        return NULL;
    }
    char *copy = xstrndup(xml, (size_t)size);
    hwloc_free_xmlbuffer(topology, xml);
    return copy;
}

static bool has_info(hwloc_obj_t object, const char *name, const char *value)
{
    const char *found = hwloc_obj_get_info_by_name(object, name);

    return found && strcmp(found, value) == 0;
}

bool topology_is_card(hwloc_topology_t topology)
{
    for (hwloc_obj_t at = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); at; at = at->parent)
        if (has_info(at, "Architecture", "k1om") ||
            (has_info(at, "CPUVendor", "GenuineIntel") && has_info(at, "CPUFamilyNumber", "11")))
            return true;
    return false;
}

bool topology_is_hbm(const struct hwloc_obj *node)
{
    return node->subtype &&
           (strcmp(node->subtype, "MCDRAM") == 0 || strcmp(node->subtype, "HBM") == 0);
}

hwloc_bitmap_t topology_usable_cpus(hwloc_topology_t topology)
{
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());

    if (hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD) < 0)
        hwloc_bitmap_fill(cpus);
    hwloc_bitmap_and(cpus, cpus, hwloc_topology_get_allowed_cpuset(topology));
    return cpus;
}

hwloc_obj_type_t topology_core_type(hwloc_topology_t topology)
{
    return hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
}

hwloc_obj_t topology_home(hwloc_obj_t object)
{
    while (object->parent && object->memory_arity == 0)
        object = object->parent;
    return object;
}

hwloc_obj_t topology_package(hwloc_obj_t object)
{
    while (object->parent && object->type != HWLOC_OBJ_PACKAGE)
        object = object->parent;
    return object;
}

#if HWLOC_API_VERSION >= 0x20400
/* Chips of one kind of core often have a few that turn a little faster. */
#define SLOW_BELOW 0.88

static const char *kind_info(hwloc_topology_t topology, int kind, const char *name)
{
    struct hwloc_info_s *infos = NULL;
    unsigned count = 0;

    hwloc_cpukinds_get_info(topology, (unsigned)kind, NULL, NULL, &count, &infos, 0);
    for (unsigned i = 0; i < count; i++)
        if (strcmp(infos[i].name, name) == 0)
            return infos[i].value;
    return NULL;
}

static bool is_slow(hwloc_topology_t topology, int kind, int fastest)
{
    static const char *const measures[] = {"LinuxCapacity", "FrequencyMaxMHz", "FrequencyBaseMHz"};
    const char *type = kind_info(topology, kind, "CoreType");
    bool measured = false;
    int efficiency = -1;

    if (type)
        return strcmp(type, "IntelAtom") == 0;
    for (size_t i = 0; i < LENGTH(measures); i++) {
        const char *own = kind_info(topology, kind, measures[i]);
        const char *best = kind_info(topology, fastest, measures[i]);

        if (own && best && strtod(own, NULL) < SLOW_BELOW * strtod(best, NULL))
            return true;
        measured = measured || (own && best);
    }
    hwloc_cpukinds_get_info(topology, (unsigned)kind, NULL, &efficiency, NULL, NULL, 0);
    return !measured && efficiency >= 0;
}

void topology_find_slow(hwloc_topology_t topology, hwloc_bitmap_t slow)
{
    int fastest = hwloc_cpukinds_get_nr(topology, 0) - 1;
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());

    for (int kind = 0; kind < fastest; kind++)
        if (is_slow(topology, kind, fastest) &&
            hwloc_cpukinds_get_info(topology, (unsigned)kind, cpus, NULL, NULL, NULL, 0) == 0)
            hwloc_bitmap_or(slow, slow, cpus);
    hwloc_bitmap_free(cpus);
}
#else
void topology_find_slow(hwloc_topology_t topology, hwloc_bitmap_t slow)
{
}
#endif

hwloc_obj_t topology_tile(hwloc_obj_t core)
{
    for (hwloc_obj_t above = core->parent; above; above = above->parent)
        if (above->type == HWLOC_OBJ_L2CACHE)
            return hwloc_bitmap_weight(above->cpuset) == 2 * hwloc_bitmap_weight(core->cpuset)
                       ? above
                       : NULL;
    return NULL;
}

int topology_count_cores(hwloc_topology_t topology, hwloc_const_bitmap_t cpus)
{
    hwloc_obj_type_t type = topology_core_type(topology);
    int count = 0;

    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_covering_cpuset_by_type(topology, cpus, type, core));)
        count++;
    return count;
}

int topology_save(hwloc_topology_t topology, const char *path, struct error *error)
{
    if (hwloc_topology_export_xml(topology, path, 0) < 0)
        return error_system(error, "cannot write %s", path);
    return 0;
}
