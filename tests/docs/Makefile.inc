EXTRA_DIST += tests/docs
