EXTRA_DIST += races/exports.map races/flags \
	$(wildcard $(addprefix $(srcdir)/races/,*.cpp *.h */*.cpp */*.h))

if HAVE_RACE_CHECKER
# It runs only with the library of its own build, and so has no version.
noinst_LTLIBRARIES += libquietus-races.la
libquietus_races_la_SOURCES = races/unit.cpp races/hooks/unit.cpp races/routines/unit.cpp
libquietus_races_la_LIBTOOLFLAGS = --tag=disable-static
libquietus_races_la_LIBADD = libcommon.la
libquietus_races_la_LDFLAGS = -rpath /usr/lib -avoid-version -Wl,--version-script=$(srcdir)/races/exports.map \
	-Wl,-z,nodelete

racesdir = $(libdir)/quietus
races_DATA = libraces-hooks.a races.wrap races/flags/races-gcc.specs races/flags/races-clang.flags
racespkgconfigdir = $(libdir)/pkgconfig
racespkgconfig_DATA = quietus-races.pc quietus-races-clang.pc

# The hooks for loads and stores are linked into the program itself.
libraces-hooks.a: races/memory/fast_path.cpp races/memory/fast_path.h
	$(AM_V_CXX)$(CXXCOMPILE) -O2 -fPIC -fno-lto -c -o races-hooks.o $< && rm -f $@ && $(AR) crs $@ races-hooks.o

races.wrap: libquietus-races.la
	$(AM_V_GEN)$(NM) -D --defined-only .libs/libquietus-races.so | sed -n 's/.* __wrap_/-Wl,--wrap=/p' >$@

fill_races_template = $(fill_template) -e 's|[@]COMPILER@|$(1)|' -e 's|[@]INSTRUMENT@|$(2)|' $< >$@
quietus-races.pc: races/flags/quietus-races.pc.in config.status
	$(AM_V_GEN)$(call fill_races_template,GCC,-specs=$${libdir}/quietus/races-gcc.specs)
quietus-races-clang.pc: races/flags/quietus-races.pc.in config.status
	$(AM_V_GEN)$(call fill_races_template,Clang,@$${libdir}/quietus/races-clang.flags)

# By hand, like the library.
install-data-local: libquietus-races.la
	$(MKDIR_P) "$(DESTDIR)$(libdir)"
	$(INSTALL) .libs/libquietus-races.so "$(DESTDIR)$(libdir)"

CLEANFILES += libraces-hooks.a races-hooks.o races.wrap $(racespkgconfig_DATA)
endif
