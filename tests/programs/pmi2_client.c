/* pmi2_client SIZE: every call that Slurm's libpmi2 offers a rank. */

#include <slurm/pmi2.h>
#include <string.h>

#include "expect.h"

int main(int argc, char **argv)
{
    int spawned;
    int size;
    int rank;
    int program;
    int found;
    char job[256];
    char key[64];
    char value[PMI2_MAX_VALLEN];
    char expected[64];

    expect(PMI2_Init(&spawned, &size, &rank, &program) == PMI2_SUCCESS);
    expect(size == number(argv[1]) && rank == number(getenv("MUSTER_RANK")) && !spawned &&
           program == 0);
    expect(PMI2_Job_GetId(job, sizeof job) == PMI2_SUCCESS);
    expect(PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof value, &found) ==
               PMI2_SUCCESS &&
           found);
    expect(strncmp(value, "(vector,", 8) == 0);

    snprintf(key, sizeof key, "key-%d", rank);
    snprintf(value, sizeof value, "a=b c %d", rank);
    expect(PMI2_KVS_Put(key, value) == PMI2_SUCCESS && PMI2_KVS_Fence() == PMI2_SUCCESS);
    for (int peer = 0; peer < size; peer++) {
        snprintf(key, sizeof key, "key-%d", peer);
        snprintf(expected, sizeof expected, "a=b c %d", peer);
        expect(PMI2_KVS_Get(job, PMI2_ID_NULL, key, value, sizeof value, &found) == PMI2_SUCCESS);
        expect(strcmp(value, expected) == 0);
    }

    if (number(getenv("MUSTER_LOCAL_RANK")) == number(getenv("MUSTER_LOCAL_SIZE")) - 1)
        expect(PMI2_Info_PutNodeAttr("segment", "here") == PMI2_SUCCESS);
    expect(PMI2_Info_GetNodeAttr("segment", value, sizeof value, &found, 1) == PMI2_SUCCESS);
    expect(found && strcmp(value, "here") == 0);

    if (rank == 0)
        expect(PMI2_Nameserv_publish(job, NULL, "port") == PMI2_SUCCESS);
    expect(PMI2_KVS_Fence() == PMI2_SUCCESS);
    expect(PMI2_Nameserv_lookup(job, NULL, value, sizeof value) == PMI2_SUCCESS &&
           strcmp(value, "port") == 0);
    expect(PMI2_KVS_Fence() == PMI2_SUCCESS);
    if (rank == 0)
        printf("world of %d\n", size);
    return PMI2_Finalize();
}
