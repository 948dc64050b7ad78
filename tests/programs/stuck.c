/* Hangs: all ranks but one wait in a barrier that it never reaches.
 * usage: stuck ODD-RANK [crash]
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int never;

__attribute__((noinline)) static void dawdle(int crashes)
{
    if (crashes)
        abort();
    while (!never)
        pause();
}

static inline __attribute__((always_inline)) void exchange(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d of %d\n", rank, size);
    fflush(stdout);
    if (rank == strtol(argv[1], NULL, 10))
        dawdle(argc > 2);
    exchange();
    return MPI_Finalize();
}
