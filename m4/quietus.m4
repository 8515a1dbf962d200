dnl QUIETUS_REQUIRE_CXX20
dnl Tries the parts of C++20 that the sources use and that compilers were last to get.
AC_DEFUN([QUIETUS_REQUIRE_CXX20], [
    AC_MSG_CHECKING([whether $CXX compiles C++20])
    quietus_saved_flags=$CXXFLAGS
    CXXFLAGS="$CXXFLAGS -std=c++20"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <algorithm>
                                      #include <bit>
                                      #include <span>
                                      enum class Answer { yes };]],
                                    [[using enum Answer;
                                      return std::ranges::count(std::span<int>(), std::bit_cast<int>(yes)) != 0;]])],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         AC_MSG_ERROR([GCC 11, Clang 14 or a newer C++20 compiler is missing: install the Debian package g++, or gcc-toolset-13 on RHEL 8, or set CXX])])
    CXXFLAGS=$quietus_saved_flags
])

dnl QUIETUS_CHECK_FORTRAN_MODULE
dnl Sets MODULE_COMPILER to the major version of the gfortran that compiles the module, or to nothing. gfortran 11
dnl passes only the first character of a constant string to an argument of any rank.
AC_DEFUN([QUIETUS_CHECK_FORTRAN_MODULE], [
    MODULE_COMPILER=
    AS_IF([test "x$FC" != xno && $FC --version 2>/dev/null | grep '^GNU Fortran' >/dev/null],
          [MODULE_COMPILER=`$FC -dumpversion | sed 's/[[^0-9]].*//'`
           test "$MODULE_COMPILER" -ge 12 || MODULE_COMPILER=])
    AS_IF([test "x$FC" != xno && test -z "$MODULE_COMPILER"],
          [fortran_remark=", which is not gfortran 12 or later and cannot use the module"])
    AC_SUBST([MODULE_COMPILER])
    AM_CONDITIONAL([HAVE_FORTRAN_MODULE], [test -n "$MODULE_COMPILER"])
])

