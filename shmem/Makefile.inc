# The tests build exit_handlers.cpp a second time, for atexit.
libcore_la_SOURCES += \
	shmem/unit.cpp shmem/collectives/unit.cpp shmem/lifecycle/exit_handlers.cpp \
	shmem/api/atomics.cpp shmem/api/rma.cpp shmem/api/synchronization.cpp shmem/api/unit.cpp
