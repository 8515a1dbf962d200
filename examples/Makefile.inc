examplesdir = $(docdir)/examples
dist_examples_DATA = \
	examples/README.md \
	examples/bucket_sort.c \
	examples/conjugate_gradient.c \
	examples/forall.c \
	examples/heat.f90 \
	examples/hello.c \
	examples/histogram.c \
	examples/pagerank.cpp \
	examples/remote_calls.cpp \
	examples/start_pes.c \
	examples/start_pes.f \
	examples/stencil.c \
	examples/teams.c \
	examples/threads.c \
	examples/with_mpi.c

tutorialdir = $(examplesdir)/tutorial
dist_tutorial_DATA = \
	examples/tutorial/fast.c \
	examples/tutorial/hello.c \
	examples/tutorial/questions.c \
	examples/tutorial/table.c \
	examples/tutorial/total.c
