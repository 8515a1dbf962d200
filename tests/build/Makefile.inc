EXTRA_DIST += tests/build