dnl QUIETUS_CHECK_LIBC
dnl Sets OLD_LIBC_FLAGS.
AC_DEFUN([QUIETUS_CHECK_LIBC], [
    AC_CHECK_DECLS([memfd_create, MEMBARRIER_CMD_PRIVATE_EXPEDITED], [],
        [AC_MSG_ERROR([the C library or the kernel's headers are too old: glibc 2.28 and Linux 4.18 are needed])],
        [[#include <linux/membarrier.h>
          #include <sys/mman.h>]])
    AC_CHECK_DECL([gettid], [], [OLD_LIBC_FLAGS='-include $(srcdir)/common/system/old_libc.h'], [[#include <unistd.h>]])
    AC_SUBST([OLD_LIBC_FLAGS])
])

dnl QUIETUS_REQUIRE(PREFIX, MODULE, DEBIAN-PACKAGE, RPM-PACKAGE)
dnl Sets PREFIX_CFLAGS and PREFIX_LIBS. What is missing is only noted, so that one message can name it all.
dnl The headers count as system headers: their warnings are not ours, and an Open MPI installed beside them
dnl comes after our own shmem.h.
AC_DEFUN([QUIETUS_REQUIRE], [
    PKG_CHECK_MODULES([$1], [$2],
        [$1_CFLAGS=`echo " $$1_CFLAGS " | sed -e 's| -I/usr/include/* | |g' -e 's| -I| -isystem |g'`],
        [quietus_missing_modules="${quietus_missing_modules:+$quietus_missing_modules, }$2"
         quietus_missing_packages="$quietus_missing_packages $3"
         quietus_missing_rpms="$quietus_missing_rpms $4"])
])

dnl QUIETUS_STOP_IF_MISSING
AC_DEFUN([QUIETUS_STOP_IF_MISSING], [
    AS_IF([test -n "$quietus_missing_packages"],
          [AC_MSG_ERROR([pkg-config finds no $quietus_missing_modules. Set PKG_CONFIG_PATH, or run: dnf install$quietus_missing_rpms; or, on Debian: apt install$quietus_missing_packages])])
])

dnl QUIETUS_REQUIRE_BOOST_CONTEXT
dnl Adds it to LIBS. Boost has no pkg-config file.
AC_DEFUN([QUIETUS_REQUIRE_BOOST_CONTEXT], [
    AC_MSG_CHECKING([for Boost.Context])
    LIBS="-lboost_context $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <boost/context/detail/fcontext.hpp>]],
                                    [[return boost::context::detail::make_fcontext(0, 0, 0) == 0;]])],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         AC_MSG_ERROR([Boost.Context is missing. Set CPPFLAGS and LDFLAGS, or run: dnf install boost-devel; or, on Debian: apt install libboost-context-dev])])
])

dnl QUIETUS_ADD_RPATH(PREFIX, MODULE)
dnl Lets the loader find a dependency outside the system's directories; pkg-config prints -L only for those.
AC_DEFUN([QUIETUS_ADD_RPATH], [
    for quietus_flag in `$PKG_CONFIG --libs-only-L $2`; do
        $1_LIBS="$$1_LIBS -Wl,-rpath,${quietus_flag#-L}"
        RPATH_FLAGS="$RPATH_FLAGS -Wl,-rpath,${quietus_flag#-L}"
    done
    AC_SUBST([RPATH_FLAGS])
])

dnl QUIETUS_IF_LINKS_STATICALLY(LIBS, ACTION)
AC_DEFUN([QUIETUS_IF_LINKS_STATICALLY], [
    quietus_saved_libs=$LIBS
    LIBS="-static $1 $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[extern "C" const char* ucp_get_version_string();]],
                                    [[return ucp_get_version_string() == nullptr;]])], [$2])
    LIBS=$quietus_saved_libs
])

dnl QUIETUS_STATIC_LIBS
dnl Sets STATIC_LIBS to what follows libquietus.a in a fully static link, or to nothing if UCX has no archives.
dnl A static UCX loads no modules at run time, so each one that links here is named.
AC_DEFUN([QUIETUS_STATIC_LIBS], [
    AC_MSG_CHECKING([which parts of UCX link statically])
    quietus_modules=
    STATIC_LIBS=
    for quietus_module in ucx ucx-cma ucx-ib ucx-rdmacm; do
        # Without this test the linker could settle for the archives of another UCX.
        test -f "`$PKG_CONFIG --variable=libdir ucx`/libucp.a" || break
        quietus_libs=`$PKG_CONFIG --static --libs $quietus_module $quietus_modules libevent_core libdw 2>/dev/null` || continue
        # A static libibverbs has only the drivers that the link asks for.
        AS_CASE([$quietus_libs], [*-libverbs*], [quietus_libs="-Wl,--undefined=verbs_provider_all $quietus_libs"])
        QUIETUS_IF_LINKS_STATICALLY([$quietus_libs],
            [quietus_modules="$quietus_module $quietus_modules" STATIC_LIBS="$quietus_libs -lboost_context"])
        test -n "$STATIC_LIBS" || break
    done
    # See spml/ucx/errors.cpp and listeners.cpp.
    STATIC_LIBS=${STATIC_LIBS:+-Wl,--wrap=ucs_fatal_error_format -Wl,--wrap=ucs_socket_accept $STATIC_LIBS}
    AC_MSG_RESULT([${quietus_modules:-none}])
    AC_SUBST([STATIC_LIBS])
])

dnl QUIETUS_FIND_PMIX
dnl Only its headers are used. Sets pmix_version, and HAVE_PMIX to 1 or 0.
AC_DEFUN([QUIETUS_FIND_PMIX], [
    AC_ARG_WITH([pmix], [AS_HELP_STRING([--without-pmix], [leave out PMIx, which Open MPI's mpirun needs])],
                [], [with_pmix=check])
    AS_IF([test "x$with_pmix" = xyes || { test "x$with_pmix" != xno && $PKG_CONFIG --exists 'pmix >= 3'; }],
        [QUIETUS_REQUIRE([PMIX], [pmix >= 3], [libpmix-dev], [pmix-devel])
         QUIETUS_STOP_IF_MISSING
         quietus_have_pmix=1 pmix_version=`$PKG_CONFIG --modversion pmix`
         AC_DEFINE_UNQUOTED([PMIX_LIBRARY_DIR], ["`$PKG_CONFIG --variable=libdir pmix`"],
                            [Where to look for libpmix when the dynamic loader does not find it.])],
        [quietus_have_pmix=0 pmix_version="none, so no job starts under mpirun or srun --mpi=pmix"])
    AC_DEFINE_UNQUOTED([PMIX_HEADERS], ["$pmix_version"], [Their version, for oshinfo.])
    AC_DEFINE_UNQUOTED([HAVE_PMIX], [$quietus_have_pmix], [1 if the library speaks PMIx, and otherwise 0.])
])
