# It uses the installed shared library, as a user's program does, and finds it wherever the installation is moved.
bin_PROGRAMS += oshcheck
oshcheck_SOURCES = tools/oshcheck/unit.cpp
oshcheck_LDADD = startup.o .libs/libquietus.so
oshcheck_LINK = $(CXXLD) $(AM_CXXFLAGS) $(CXXFLAGS) $(LDFLAGS) $(RPATH_FLAGS) -Wl,--allow-shlib-undefined \
	-Wl,-rpath,'$$ORIGIN'/"$(call relative,$(bindir),$(libdir))" -o $@
oshcheck_DEPENDENCIES = startup.o libquietus.la

dist_man_MANS += tools/oshcheck/oshcheck.1
