/* spawn PARENTS CHILDREN [HOST]: spawns copies of itself, twice, and merges with them. */

#include <mpi.h>
#include <unistd.h>

#include "expect.h"

static void merge(MPI_Comm other, int is_child, int total)
{
    MPI_Comm all;
    int counted = 0;

    MPI_Intercomm_merge(other, is_child, &all);
    MPI_Allreduce(&(int){1}, &counted, 1, MPI_INT, MPI_SUM, all);
    expect(counted == total);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&other);
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    int parents = number(argv[1]);
    int children = number(argv[2]);
    char host[256] = "";
    MPI_Comm other;
    MPI_Info info;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        expect(size == children);
        merge(other, 1, parents + children);
        gethostname(host, sizeof host - 1);
        printf("child %d of %d on %s\n", rank, size, host);
    } else {
        expect(size == parents);
        MPI_Info_create(&info);
        if (argc > 3)
            MPI_Info_set(info, "host", argv[3]);
        for (int round = 0; round < 2; round++) {
            MPI_Comm_spawn(argv[0], argv + 1, children, info, 0, MPI_COMM_WORLD, &other,
                           MPI_ERRCODES_IGNORE);
            merge(other, 0, parents + children);
        }
        MPI_Info_free(&info);
    }
    MPI_Finalize();
    return 0;
}
