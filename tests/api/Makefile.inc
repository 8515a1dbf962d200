# Transfers and collectives above 4 GiB. They need 17 GiB of memory, so "make check" leaves them out.
check-huge:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS_ARGS=tests/api/check_huge.py TEST_JOBS=0

EXTRA_DIST += tests/api
PHONY += check-huge
