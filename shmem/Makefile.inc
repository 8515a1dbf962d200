libcore_la_SOURCES += \
	shmem/allocator.cpp shmem/allocator.h \
	shmem/api/atomic_call.h \
	shmem/api/atomics.cpp \
	shmem/api/collective_call.h \
	shmem/api/collectives.cpp \
	shmem/api/memory.cpp \
	shmem/api/ordering.cpp \
	shmem/api/reductions.cpp \
	shmem/api/rma.cpp \
	shmem/api/routine.h \
	shmem/api/setup.cpp \
	shmem/api/signals.cpp \
	shmem/api/synchronization.cpp \
	shmem/api/teams.cpp \
	shmem/arguments.cpp shmem/arguments.h \
	shmem/binding.h \
	shmem/call.cpp shmem/call.h \
	shmem/collectives/active_sets.cpp shmem/collectives/active_sets.h \
	shmem/collectives/algorithms.h \
	shmem/collectives/alltoall.cpp \
	shmem/collectives/between_hosts.cpp shmem/collectives/between_hosts.h \
	shmem/collectives/broadcast.cpp \
	shmem/collectives/exposed.cpp shmem/collectives/exposed.h \
	shmem/collectives/fold.cpp shmem/collectives/fold.h \
	shmem/collectives/gather.cpp \
	shmem/collectives/group.cpp shmem/collectives/group.h \
	shmem/collectives/host_layout.cpp shmem/collectives/host_layout.h \
	shmem/collectives/reduce.cpp \
	shmem/collectives/signature.cpp shmem/collectives/signature.h \
	shmem/exit_handlers.cpp shmem/exit_handlers.h \
	shmem/handles.h \
	shmem/heap.cpp shmem/heap.h \
	shmem/held_locks.h \
	shmem/lifecycle/early_end.cpp shmem/lifecycle/early_end.h \
	shmem/lifecycle/final_reports.cpp shmem/lifecycle/final_reports.h \
	shmem/lifecycle/last_thread.cpp shmem/lifecycle/last_thread.h \
	shmem/lifecycle/startup.cpp shmem/lifecycle/startup.h \
	shmem/lifecycle/teardown.cpp shmem/lifecycle/teardown.h \
	shmem/locks.cpp shmem/locks.h \
	shmem/members.h \
	shmem/reductions.h \
	shmem/runtime.cpp shmem/runtime.h \
	shmem/team.cpp shmem/team.h \
	shmem/watch/control.cpp shmem/watch/control.h \
	shmem/watch/deadlock_report.cpp shmem/watch/deadlock_report.h \
	shmem/watch/deadlock_survey.cpp shmem/watch/deadlock_survey.h \
	shmem/watch/departures.cpp shmem/watch/departures.h \
	shmem/watch/thread_census.cpp shmem/watch/thread_census.h \
	shmem/watch/variable_names.cpp shmem/watch/variable_names.h \
	shmem/watch/watchdog.cpp shmem/watch/watchdog.h
