! perfsuite-rs: the PSF_ subroutines with checked arguments. pshwpc.h and perfsuite.h describe them.
! Each compiler has its own format for modules, so compile this file with your program.
module perfsuite
  use, intrinsic :: iso_c_binding, only: c_int, c_long_long
  implicit none
  private :: c_int, c_long_long

  include 'fperfsuite.h'

  interface
    subroutine PSF_hwpc_init(ierr)
      import :: c_int
      integer(c_int), intent(out) :: ierr
    end subroutine

    subroutine PSF_hwpc_start(ierr)
      import :: c_int
      integer(c_int), intent(out) :: ierr
    end subroutine

    subroutine PSF_hwpc_suspend(ierr)
      import :: c_int
      integer(c_int), intent(out) :: ierr
    end subroutine

    subroutine PSF_hwpc_reset(ierr)
      import :: c_int
      integer(c_int), intent(out) :: ierr
    end subroutine

    subroutine PSF_hwpc_shutdown(ierr)
      import :: c_int
      integer(c_int), intent(out) :: ierr
    end subroutine

    subroutine PSF_hwpc_stop(prefix, ierr)
      import :: c_int
      character(len=*), intent(in) :: prefix
      integer(c_int), intent(out) :: ierr
    end subroutine

    subroutine PSF_hwpc_xml_write(prefix, ierr)
      import :: c_int
      character(len=*), intent(in) :: prefix
      integer(c_int), intent(out) :: ierr
    end subroutine

    subroutine PSF_hwpc_read(values, ierr)
      import :: c_int, c_long_long
      integer(c_long_long), intent(out) :: values(*)
      integer(c_int), intent(out) :: ierr
    end subroutine

    subroutine PSF_hwpc_numevents(count, ierr)
      import :: c_int
      integer(c_int), intent(out) :: count
      integer(c_int), intent(out) :: ierr
    end subroutine

    ! Events are numbered from 1.
    subroutine PSF_hwpc_eventname(number, name, ierr)
      import :: c_int
      integer(c_int), intent(in) :: number
      character(len=*), intent(out) :: name
      integer(c_int), intent(out) :: ierr
    end subroutine

    subroutine PSF_region_begin(name, ierr)
      import :: c_int
      character(len=*), intent(in) :: name
      integer(c_int), intent(out), optional :: ierr
    end subroutine

    subroutine PSF_region_end(name, ierr)
      import :: c_int
      character(len=*), intent(in) :: name
      integer(c_int), intent(out), optional :: ierr
    end subroutine

    subroutine PSF_strerror(code, text)
      import :: c_int
      integer(c_int), intent(in) :: code
      character(len=*), intent(out) :: text
    end subroutine

    subroutine PSF_rtc(ticks, ierr)
      import :: c_int, c_long_long
      integer(c_long_long), intent(out) :: ticks
      integer(c_int), intent(out) :: ierr
    end subroutine
  end interface
end module perfsuite
