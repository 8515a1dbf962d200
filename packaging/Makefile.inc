pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = quietus.pc
cmakedir = $(libdir)/cmake/Quietus
cmake_DATA = QuietusConfig.cmake QuietusConfigVersion.cmake

$(pkgconfig_DATA) $(cmake_DATA): %: packaging/%.in config.status
	$(AM_V_GEN)$(fill_template) $< >$@

compat_prefix = $(DESTDIR)$(startupdir)/compat
install-data-hook:
	$(srcdir)/packaging/install-compat-prefix "$(compat_prefix)" "$(DESTDIR)$(bindir)" "$(DESTDIR)$(shmemincludedir)" \
		$(VERSION) libquietus.so.$(abi_major) "$(filter oshfort,$(bin_SCRIPTS))" $(STATIC_LIBS)

uninstall-hook:
	rm -rf "$(compat_prefix)"

deb: stage
	$(srcdir)/packaging/make-deb stage $(VERSION)

CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA) quietus_*.deb
EXTRA_DIST += packaging/install-compat-prefix packaging/make-deb packaging/quietus.pc.in \
	packaging/QuietusConfig.cmake.in packaging/QuietusConfigVersion.cmake.in
PHONY += deb
