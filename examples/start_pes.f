! A Fortran program in the old style: START_PES, a COMMON block, a Cray
! pointer, and no finalize. Each PE fills a vector and fetches its
! neighbour's; then all add up what they fetched.
      PROGRAM RING
      IMPLICIT NONE
      INCLUDE 'mpp/shmem.fh'
      INTEGER N
      PARAMETER (N = 1000)
      INTEGER MY_PE, NUM_PES
      INTEGER ME, NPES, I, IERR, COPY(N)

! What is in a COMMON block, or has SAVE, is symmetric.
      INTEGER*8 PART, TOTAL, PWRK(SHMEM_REDUCE_MIN_WRKDATA_SIZE)
      COMMON /SUMS/ PART, TOTAL, PWRK
      INTEGER PSYNC(SHMEM_REDUCE_SYNC_SIZE)
      SAVE PSYNC
      DATA PSYNC /SHMEM_REDUCE_SYNC_SIZE*SHMEM_SYNC_VALUE/

! So is what SHPALLOC hands out. It counts in words of 32 bits, and with
! a last argument other than 0 it ends the job if it fails.
      INTEGER VECTOR(N)
      POINTER (ADDR, VECTOR)

      CALL START_PES(0)
      ME = MY_PE()
      NPES = NUM_PES()
      CALL SHPALLOC(ADDR, N, IERR, 1)

      DO I = 1, N
         VECTOR(I) = ME * N + I
      END DO
      CALL SHMEM_BARRIER_ALL
      CALL SHMEM_INTEGER_GET(COPY, VECTOR, N, MOD(ME + 1, NPES))

      PART = SUM(INT(COPY, 8))
      CALL SHMEM_INT8_SUM_TO_ALL(TOTAL, PART, 1, 0, 0, NPES,
     &                           PWRK, PSYNC)

! Between them the vectors hold each number from 1 to N * NPES once.
      IF (TOTAL .NE. INT(N * NPES, 8) * (N * NPES + 1) / 2) STOP 1
      IF (ME .EQ. 0) PRINT 10, TOTAL, NPES
   10 FORMAT ('The sum is ', I0, ' on ', I0, ' PEs: correct')

! The library finalizes as the program stops.
      STOP
      END
