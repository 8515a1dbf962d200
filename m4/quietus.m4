dnl QUIETUS_REQUIRE_CXX20
AC_DEFUN([QUIETUS_REQUIRE_CXX20], [
    AC_MSG_CHECKING([whether $CXX compiles C++20])
    quietus_saved_flags=$CXXFLAGS
    CXXFLAGS="$CXXFLAGS -std=c++20"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <span>]], [[return static_cast<int>(std::span<int>().size());]])],
        [AC_MSG_RESULT([yes])],
        [AC_MSG_RESULT([no])
         AC_MSG_ERROR([a C++20 compiler is missing: install the Debian package g++, or set CXX])])
    CXXFLAGS=$quietus_saved_flags
])

dnl QUIETUS_REQUIRE(PREFIX, MODULE, DEBIAN-PACKAGE)
dnl Sets PREFIX_CFLAGS and PREFIX_LIBS. What is missing is only noted, so that one message can name it all.
dnl The headers count as system headers: their warnings are not ours, and an Open MPI installed beside them
dnl comes after our own shmem.h.
AC_DEFUN([QUIETUS_REQUIRE], [
    PKG_CHECK_MODULES([$1], [$2],
        [$1_CFLAGS=`echo " $$1_CFLAGS " | sed -e 's| -I/usr/include/* | |g' -e 's| -I| -isystem |g'`],
        [quietus_missing_modules="${quietus_missing_modules:+$quietus_missing_modules, }$2"
         quietus_missing_packages="$quietus_missing_packages $3"])
])

dnl QUIETUS_STOP_IF_MISSING
AC_DEFUN([QUIETUS_STOP_IF_MISSING], [
    AS_IF([test -n "$quietus_missing_packages"],
          [AC_MSG_ERROR([pkg-config finds no $quietus_missing_modules. Set PKG_CONFIG_PATH or, on Debian, run: apt install$quietus_missing_packages])])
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
         AC_MSG_ERROR([Boost.Context is missing. Set CPPFLAGS and LDFLAGS or, on Debian, run: apt install libboost-context-dev])])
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
    # See spml/ucx/errors.cpp.
    STATIC_LIBS=${STATIC_LIBS:+-Wl,--wrap=ucs_fatal_error_format $STATIC_LIBS}
    AC_MSG_RESULT([${quietus_modules:-none}])
    AC_SUBST([STATIC_LIBS])
])
