libcore_la_SOURCES += shmem/observe/unit.cpp

# The profile's page, with its style and script in place, as a C++ string literal.
profile_page = shmem/observe/page/profile
shmem/observe/profile_page.inc: $(profile_page).html $(profile_page).css $(profile_page).js
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e '1s/^/R"page(/' -e '$$s/$$/)page"/' \
		-e '/^@profile.css@$$/r $(srcdir)/$(profile_page).css' \
		-e '/^@profile.js@$$/r $(srcdir)/$(profile_page).js' \
		-e '/^@profile\..*@$$/d' $(srcdir)/$(profile_page).html >$@.new && mv $@.new $@

$(filter shmem/observe/%,$(libcore_la_OBJECTS)): shmem/observe/profile_page.inc
CLEANFILES += shmem/observe/profile_page.inc
EXTRA_DIST += $(profile_page).html $(profile_page).css $(profile_page).js
