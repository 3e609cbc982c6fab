! perfsuite-rs: the status codes of the PSF_ subroutines.
! This file is valid in both fixed and free form.
      integer PS_SUCCESS
      parameter (PS_SUCCESS = 0)
      integer PS_ERR_NOT_INITIALIZED
      parameter (PS_ERR_NOT_INITIALIZED = 1)
      integer PS_ERR_ALREADY_INITIALIZED
      parameter (PS_ERR_ALREADY_INITIALIZED = 2)
      integer PS_ERR_NOT_STARTED
      parameter (PS_ERR_NOT_STARTED = 3)
      integer PS_ERR_ALREADY_STARTED
      parameter (PS_ERR_ALREADY_STARTED = 4)
      integer PS_ERR_ALREADY_SUSPENDED
      parameter (PS_ERR_ALREADY_SUSPENDED = 5)
      integer PS_ERR_ARGUMENT
      parameter (PS_ERR_ARGUMENT = 6)
      integer PS_ERR_CONFIG
      parameter (PS_ERR_CONFIG = 7)
      integer PS_ERR_UNAVAILABLE
      parameter (PS_ERR_UNAVAILABLE = 8)
      integer PS_ERR_WRITE
      parameter (PS_ERR_WRITE = 9)
      integer PS_ERR_NO_MEMORY
      parameter (PS_ERR_NO_MEMORY = 10)
      integer PS_ERR_REGION_NAME
      parameter (PS_ERR_REGION_NAME = 11)
      integer PS_ERR_NO_REGION
      parameter (PS_ERR_NO_REGION = 12)
      integer PS_ERR_REGION_MISMATCH
      parameter (PS_ERR_REGION_MISMATCH = 13)
      integer PS_ERR_REGION_LIMIT
      parameter (PS_ERR_REGION_LIMIT = 14)
      integer PS_ERR_INTERNAL
      parameter (PS_ERR_INTERNAL = 15)
