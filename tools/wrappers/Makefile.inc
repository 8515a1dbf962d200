relative = `realpath -ms --relative-to="$(1)" "$(2)"`

# Fills in the templates here and in packaging/. Installed files find each other by relative paths.
fill_template = sed \
	-e "s|[@]WRAPPER@|$(@F)|g" \
	-e "s|[@]VERSION@|$(VERSION)|g" \
	-e "s|[@]CC@|$(CC)|g" -e "s|[@]CXX@|$(CXX)|g" -e "s|[@]FC@|$(FC)|g" \
	-e "s|[@]MODULE_COMPILER@|$(MODULE_COMPILER)|g" \
	-e "s|[@]SANITIZER_FLAGS@|$(SANITIZER_FLAGS)|g" \
	-e "s|[@]SHARED_DEPENDENCIES@|$(strip $(UCX_LIBS) $(LIBEVENT_LIBS) $(LIBDW_LIBS) $(LIBS))|g" \
	-e "s|[@]STATIC_LIBS@|$(strip $(STATIC_LIBS))|g" \
	-e "s|[@]BIN_TO_LIB@|$(call relative,$(bindir),$(libdir))|g" \
	-e "s|[@]BIN_TO_INCLUDE@|$(call relative,$(bindir),$(shmemincludedir))|g" \
	-e "s|[@]LIB_TO_BIN@|$(call relative,$(libdir),$(bindir))|g" \
	-e "s|[@]LIB_TO_PREFIX@|$(call relative,$(libdir),$(prefix))|g" \
	-e "s|[@]LIB_TO_INCLUDE@|$(call relative,$(libdir),$(shmemincludedir))|g"

bin_SCRIPTS += oshcc oshc++
dist_man_MANS += tools/wrappers/oshcc.1
man_MANS += oshc++.1
if HAVE_FORTRAN
bin_SCRIPTS += oshfort
man_MANS += oshfort.1
endif

oshcc oshc++ oshfort: tools/wrappers/wrapper.in config.status
	$(AM_V_GEN)$(fill_template) $< >$@ && chmod +x $@

# Copies, since a reference to man1/oshcc.1 could lead to Open MPI's page.
oshc++.1 oshfort.1: tools/wrappers/oshcc.1
	$(AM_V_GEN)cat $< >$@

CLEANFILES += oshcc oshc++ oshfort oshc++.1 oshfort.1
EXTRA_DIST += tools/wrappers/wrapper.in
