# One non-recursive Makefile (GNU make). Each directory lists its files in its own Makefile.inc.

ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr
AM_MAKEFLAGS = --no-print-directory

AM_CPPFLAGS = -I$(srcdir) -I$(srcdir)/shmem/include \
	$(UCX_CFLAGS) $(LIBEVENT_CFLAGS) $(PMIX_CFLAGS) $(HWLOC_CFLAGS) $(LIBDW_CFLAGS) $(GTEST_CFLAGS)
AM_CFLAGS = -pthread $(WARNING_FLAGS) $(SANITIZER_FLAGS)
# The SLP vectorizer pairs arguments through the stack, and the wide load that follows stalls every call.
AM_CXXFLAGS = -std=c++20 -pthread -fvisibility=hidden -fvisibility-inlines-hidden -fno-plt -fno-tree-slp-vectorize \
	$(OLD_LIBC_FLAGS) $(WARNING_FLAGS) $(SANITIZER_FLAGS)
# libtool does not pass these on from a convenience library.
AM_LDFLAGS = $(RPATH_FLAGS)

# Headers get a directory of their own, since Open MPI installs a shmem.h too.
shmemincludedir = $(includedir)/quietus-shmem

# What the fragments add to.
bin_PROGRAMS =
bin_SCRIPTS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_HEADERS =
man_MANS =
dist_man_MANS =
libcommon_la_SOURCES =
libcore_la_SOURCES =
unit_tests_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE CHANGELOG.md bootstrap .ci .clang-format .clang-tidy .flake8 scripts
PHONY =

# Most sources are compiled through a unit.cpp that includes them, so Automake does not know them.
source_directories = common common/* spml spml/* shmem \
	$(addprefix shmem/, api call collectives fortran fortran/module heap lifecycle locks observe teams watch) tools/oshrun tools/oshcheck
EXTRA_DIST += $(foreach directory,$(source_directories),$(wildcard $(addprefix $(srcdir)/$(directory)/,*.cpp *.h)))

# Tools link libcommon, and the unit tests both halves. With the tag, libtool compiles each source once, as PIC.
noinst_LTLIBRARIES = libcommon.la libcore.la libquietus.la
libcommon_la_LIBTOOLFLAGS = --tag=disable-static
libcommon_la_LIBADD = $(LIBEVENT_LIBS)
libcore_la_LIBTOOLFLAGS = --tag=disable-static
libcore_la_LIBADD = $(UCX_LIBS) $(LIBDW_LIBS)

# The soname is libquietus.so.$(abi_major). Raise the minor number for an addition and the major for a break.
abi_major = 1
abi_minor = 1
shared_library = libquietus.so.$(abi_major).$(abi_minor).0
version_script = $(srcdir)/packaging/libquietus.map
library_link_flags = -rpath /usr/lib -version-number $(abi_major):$(abi_minor):0 \
	-Wl,--version-script=$(version_script) -Wl,-z,nodelete $(RPATH_FLAGS)

libquietus_la_SOURCES =
nodist_EXTRA_libquietus_la_SOURCES = link_as_cxx.cpp
libquietus_la_LIBADD = libcore.la libcommon.la
libquietus_la_LDFLAGS = $(library_link_flags)
EXTRA_libquietus_la_DEPENDENCIES = $(version_script)
EXTRA_DIST += packaging/libquietus.map

# The wrappers link the first into every executable, and the compatibility prefix both.
startupdir = $(libdir)/quietus
startup_DATA = startup.o sandia_handles.o
$(startup_DATA): %.o: shmem/link/%.c
	$(AM_V_CC)$(CC) $(DEFS) -I. $(AM_CPPFLAGS) $(CPPFLAGS) $(WARNING_FLAGS) $(CFLAGS) -fPIC -fno-lto -c -o $@ $<
EXTRA_DIST += shmem/link/startup.c shmem/link/sandia_handles.c

# Installed by hand: libtool cannot take a prefix with a space, and its .la file would leak our dependencies
# into every libtool project that links Quietus.
INSTALL_PROGRAM_ENV = $(srcdir)/scripts/without-libtool
install-exec-local: libquietus.la
	$(MKDIR_P) "$(DESTDIR)$(libdir)"
	$(INSTALL) .libs/$(shared_library) "$(DESTDIR)$(libdir)"
	$(INSTALL_DATA) .libs/libquietus.a "$(DESTDIR)$(libdir)"
	ln -sf $(shared_library) "$(DESTDIR)$(libdir)/libquietus.so.$(abi_major)"
	ln -sf $(shared_library) "$(DESTDIR)$(libdir)/libquietus.so"

uninstall-local:
	for file in $(shared_library) libquietus.so.$(abi_major) libquietus.so libquietus.a libquietus-races.so; do \
		rm -f "$(DESTDIR)$(libdir)/$$file"; \
	done

include common/Makefile.inc
include spml/Makefile.inc
include shmem/Makefile.inc
include shmem/include/Makefile.inc
include shmem/observe/Makefile.inc
include shmem/fortran/Makefile.inc
include races/Makefile.inc
include tools/wrappers/Makefile.inc
include tools/oshrun/Makefile.inc
include tools/oshinfo/Makefile.inc
include tools/oshcheck/Makefile.inc
include packaging/Makefile.inc
include examples/Makefile.inc
include bench/Makefile.inc
include docs/Makefile.inc
include tests/Makefile.inc
include tests/unit/Makefile.inc
include tests/build/Makefile.inc
include tests/launcher/Makefile.inc
include tests/api/Makefile.inc
include tests/observe/Makefile.inc
include tests/mistakes/Makefile.inc
include tests/memory/Makefile.inc
include tests/endings/Makefile.inc
include tests/extensions/Makefile.inc
include tests/irregular/Makefile.inc
include tests/models/Makefile.inc
include tests/hosts/Makefile.inc
include tests/oshcheck/Makefile.inc
include tests/rdma/Makefile.inc
include tests/fortran/Makefile.inc
include tests/examples/Makefile.inc
include tests/docs/Makefile.inc
include tests/races/Makefile.inc

.PHONY: $(PHONY)
