/* MPI with OpenMP: each rank says how many threads it has, and on how many CPUs they may run. */

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <sched.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int level;
    int rank;
    int size;
    int threads = 0;
    cpu_set_t all;

    CPU_ZERO(&all);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
#pragma omp parallel
    {
        cpu_set_t own;

        sched_getaffinity(0, sizeof own, &own);
#pragma omp critical
        {
            CPU_OR(&all, &all, &own);
            threads++;
        }
    }
    printf("rank %d of %d: %d threads on %d CPUs\n", rank, size, threads, CPU_COUNT(&all));
    MPI_Finalize();
    return 0;
}
