/* Between two ranks: prints the one-way latency of 8 bytes in µs, and the bandwidth of 1 MiB
 * messages in MB/s.
 */

#include <mpi.h>
#include <stdio.h>

static char message[1 << 20];

static void bounce(int rank, int bytes, int trips)
{
    for (int turn = 0; turn < 2 * trips; turn++) {
        if (turn % 2 == rank)
            MPI_Send(message, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(message, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static double one_way_seconds(int rank, int bytes, int trips)
{
    bounce(rank, bytes, trips / 10);
    double began = MPI_Wtime();
    bounce(rank, bytes, trips);
    return (MPI_Wtime() - began) / (2.0 * trips);
}

int main(int argc, char **argv)
{
    int rank;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != 2) {
        fprintf(stderr, "pingpong: the world has %d ranks\n", size);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    double latency = one_way_seconds(rank, 8, 200000);
    double transfer = one_way_seconds(rank, sizeof message, 1000);
    if (rank == 0)
        printf("%f %f\n", latency * 1e6, sizeof message / transfer / 1e6);
    MPI_Finalize();
    return 0;
}
