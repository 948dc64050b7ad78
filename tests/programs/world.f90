! Prints the size of the world, as its ranks count it.
program world
  use mpi
  implicit none
  integer :: rank, size, counted, ierror

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, size, ierror)
  call MPI_Allreduce(1, counted, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
  if (counted /= size) stop 99
  if (rank == 0) print '(a, i0)', 'world of ', size
  call MPI_Finalize(ierror)
end program world
