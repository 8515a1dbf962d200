bin_PROGRAMS += oshinfo
oshinfo_SOURCES = tools/oshinfo/oshinfo.cpp
oshinfo_CPPFLAGS = $(AM_CPPFLAGS) -DINSTALL_PREFIX='"$(prefix)"' -DHOST_TYPE='"$(host)"' -DSANITIZER='"$(SANITIZER)"' \
	-DFORTRAN_COMPILER='"$(FC)"' -DBIN_DIRECTORY='"$(bindir)"' -DCOMPAT_PREFIX='"$(startupdir)/compat"'
oshinfo_LDADD = libcore.la libcommon.la $(UCX_LIBS)

dist_man_MANS += tools/oshinfo/oshinfo.1 tools/oshinfo/quietus-settings.7

update-settings-pages: oshinfo
	$(PYTHON) $(srcdir)/tests/observe/settings_pages.py ./oshinfo
PHONY += update-settings-pages
