/* survive SIZE VICTIM: one rank is killed, and the others shrink their world and finish. */

#include <mpi.h>
#include <signal.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "expect.h"

int main(int argc, char **argv)
{
    int rank;
    int size;
    int counted = 0;
    MPI_Comm survivors;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    expect(size == number(argv[1]));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == number(argv[2]))
        raise(SIGKILL);
    expect(MPI_Recv(&counted, 1, MPI_INT, number(argv[2]), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) !=
           MPI_SUCCESS);
    expect(MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors) == MPI_SUCCESS);
    expect(MPI_Allreduce(&(int){1}, &counted, 1, MPI_INT, MPI_SUM, survivors) == MPI_SUCCESS);
    if (rank == 0)
        printf("%d survive\n", counted);
    MPI_Finalize();
    return 0;
}
