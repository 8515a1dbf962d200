EXTRA_DIST += tests/irregular
