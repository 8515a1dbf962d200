EXTRA_DIST += tests/examples
