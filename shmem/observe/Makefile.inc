libcommon_la_SOURCES += \
	common/settings.cpp common/settings.h \
	common/settings_names.cpp common/settings_names.h \
	common/settings_values.cpp common/settings_values.h

libcore_la_SOURCES += \
	shmem/observe/call_record.h \
	shmem/observe/profile.cpp shmem/observe/profile.h \
	shmem/observe/profile_data.cpp shmem/observe/profile_data.h \
	shmem/observe/profile_report.cpp shmem/observe/profile_report.h \
	shmem/observe/source_line.cpp shmem/observe/source_line.h \
	shmem/observe/trace.cpp shmem/observe/trace.h

# The profile's page, with its style and script in place, as a C++ string literal.
profile_page = shmem/observe/page/profile
shmem/observe/profile_page.inc: $(profile_page).html $(profile_page).css $(profile_page).js
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e '1s/^/R"page(/' -e '$$s/$$/)page"/' \
		-e '/^@profile.css@$$/r $(srcdir)/$(profile_page).css' \
		-e '/^@profile.js@$$/r $(srcdir)/$(profile_page).js' \
		-e '/^@profile\..*@$$/d' $(srcdir)/$(profile_page).html >$@.new && mv $@.new $@

BUILT_SOURCES += shmem/observe/profile_page.inc
CLEANFILES += shmem/observe/profile_page.inc
EXTRA_DIST += $(profile_page).html $(profile_page).css $(profile_page).js
