EXTRA_DIST += tests/models
