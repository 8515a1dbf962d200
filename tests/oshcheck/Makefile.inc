EXTRA_DIST += tests/oshcheck
