# These boot an emulated machine with an RDMA device, and need the packages of "scripts/install-packages rdma".
#   make check-rdma                            all the tests on verbs
#   make check-rdma RDMA_MARKERS='not slow'    those that CI runs
RDMA_MARKERS = rdma

check-rdma: stage
	$(AM_V_at)$(run_pytest) -n 0 -m 'rdma and $(RDMA_MARKERS)' tests/rdma $(TESTS_ARGS)

bench-rdma: stage
	$(AM_V_at)$(MKDIR_P) bench-work && stage/bin/oshcc -O2 $(srcdir)/bench/programs/rdma_counts.c -o bench-work/rdma_counts
	$(AM_V_at)$(srcdir)/tests/rdma/guest stage/bin/oshrun -n 2 \
		unshare --uts sh -c 'hostname host$$PMI_RANK && exec bench-work/rdma_counts'

EXTRA_DIST += tests/rdma
PHONY += check-rdma bench-rdma
