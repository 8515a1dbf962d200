# "make soak" ends thousands of jobs in random ways. JOBS=n changes how many, SEED=n which, AT_ONCE=n the load.
soak: stage
	$(AM_V_at)env -u MAKEFLAGS -u MAKELEVEL PYTHONDONTWRITEBYTECODE=1 PYTHONPATH="$(abs_srcdir)/tests" \
		QUIETUS_BUILD_DIR="$(abs_builddir)" QUIETUS_SANITIZER=$(SANITIZER) \
		$(PYTHON) $(srcdir)/tests/endings/soak.py $(JOBS:%=--jobs=%) $(SEED:%=--seed=%) $(AT_ONCE:%=--at-once=%)

PHONY += soak
EXTRA_DIST += tests/endings
