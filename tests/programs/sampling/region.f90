module mesh
contains
  subroutine solve(total)
    real(8) :: total
    integer :: step
    !$omp parallel do reduction(+:total) num_threads(2)
    do step = 1, 50000000
      total = total + 1d0 / step
    end do
  end subroutine
end module

program main
  use mesh
  real(8) :: total = 0
  call solve(total)
  print *, total
end program
