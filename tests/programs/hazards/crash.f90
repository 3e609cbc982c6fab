! gfortran's own handler prints a backtrace and raises the signal again.
program crash
  integer, pointer, volatile :: nowhere => null()
  print *, 'about to crash'
  flush(6)
  nowhere = 1
end program
