EXTRA_DIST += tests/hosts
