# "make check" installs into the build tree and runs pytest against that, as a user's programs would see it.
#   make check TESTS_ARGS='tests/api -k teams'    runs a part
#   make check TEST_JOBS=0                        runs one test at a time

TEST_JOBS = 2
TEST_MARKERS = not slow

EXTRA_PROGRAMS += unit_tests
nodist_EXTRA_unit_tests_SOURCES = link_tests_as_cxx.cpp
unit_tests_LDADD = libcore.la libcommon.la $(GTEST_LIBS) $(HWLOC_LIBS)

# A run that names only other directories need not wait for the unit tests to compile.
selected_tests = $(filter tests/% bench%,$(TESTS_ARGS))
wanted_unit_tests = $(if $(selected_tests),$(if $(filter tests/unit% tests/,$(selected_tests)),unit_tests),unit_tests)

# Not `all`, which starts a second make that would race with this one for the libraries.
stage: all-am
	$(AM_V_GEN)$(MAKE) -s install-am DESTDIR="$(abs_builddir)/stage-root" INSTALL="$(INSTALL) -C" >/dev/null
	$(AM_V_at)ln -sfn "stage-root$(prefix)" stage

# A second installation whose library finalizes from atexit. Only one source differs.
atexit/exit_handlers.lo: shmem/lifecycle/exit_handlers.cpp $(filter %exit_handlers.lo,$(libcore_la_OBJECTS))
	$(AM_V_CXX)$(MKDIR_P) atexit && $(LTCXXCOMPILE) -shared -DQUIETUS_NO_ON_EXIT -c -o $@ $<
atexit/libquietus.la: atexit/exit_handlers.lo libquietus.la
	$(AM_V_CXXLD)$(LIBTOOL) $(AM_V_lt) --tag=CXX --mode=link $(CXXLD) $(AM_CXXFLAGS) $(CXXFLAGS) \
		$(library_link_flags) $(LDFLAGS) -o $@ atexit/exit_handlers.lo \
		$(filter-out %exit_handlers.lo,$(libcore_la_OBJECTS)) $(libcore_la_LIBADD) libcommon.la $(LIBS)

stage-atexit: stage atexit/libquietus.la
	$(AM_V_GEN)rm -rf $@ && cp -a stage/. $@
	$(AM_V_at)cp -p atexit/.libs/$(shared_library) atexit/.libs/libquietus.a $@/lib

run_pytest = cd $(srcdir) && env -u MAKEFLAGS -u MAKELEVEL PYTHONDONTWRITEBYTECODE=1 \
	QUIETUS_BUILD_DIR="$(abs_builddir)" QUIETUS_SANITIZER=$(SANITIZER) QUIETUS_STATIC=$(if $(STATIC_LIBS),yes,no) \
	$(PYTHON) -m pytest -o cache_dir="$(abs_builddir)/pytest-cache" -n $(TEST_JOBS)

check-local: stage-atexit $(wanted_unit_tests)
	@$(PYTHON) -c 'import psutil, pytest, xdist' 2>/dev/null || { \
		echo 'The tests need pytest: install the Debian packages python3-pytest-xdist and python3-psutil.'; exit 1; }
	$(AM_V_at)$(run_pytest) -m 'not rdma and ($(TEST_MARKERS))' $(TESTS_ARGS)

check-slow:
	$(MAKE) $(AM_MAKEFLAGS) check TEST_MARKERS=slow TEST_JOBS=0

clean-local:
	rm -rf stage stage-root stage-atexit atexit test-programs pytest-cache mypy

CLEANFILES += unit_tests
EXTRA_DIST += pytest.ini tests/conftest.py tests/harness.py tests/groups tests/programs tests/unit/test_gtest.py
PHONY += stage stage-atexit check-slow
