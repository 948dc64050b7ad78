/* rendezvous accept|connect SERVICE SIZE OTHER_SIZE: two jobs meet through the name service. */

#include <mpi.h>
#include <string.h>
#include <unistd.h>

#include "expect.h"

int main(int argc, char **argv)
{
    int accepts = strcmp(argv[1], "accept") == 0;
    int rank;
    int size;
    int counted = 0;
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    expect(size == number(argv[3]));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (rank == 0 && accepts) {
        expect(MPI_Open_port(MPI_INFO_NULL, port) == MPI_SUCCESS);
        expect(MPI_Publish_name(argv[2], MPI_INFO_NULL, port) == MPI_SUCCESS);
    }
    while (rank == 0 && !accepts && MPI_Lookup_name(argv[2], MPI_INFO_NULL, port) != MPI_SUCCESS)
        usleep(50000);
    expect((accepts ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                                                          &other) == MPI_SUCCESS);
    expect(MPI_Allreduce(&(int){1}, &counted, 1, MPI_INT, MPI_SUM, other) == MPI_SUCCESS);
    expect(counted == number(argv[4]));
    expect(MPI_Comm_disconnect(&other) == MPI_SUCCESS);
    if (rank == 0)
        printf("%d met %d\n", size, counted);
    MPI_Finalize();
    return 0;
}
