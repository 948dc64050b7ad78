/* job SIZE [SECONDS]: the least MPI job, which fails in a world of another size.
 * With SECONDS, rank 0 prints a line and all compute for that long.
 */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void compute(double seconds)
{
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        puts("computing");
        fflush(stdout);
    }
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;)
        continue;
}

int main(int argc, char **argv)
{
    int one = 1;
    int ranks = 0;

    MPI_Init(&argc, &argv);
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (argc > 2)
        compute(strtod(argv[2], NULL));
    MPI_Finalize();
    if (argc > 1 && ranks == strtol(argv[1], NULL, 10))
        return 0;
    fprintf(stderr, "job: the world has %d ranks\n", ranks);
    return 1;
}
