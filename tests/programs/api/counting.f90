! Every PSF_ subroutine, with padded strings. It counts 130 of 630 writes, 30 of them in a region.
program counting
#ifdef MODULE
  use perfsuite
#endif
  implicit none
#ifndef MODULE
  include 'fperfsuite.h'
#endif
  integer, volatile :: watched
  common /watched_block/ watched
  bind(c, name='watched') :: /watched_block/
  integer :: ierr, count
  integer(8) :: values(8), before, after
  character(len=40) :: prefix = 'hlout', name = 'inner loop'
  character(len=100) :: text

  call PSF_hwpc_start(ierr); call expect(PS_ERR_NOT_INITIALIZED)
  call PSF_strerror(ierr, text)
  print '(a)', trim(text)
  call PSF_hwpc_init(ierr); call expect(PS_SUCCESS)
  call PSF_rtc(before, ierr); call expect(PS_SUCCESS)
  call PSF_hwpc_numevents(count, ierr); call expect(PS_SUCCESS)
  call PSF_hwpc_eventname(0, text, ierr); call expect(PS_ERR_ARGUMENT)
  call PSF_hwpc_eventname(count + 1, text, ierr); call expect(PS_ERR_ARGUMENT)
  text = 'untouched'
  call PSF_hwpc_eventname(count, text(1:4), ierr); call expect(PS_SUCCESS)
  print '(i0, 1x, a)', count, trim(text)

  call PSF_hwpc_start(ierr); call expect(PS_SUCCESS)
  call PSF_hwpc_reset(ierr); call expect(PS_SUCCESS)
  call touch(100)
  call PSF_hwpc_suspend(ierr); call expect(PS_SUCCESS)
  call PSF_hwpc_xml_write('hlout', ierr); call expect(PS_SUCCESS)
  call touch(500)
  call PSF_hwpc_start(ierr); call expect(PS_SUCCESS)
  call PSF_region_begin(name, ierr); call expect(PS_SUCCESS)
  call touch(30)
  call PSF_region_end('   ', ierr); call expect(PS_ERR_REGION_NAME)
  call PSF_region_end('inner loop' // char(0), ierr); call expect(PS_SUCCESS)
  call PSF_hwpc_read(values, ierr); call expect(PS_SUCCESS)
  call PSF_rtc(after, ierr); call expect(PS_SUCCESS)
  print '(i0, 1x, l1)', values(1), after > before
  call PSF_hwpc_stop(prefix, ierr); call expect(PS_SUCCESS)
  call PSF_hwpc_shutdown(ierr); call expect(PS_SUCCESS)

contains

  subroutine touch(times)
    integer, intent(in) :: times
    integer :: i
    do i = 1, times
      watched = i
    end do
  end subroutine

  subroutine expect(wanted)
    integer, intent(in) :: wanted
    if (ierr /= wanted) error stop ierr + 100
  end subroutine
end program counting
