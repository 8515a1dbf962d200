AC_PREREQ([2.69])
AC_INIT([Quietus], [1.0.0], [], [quietus])
AC_CONFIG_SRCDIR([common/settings/settings.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

dnl Compilers

dnl Line tables are enough for backtraces and profiles, and full debugging information takes a third longer to compile.
dnl Unless the user chose the flags, oshrun, whose time goes to system calls, is also optimized less.
AS_VAR_SET_IF([CXXFLAGS], [TOOL_FLAGS=], [TOOL_FLAGS=-O1])
AC_SUBST([TOOL_FLAGS])
: "${CFLAGS=-O2 -g1}" "${CXXFLAGS=-O2 -g1}"
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CXX
AC_LANG([C++])
QUIETUS_REQUIRE_CXX20
QUIETUS_CHECK_LIBC

AC_ARG_VAR([FC], [Fortran compiler behind oshfort (gfortran); "no" leaves Fortran out])
AC_CHECK_TOOL([FC], [gfortran], [no])
AM_CONDITIONAL([HAVE_FORTRAN], [test "x$FC" != xno])
QUIETUS_CHECK_FORTRAN_MODULE

LT_INIT([pic-only])
AS_IF([test "x$enable_shared" != xyes || test "x$enable_static" != xyes],
      [AC_MSG_ERROR([the compiler wrappers need both the shared and the static library])])

dnl Options

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNING_FLAGS="-Wall -Wextra"
AS_IF([test "x$enable_werror" = xyes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
AC_SUBST([WARNING_FLAGS])

AC_ARG_ENABLE([sanitizer],
    [AS_HELP_STRING([--enable-sanitizer=address|thread],
                    [instrument the library and what the wrappers build; address includes leaks and UBSan])],
    [], [enable_sanitizer=no])
AS_CASE([$enable_sanitizer],
    [no], [SANITIZER= SANITIZER_FLAGS=],
    [address], [SANITIZER=address
                SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=undefined -fno-omit-frame-pointer"],
    [thread], [SANITIZER=thread SANITIZER_FLAGS="-fsanitize=thread"],
    [AC_MSG_ERROR([--enable-sanitizer takes address or thread, not "$enable_sanitizer"])])
AC_SUBST([SANITIZER])
AC_SUBST([SANITIZER_FLAGS])
dnl The race checker takes the place of a sanitizer's runtime.
AM_CONDITIONAL([HAVE_RACE_CHECKER], [test "x$enable_sanitizer" = xno])

AC_ARG_ENABLE([on-exit],
    [AS_HELP_STRING([--disable-on-exit], [finalize from atexit, as with a C library that has no on_exit])])
AS_IF([test "x$enable_on_exit" != xno], [AC_CHECK_FUNCS([on_exit])])

dnl Dependencies

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config's macros are missing: install the Debian package pkgconf])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install the Debian package pkgconf])])

QUIETUS_REQUIRE([UCX], [ucx >= 1.13], [libucx-dev], [ucx-devel])
QUIETUS_REQUIRE([LIBEVENT], [libevent_core >= 2.1], [libevent-dev], [libevent-devel])
QUIETUS_REQUIRE([HWLOC], [hwloc >= 2], [libhwloc-dev], [hwloc-devel])
QUIETUS_REQUIRE([LIBDW], [libdw >= 0.170], [libdw-dev], [elfutils-devel])
QUIETUS_STOP_IF_MISSING
QUIETUS_REQUIRE_BOOST_CONTEXT
QUIETUS_FIND_PMIX

QUIETUS_ADD_RPATH([UCX], [ucx])
QUIETUS_ADD_RPATH([LIBEVENT], [libevent_core])
QUIETUS_ADD_RPATH([HWLOC], [hwloc])
QUIETUS_ADD_RPATH([LIBDW], [libdw])
AC_SEARCH_LIBS([dlopen], [dl])
QUIETUS_STATIC_LIBS

PKG_CHECK_MODULES([GTEST], [gtest_main], [],
    [AC_MSG_WARN([GoogleTest is missing, and "make check" needs it: install the Debian package libgtest-dev])])
AC_ARG_VAR([PYTHON], [Python 3 with pytest, for "make check"])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

ucx_version=`$PKG_CONFIG --modversion ucx`
AC_MSG_NOTICE([Quietus $PACKAGE_VERSION
    prefix     $prefix
    UCX        $ucx_version
    PMIx       $pmix_version
    Fortran    $FC$fortran_remark
    sanitizer  $enable_sanitizer])
