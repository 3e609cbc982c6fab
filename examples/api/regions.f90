! Names the phases of a solver. The names cost next to nothing until a launcher measures them.
!
!     gfortran -fopenmp $PS_ROOT/include/perfsuite.f90 regions.f90 -lperfsuite -o regions
!     psrun-preload -o out/ ./regions && psprocess out
program regions
  use perfsuite
  implicit none
  integer, parameter :: n = 100000
  double precision, save :: heat(n) = 0, next(n) = 0
  integer :: step, i

  call PSF_region_begin('setup')
  heat(n / 2) = 1024
  call PSF_region_end('setup')

  !$omp parallel private(step)
  call PSF_region_begin('solve')
  do step = 1, 10
    call PSF_region_begin('stencil')
    !$omp do
    do i = 2, n - 1
      next(i) = (heat(i - 1) + heat(i + 1)) / 2
    end do
    call PSF_region_end('stencil')
    !$omp do
    do i = 2, n - 1
      heat(i) = next(i)
    end do
  end do
  call PSF_region_end('solve')
  !$omp end parallel
  print '(f0.1)', heat(n / 2)
end program regions
