unit_tests_SOURCES += tests/launcher/oshrun_test.cpp tests/launcher/placement_test.cpp tests/launcher/pmi_test.cpp \
    tests/launcher/host_filter_test.cpp tests/launcher/agent_test.cpp tools/oshrun/logic_unit.cpp

check_PROGRAMS += manager_probe
manager_probe_SOURCES = tests/launcher/manager_probe.cpp
manager_probe_LDADD = libcommon.la

FUZZ_PMI_SECONDS = $(or $(FUZZ_SECONDS),60)
fuzz_pmi_sources = $(addprefix $(srcdir)/, \
    tests/launcher/fuzz_pmi.cpp common/launch/pmi_line.cpp common/settings/settings_values.cpp tools/oshrun/pmi_server.cpp \
    tools/oshrun/options.cpp tools/oshrun/placement_options.cpp)

fuzz-pmi:
	clang++ -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=undefined \
		-I$(srcdir) $(LIBEVENT_CFLAGS) $(fuzz_pmi_sources) -o fuzz_pmi
	./fuzz_pmi -dict=$(srcdir)/tests/launcher/fuzz_pmi.dict -max_len=6000 -max_total_time=$(FUZZ_PMI_SECONDS)

fuzz: fuzz-pmi fuzz-batch

check-slurm: stage
	$(srcdir)/tests/launcher/with-slurm.sh "$(abs_builddir)/stage"

PHONY += fuzz fuzz-pmi check-slurm
CLEANFILES += fuzz_pmi
EXTRA_DIST += \
    tests/launcher/driver.c \
    tests/launcher/fence_answers.c \
    tests/launcher/fuzz_pmi.cpp \
    tests/launcher/fuzz_pmi.dict \
    tests/launcher/job.c \
    tests/launcher/mpi_sum.c \
    tests/launcher/mpi_wait.c \
    tests/launcher/site.c \
    tests/launcher/test_batch_jobs.py \
    tests/launcher/test_clients.py \
    tests/launcher/test_handover.py \
    tests/launcher/test_job_scripts.py \
    tests/launcher/test_oshrun.py \
    tests/launcher/test_oshrun_output.py \
    tests/launcher/test_placement.py \
    tests/launcher/with-slurm.sh
