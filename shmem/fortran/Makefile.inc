module_parts = shmem/fortran/module/routines.def shmem/fortran/module/generate.awk shmem/fortran/module/types.f90
EXTRA_DIST += $(module_parts)

# The entry points are C++ and need no Fortran library; without a compiler nothing could call them.
if HAVE_FORTRAN
libcore_la_SOURCES += shmem/fortran/unit.cpp
nodist_libcore_la_SOURCES = fortran_entries.cpp

shmeminclude_HEADERS += shmem/fortran/shmem.fh shmem/fortran/shmemx.fh
shmemmpp_HEADERS += shmem/fortran/shmem.fh shmem/fortran/shmemx.fh

# The module's source is installed too, for other versions of gfortran.
nodist_shmeminclude_HEADERS = shmem.f90
if HAVE_FORTRAN_MODULE
nodist_shmeminclude_HEADERS += shmem.mod
endif

generate_module = $(AWK) -v part=$(1) -f $(srcdir)/shmem/fortran/module/generate.awk fortran_routines.txt

fortran_routines.txt: $(module_parts) $(shmemparts_HEADERS)
	$(AM_V_GEN)$(CC) -E -P -dD -I$(srcdir)/shmem/include -x c -o $@ $<
fortran_entries.cpp: fortran_routines.txt
	$(AM_V_GEN)$(call generate_module,entries) >$@.tmp && mv $@.tmp $@
shmem.f90: shmem/fortran/module/types.f90 fortran_routines.txt
	$(AM_V_GEN){ cat $< && $(call generate_module,module); } >$@.tmp && mv $@.tmp $@
# gfortran leaves a file alone that would not change.
shmem.mod: shmem.f90 config.status
	$(AM_V_GEN)$(FC) -fsyntax-only $< && touch $@

# A thousand functions that only pass their arguments on: these options more than halve the time to compile them.
$(filter %fortran_entries.lo,$(libcore_la_OBJECTS)): CXXFLAGS += -O1 -g0 -fno-exceptions

CLEANFILES += fortran_routines.txt fortran_entries.cpp shmem.f90 shmem.mod
endif
