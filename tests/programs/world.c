/* world SIZE [ACT RANK [CODE]]: checks the world, and then lets one rank misbehave. */

#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "expect.h"

static void misbehave(const char *act, int code)
{
    printf("last words\n");
    fflush(stdout);
    if (strcmp(act, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, code);
    else if (strcmp(act, "exit") == 0)
        exit(code);
    else if (strcmp(act, "signal") == 0)
        raise(code);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    int sum = 0;
    int local_size;
    int *program;
    int has_program;
    MPI_Comm node;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    expect(size == number(argv[1]));
    expect(rank == number(getenv("MUSTER_RANK")));
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(sum == size * (size - 1) / 2);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &local_size);
    MPI_Comm_free(&node);
    expect(local_size == number(getenv("MUSTER_LOCAL_SIZE")));
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &program, &has_program);
    if (getenv("PROGRAM_NUMBER"))
        expect(has_program && *program == number(getenv("PROGRAM_NUMBER")));
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 3 && rank == number(argv[3]))
        misbehave(argv[2], argc > 4 ? number(argv[4]) : 0);
    if (argc > 3 && !getenv("SURVIVE"))
        MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("world of %d\n", size);
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000
    /* Over TCP it can hang, under any launcher, if a rank finalizes while another communicates. */
    usleep(200000);
#endif
    MPI_Finalize();
    return 0;
}
