! Hangs: rank 0 sleeps in a module's procedure, and the others wait in a barrier.
module physics
contains
    subroutine relax()
        call sleep(1000)
    end subroutine
end module

program model
    use mpi
    use physics
    integer :: rank, ranks, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    print '(i0, a, i0)', rank, ' of ', ranks
    flush (6)
    if (rank == 0) call relax()
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call MPI_Finalize(error)
end program
