# The driver builds the programs itself, once with each contender's compiler wrapper. See bench/README.md.
#   make bench BENCH_ARGS='tcp --rows heap.p8'
#   make bench-all OPENMPI5_PREFIX=DIR

run_bench = $(PYTHON) -B $(srcdir)/bench/run.py --quietus stage --work bench-work \
	$(if $(OPENMPI5_PREFIX),--openmpi5 "$(OPENMPI5_PREFIX)")

bench: stage
	@$(run_bench) $(BENCH_ARGS)

bench-all: stage
	@$(run_bench) all $(BENCH_ARGS)

bench-delay: stage
	@$(PYTHON) -B $(srcdir)/bench/delayed_link.py --quietus stage $(BENCH_ARGS)

bench-rounds: stage
	@$(PYTHON) -B $(srcdir)/bench/rounds.py --quietus stage $(BENCH_ARGS)

bench-pagerank: stage
	@$(PYTHON) -B $(srcdir)/bench/pagerank.py --quietus stage $(BENCH_ARGS)

bench-report:
	@$(run_bench) --report $(BENCH_ARGS)

CLEANFILES += bench-work/*/*.out
EXTRA_DIST += bench/README.md bench/run.py bench/test_driver.py bench/driver bench/programs
EXTRA_DIST += bench/delayed_link.py bench/pagerank.py bench/rounds.py
PHONY += bench-pagerank bench-delay bench-rounds bench bench-all bench-report
