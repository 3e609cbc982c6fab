! Counts one loop, and leaves out the set-up and the checking around it.
!
!     gfortran -I$PS_ROOT/include hl.f -lpshwpc -lperfsuite -o hl
!     ./hl && psprocess hlout.*.xml
      program hl
      implicit none
      include 'fperfsuite.h'
      integer n, i, sweep, ierr
      parameter (n = 100000)
      double precision x(n), y(n), total
      save x, y

      call PSF_hwpc_init(ierr)
      call check(ierr)
      total = 0
      do i = 1, n
         x(i) = i - 1
         y(i) = 0
      end do
      do sweep = 1, 20
         call PSF_hwpc_start(ierr)
         call check(ierr)
         do i = 1, n
            y(i) = y(i) + 0.5d0 * x(i)
         end do
         call PSF_hwpc_suspend(ierr)
         call check(ierr)
         total = total + y(n)
      end do
      call PSF_hwpc_stop('hlout', ierr)
      call check(ierr)
      call PSF_hwpc_shutdown(ierr)
      call check(ierr)
      print '(f0.1)', total
      end

      subroutine check(ierr)
      implicit none
      include 'fperfsuite.h'
      integer ierr
      character(len=120) text
      if (ierr .ne. PS_SUCCESS) then
         call PSF_strerror(ierr, text)
         print *, 'hl: ', trim(text)
         stop 1
      end if
      end
