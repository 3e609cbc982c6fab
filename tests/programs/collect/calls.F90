! Makes known numbers of MPI calls, through the binding that a macro chooses.
program calls
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: rank, total, other, i, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do i = 1, 7
    call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  do i = 1, 3 + rank
    call MPI_Barrier(MPI_COMM_SELF, error)
  end do
  call MPI_Sendrecv(rank, 1, MPI_INTEGER, 1 - rank, 5, other, 1, MPI_INTEGER, 1 - rank, 5, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  call MPI_Finalize(error)
  if (total /= 1 .or. other /= 1 - rank) stop 1
end program
