EXTRA_DIST += tests/build

check-syntax:
	$(CXXCOMPILE) -fsyntax-only -w -x c++ $(FILES)
PHONY += check-syntax
