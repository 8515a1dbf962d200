EXTRA_DIST += tests/mistakes
