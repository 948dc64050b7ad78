/* sessions SIZE: builds communicators from a process set, without MPI_Init. */

#include <mpi.h>

#include "expect.h"

static int count_members(MPI_Group group, const char *tag)
{
    MPI_Comm comm;
    int counted = 0;

    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Allreduce(&(int){1}, &counted, 1, MPI_INT, MPI_SUM, comm);
    MPI_Comm_free(&comm);
    return counted;
}

int main(int argc, char **argv)
{
    MPI_Session session;
    MPI_Group world;
    MPI_Group ends;
    int sets = 0;
    int rank;
    int size = number(argv[1]);

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &sets);
    expect(sets >= 2);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    expect(count_members(world, "all") == size);
    MPI_Group_incl(world, 2, (int[]){0, size - 1}, &ends);
    if (rank == 0 || rank == size - 1)
        expect(count_members(ends, "ends") == 2);
    if (rank == 0)
        printf("session of %d\n", size);
    MPI_Group_free(&ends);
    MPI_Group_free(&world);
    MPI_Session_finalize(&session);
    return 0;
}
