#include "pmix-server/namespace.h"

#include <pmix_server.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/wire.h"
#include "pmix-server/infos.h"
#include "pmix-server/library.h"

/* Every rank unpacks every entry, so in a larger world only the local ranks get one. The others
 * still have a host name, from the maps. */
enum {
    MAX_FULLY_DESCRIBED = 8192,
    MAX_TABLE_BYTES = 1 << 20
};

static bool succeeded(pmix_status_t status)
{
    return status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED;
}

static void add_map(struct infos *job, const char *key, char *plain,
                    pmix_status_t (*compress)(const char *, char **))
{
    char *map = NULL;

    if (compress(plain, &map) == PMIX_SUCCESS)
        infos_add(job, key, map, PMIX_REGEX);
    free(map);
    free(plain);
}

static char *list_ranks_by_node(const struct rankmap *map)
{
    struct buffer list = {0};

    for (int node = 0; node < rankmap_node_count(map); node++) {
        int count;
        const int *ranks = rankmap_ranks_on(map, node, &count);

        for (int i = 0; i < count; i++)
            buffer_printf(&list, "%s%d", i ? "," : node ? ";" : "", ranks[i]);
    }
    return buffer_take(&list);
}

static void add_job(struct infos *job, const struct world *world)
{
    char *mapping = rankmap_to_pmi(world->map);

    infos_add_text(job, PMIX_JOBID, world->name);
    infos_add_u32(job, PMIX_JOB_SIZE, world->size);
    infos_add_u32(job, PMIX_MAX_PROCS, world->size);
    infos_add_u32(job, PMIX_UNIV_SIZE, world->universe);
    infos_add_u32(job, PMIX_JOB_NUM_APPS, (int)world->program_count);
    infos_add_u32(job, PMIX_NUM_NODES, (int)world->hosts.count);
    infos_add_text(job, PMIX_ANL_MAP, mapping);
    add_map(job, PMIX_NODE_MAP, strv_join(&world->hosts, ","), libpmix.generate_regex);
    add_map(job, PMIX_PROC_MAP, list_ranks_by_node(world->map), libpmix.generate_ppn);
    /* Open MPI 5 only asks whether this one exists. */
    if (world->oversubscribed)
        infos_add_flag(job, PMIX_NODE_OVERSUBSCRIBED);
    free(mapping);
}

static void add_network_table(struct infos *job, const char *path)
{
    struct buffer table = {0};

    if (file_read(path, MAX_TABLE_BYTES + 1, &table, &(struct error){0}) == 0 &&
        table.size <= MAX_TABLE_BYTES)
        infos_add_text(job, NAMESPACE_TABLE_KEY, table.data);
    buffer_release(&table);
}

static void add_directories(struct infos *job, const struct world *world, const char *directory)
{
    char *own = xasprintf("%s/%s", directory, world->name);

    mkdir(own, 0700);
    infos_add_text(job, PMIX_TMPDIR, directory);
    infos_add_text(job, PMIX_NSDIR, own);
    infos_add_flag(job, PMIX_TDIR_RMCLEAN);
    free(own);
}

static void add_programs(struct infos *job, const struct world *world)
{
    struct buffer sizes = {0};
    struct buffer leaders = {0};

    for (size_t i = 0; i < world->program_count; i++) {
        const struct world_program *program = &world->programs[i];
        struct infos app = {0};

        infos_add_u32(&app, PMIX_APPNUM, (int)i);
        infos_add_u32(&app, PMIX_APP_SIZE, program->ranks);
        infos_add(&app, PMIX_APPLDR, &(pmix_rank_t){(pmix_rank_t)program->first_rank},
                  PMIX_PROC_RANK);
        infos_add_text(&app, PMIX_APP_ARGV, program->command);
        infos_add_text(&app, PMIX_WDIR, program->directory);
        infos_nest(job, PMIX_APP_INFO_ARRAY, &app);
        buffer_printf(&sizes, "%s%d", i ? " " : "", program->ranks);
        buffer_printf(&leaders, "%s%d", i ? " " : "", program->first_rank);
    }
    infos_add_text(job, "OMPI_APP_SIZES", sizes.data);
    infos_add_text(job, "OMPI_FIRST_RANKS", leaders.data);
    buffer_release(&sizes);
    buffer_release(&leaders);
}

