unit_tests_SOURCES += \
	tests/unit/allocator_test.cpp \
	tests/unit/arithmetic_test.cpp \
	tests/unit/biased_lock_test.cpp \
	tests/unit/ending_test.cpp \
	tests/unit/member_tree_test.cpp \
	tests/unit/object_clocks_test.cpp \
	tests/unit/deadline_test.cpp \
	tests/unit/task_test.cpp \
	tests/unit/batch_test.cpp tests/unit/batch_fixture.h

check_PROGRAMS += worker_kinds
worker_kinds_SOURCES = tests/unit/worker_kinds.cpp
worker_kinds_LDADD = libcore.la libcommon.la

fuzz_batch_sources = $(addprefix $(srcdir)/, tests/unit/fuzz_batch.cpp spml/batch/reader.cpp spml/memory/copy.cpp)

fuzz-batch:
	clang++ -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=undefined \
		-I$(srcdir) $(fuzz_batch_sources) -o fuzz_batch
	./fuzz_batch -use_value_profile=1 -max_len=512 -max_total_time=$(or $(FUZZ_SECONDS),60)

PHONY += fuzz-batch
CLEANFILES += fuzz_batch
EXTRA_DIST += tests/unit/fuzz_batch.cpp tests/unit/test_worker_kinds.py
