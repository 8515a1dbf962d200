EXTRA_DIST += tests/races