static void add_locality(struct infos *proc, hwloc_bitmap_t cpus)
{
    pmix_cpuset_t cpuset = {.source = "hwloc", .bitmap = cpus};
    char *text = NULL;

    if (libpmix.server_generate_locality_string(&cpuset, &text) == PMIX_SUCCESS && text)
        infos_add_text(proc, PMIX_LOCALITY_STRING, text);
    free(text);
    text = NULL;
    if (libpmix.server_generate_cpuset_string(&cpuset, &text) == PMIX_SUCCESS && text)
        infos_add_text(proc, PMIX_CPUSET, text);
    free(text);
}

static void add_rank(struct infos *job, const struct world *world, int rank)
{
    int node = rankmap_node_of(world->map, rank);
    int local_rank = rankmap_local_rank(world->map, rank);
    struct infos proc = {0};

    infos_add(&proc, PMIX_RANK, &(pmix_rank_t){(pmix_rank_t)rank}, PMIX_PROC_RANK);
    infos_add_u32(&proc, PMIX_APPNUM, world_program_of(world, rank));
    infos_add_u32(&proc, PMIX_NODEID, node);
    infos_add_u16(&proc, PMIX_LOCAL_RANK, local_rank);
    infos_add_u16(&proc, PMIX_NODE_RANK,
                  local_rank + (node == world->here ? world->first_node_rank : 0));
    if (node == world->here && world->cpus)
        add_locality(&proc, world->cpus[local_rank]);
    if (node == world->here && world->parent) {
        pmix_proc_t parent = infos_proc(wire_name(world->parent, "world"),
                                        (pmix_rank_t)wire_int(world->parent, "rank"));

        infos_add(&proc, PMIX_PARENT_ID, &parent, PMIX_PROC);
        infos_add_flag(&proc, PMIX_SPAWNED);
    }
    infos_nest(job, PMIX_PROC_DATA, &proc);
}

int namespace_register(const struct world *world, const char *directory, struct error *error)
{
    bool describe_all = world->size <= MAX_FULLY_DESCRIBED;
    pmix_proc_t proc = infos_proc(world->name, PMIX_RANK_WILDCARD);
    struct infos job = {0};

    add_job(&job, world);
    add_directories(&job, world, directory);
    if (world->network_table)
        add_network_table(&job, world->network_table);
    add_programs(&job, world);
    for (int i = 0; i < (describe_all ? world->size : world->local_count); i++)
        add_rank(&job, world, describe_all ? i : world->local_ranks[i]);
    pmix_status_t status = libpmix.server_register_nspace(proc.nspace, world->local_count,
                                                          job.items, job.count, NULL, NULL);
    infos_release(&job);
    for (int i = 0; succeeded(status) && i < world->local_count; i++) {
        proc.rank = (pmix_rank_t)world->local_ranks[i];
        status = libpmix.server_register_client(&proc, geteuid(), getegid(), NULL, NULL, NULL);
    }
    if (!succeeded(status))
        return error_set(error, "libpmix refused the job: %s", libpmix.Error_string(status));
    return 0;
}

void namespace_register_foreign(const char *name, int size)
{
    pmix_proc_t proc = infos_proc(name, PMIX_RANK_WILDCARD);
    struct infos job = {0};

    infos_add_u32(&job, PMIX_JOB_SIZE, size);
    libpmix.server_register_nspace(proc.nspace, 0, job.items, job.count, NULL, NULL);
    infos_release(&job);
}
