EXTRA_DIST += tests/extensions
