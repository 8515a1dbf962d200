# The tests build exit_handlers.cpp a second time, for atexit.
libcore_la_SOURCES += \
	shmem/unit.cpp shmem/collectives/unit.cpp shmem/lifecycle/exit_handlers.cpp \
	shmem/api/atomics.cpp \
	shmem/api/collectives.cpp \
	shmem/api/irregular.cpp \
	shmem/api/memory.cpp \
	shmem/api/ordering.cpp \
	shmem/api/profiling.cpp \
	shmem/api/reductions.cpp \
	shmem/api/requests.cpp \
	shmem/api/rma.cpp \
	shmem/api/setup.cpp \
	shmem/api/signals.cpp \
	shmem/api/synchronization.cpp \
	shmem/api/teams.cpp
