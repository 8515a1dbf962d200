AC_INIT([ring], [1])
AM_INIT_AUTOMAKE([foreign no-dependencies])
AC_PROG_CC
LT_INIT([disable-static])
AC_CHECK_HEADERS([shmem.h mpp/shmem.h], [], [AC_MSG_ERROR([a header is missing])])
AC_CHECK_FUNCS([shmem_init start_pes shmem_team_split_strided shmemx_wtime], [], [AC_MSG_ERROR([a routine is missing])])
AC_CHECK_FUNCS([shmemx_alltoallv shmemx_team_alltoallv shmemx_putmem_signal], [AC_MSG_ERROR([one routine too many])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
