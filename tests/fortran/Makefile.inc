EXTRA_DIST += tests/fortran
