C     Every kind of static storage is symmetric. This is fixed form, and
C     passes several types to one routine, as old programs do.
      PROGRAM STORAGE
      INCLUDE 'mpp/shmem.fh'
      PARAMETER (NBIG = 4000000)
      COMMON IBLANK
      COMMON /ZEROED/ IZERO, BIG(NBIG)
      COMMON /PRESET/ IPRE, ISYNC(SHMEM_BARRIER_SYNC_SIZE)
      SAVE ISAVED
      DATA IDATA /5/
      CHARACTER*8 TEXT

      IZERO = 6
      CALL START_PES(0)
      ME = MY_PE()
      NPES = NUM_PES()
      CALL GETENV('EXPECTED_PES', TEXT)
      READ (TEXT, *) NWANT
      IF (NPES .NE. NWANT) STOP 10
      IF (IZERO .NE. 6 .OR. IPRE .NE. 7 .OR. IDATA .NE. 5) STOP 11

      CALL SHARE(IBLANK, ME, NPES)
      CALL SHARE(IZERO, ME, NPES)
      CALL SHARE(IPRE, ME, NPES)
      CALL SHARE(ISAVED, ME, NPES)
      CALL SHARE(IDATA, ME, NPES)
      CALL LOCAL(ME, NPES)

      CALL SHMEM_PUTMEM(BIG(NBIG), 2.5, 4, MOD(ME + 1, NPES))
      CALL SHMEM_BARRIER(0, 0, NPES, ISYNC)
      IF (BIG(NBIG) .NE. 2.5 .OR. BIG(NBIG - 1) .NE. 0) STOP 12
      PRINT '(A, I0)', 'passed on PE ', ME
      END

      SUBROUTINE LOCAL(ME, NPES)
      SAVE KEPT
      CALL SHARE(KEPT, ME, NPES)
      END

C     A put from the left, then an atomic from everyone.
      SUBROUTINE SHARE(IVAR, ME, NPES)
      CALL SHMEM_BARRIER_ALL
      CALL SHMEM_PUTMEM(IVAR, 100 * ME, 4, MOD(ME + 1, NPES))
      CALL SHMEM_BARRIER_ALL
      DO IPE = 0, NPES - 1
         CALL SHMEM_INT4_INC(IVAR, IPE)
      END DO
      CALL SHMEM_BARRIER_ALL
      IF (IVAR .NE. 100 * MOD(ME + NPES - 1, NPES) + NPES) STOP 13
      END

      BLOCK DATA
      INCLUDE 'shmem.fh'
      INCLUDE 'mpp/shmemx.fh'
      COMMON /PRESET/ IPRE, ISYNC(SHMEM_BARRIER_SYNC_SIZE)
      DATA IPRE /7/, ISYNC /SHMEM_BARRIER_SYNC_SIZE*SHMEM_SYNC_VALUE/
      END
