pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = quietus.pc
cmakedir = $(libdir)/cmake/Quietus
cmake_DATA = QuietusConfig.cmake QuietusConfigVersion.cmake

$(pkgconfig_DATA) $(cmake_DATA): %: packaging/%.in config.status
	$(AM_V_GEN)$(fill_template) $< >$@

moduledir = $(datadir)/modulefiles/quietus
module_DATA = modulefiles/$(VERSION)
$(module_DATA): packaging/modulefile.in config.status
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(fill_template) -e "s|@TO_BIN[@]|$(call relative,$(moduledir),$(bindir))|" \
		-e "s|@TO_LIB[@]|$(call relative,$(moduledir),$(libdir))|" \
		-e "s|@TO_PREFIX[@]|$(call relative,$(moduledir),$(prefix))|" $< >$@

compat_prefix = $(DESTDIR)$(startupdir)/compat
install-data-hook:
	$(srcdir)/packaging/install-compat-prefix "$(compat_prefix)" "$(DESTDIR)$(bindir)" "$(DESTDIR)$(shmemincludedir)" \
		$(VERSION) libquietus.so.$(abi_major) "$(filter oshfort,$(bin_SCRIPTS))" $(STATIC_LIBS)

uninstall-hook:
	rm -rf "$(compat_prefix)"

# rpmbuild looks for it in the tarball.
dist-hook:
	sed 's/[@]VERSION@/$(VERSION)/' $(srcdir)/packaging/quietus.spec.in >"$(distdir)/quietus.spec"

deb: stage
	$(srcdir)/packaging/make-deb stage $(VERSION)

CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA) $(module_DATA) quietus_*.deb
EXTRA_DIST += packaging/install-compat-prefix packaging/make-deb packaging/quietus.pc.in packaging/modulefile.in \
	packaging/quietus.spec.in packaging/QuietusConfig.cmake.in packaging/QuietusConfigVersion.cmake.in
PHONY += deb
