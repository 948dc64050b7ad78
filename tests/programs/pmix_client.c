/* pmix_client SIZE: the parts of PMIx that MPI libraries use only now and then.
 * pmix_client intrude: tries to abort the job that its variables name.
 */

#include <pmix.h>
#include <string.h>

#include "expect.h"

static pmix_proc_t self;

static pmix_proc_t peer(pmix_rank_t rank)
{
    pmix_proc_t proc = self;

    proc.rank = rank;
    return proc;
}

static uint32_t get_number(pmix_rank_t rank, const char *key)
{
    pmix_proc_t proc = peer(rank);
    pmix_value_t *value;

    expect(PMIx_Get(&proc, key, NULL, 0, &value) == PMIX_SUCCESS && value->type == PMIX_UINT32);
    return value->data.uint32;
}

static void put_number(const char *key, uint32_t number)
{
    expect(PMIx_Put(PMIX_GLOBAL, key, &(pmix_value_t){PMIX_UINT32, .data.uint32 = number}) ==
           PMIX_SUCCESS);
    expect(PMIx_Commit() == PMIX_SUCCESS);
}

static void fence_all(void)
{
    expect(PMIx_Fence(NULL, 0, NULL, 0) == PMIX_SUCCESS);
}

/* No fence has carried the data, so each get goes to the peer's node. */
static void test_direct_modex(uint32_t size)
{
    put_number("direct", self.rank + 100);
    for (uint32_t rank = 0; rank < size; rank++)
        expect(get_number(rank, "direct") == rank + 100);
    fence_all();
}

/* The even and the odd ranks fence at the same time, each among themselves. */
static void test_subset_fences(uint32_t size)
{
    pmix_proc_t members[64];
    pmix_info_t collect = {PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = true}};
    size_t count = 0;

    for (uint32_t rank = self.rank % 2; rank < size; rank += 2)
        members[count++] = peer(rank);
    put_number("subset", self.rank + 200);
    for (uint32_t round = 0; round < 3 + self.rank % 2; round++)
        expect(PMIx_Fence(members, count, &collect, 1) == PMIX_SUCCESS);
    for (size_t i = 0; i < count; i++)
        expect(get_number(members[i].rank, "subset") == members[i].rank + 200);
    fence_all();
}

static void test_names(uint32_t size)
{
    pmix_info_t entry = {.value = {PMIX_UINT32, .data.uint32 = 42}};
    pmix_info_t wait[] = {{PMIX_WAIT, .value = {PMIX_BOOL, .data.flag = true}},
                          {PMIX_TIMEOUT, .value = {PMIX_INT, .data.integer = 1}}};
    pmix_pdata_t found = {0};

    snprintf(entry.key, sizeof entry.key, "name of %.100s", self.nspace);
    memcpy(found.key, entry.key, sizeof found.key);
    if (self.rank == size - 1) {
        expect(PMIx_Publish(&entry, 1) == PMIX_SUCCESS);
        expect(PMIx_Publish(&entry, 1) == PMIX_ERR_DUPLICATE_KEY);
    }
    expect(PMIx_Lookup(&found, 1, wait, 1) == PMIX_SUCCESS);
    expect(found.value.data.uint32 == 42 && found.proc.rank == size - 1);
    fence_all();
    if (self.rank == size - 1) {
        expect(PMIx_Unpublish(NULL, NULL, 0) == PMIX_SUCCESS);
        expect(PMIx_Lookup(&found, 1, NULL, 0) == PMIX_ERR_NOT_FOUND);
        expect(PMIx_Lookup(&found, 1, wait, 2) == PMIX_ERR_TIMEOUT);
    }
}

static void test_query(void)
{
    pmix_query_t query = {.keys = (char *[]){PMIX_QUERY_NAMESPACES, NULL}};
    pmix_info_t *results;
    size_t count;

    expect(PMIx_Query_info(&query, 1, &results, &count) == PMIX_SUCCESS && count == 1);
    expect(strcmp(results[0].value.data.string, self.nspace) == 0);
}

/* Prints the table, which must be the same by both ways. */
static int print_network_table(void)
{
    pmix_query_t query = {.keys = (char *[]){"muster.network.table", NULL}};
    pmix_proc_t world = self;
    pmix_value_t *value;
    pmix_info_t *results;
    size_t count;

    world.rank = PMIX_RANK_WILDCARD;
    expect(PMIx_Get(&world, query.keys[0], NULL, 0, &value) == PMIX_SUCCESS);
    expect(PMIx_Query_info(&query, 1, &results, &count) == PMIX_SUCCESS && count == 1);
    expect(strcmp(results[0].value.data.string, value->data.string) == 0);
    fputs(value->data.string, stdout);
    return PMIx_Finalize(NULL, 0);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "intrude") == 0) {
        if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS)
            return 3;
        PMIx_Abort(77, "intruder", NULL, 0);
        return 0;
    }
    expect(PMIx_Init(&self, NULL, 0) == PMIX_SUCCESS);
    uint32_t size = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    expect(size == (uint32_t)number(argv[1]));
    if (argc > 2)
        return print_network_table();
    expect(get_number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE) ==
           (uint32_t)number(getenv("MUSTER_LOCAL_SIZE")));
    test_direct_modex(size);
    test_subset_fences(size);
    test_names(size);
    test_query();
    fence_all();
    if (self.rank == 0)
        printf("world of %u\n", size);
    return PMIx_Finalize(NULL, 0);
}
