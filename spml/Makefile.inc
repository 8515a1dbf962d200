libcore_la_SOURCES += \
	spml/address.h \
	spml/arena.cpp spml/arena.h \
	spml/atomic.h \
	spml/batch_format.h \
	spml/batch_reader.cpp spml/batch_reader.h \
	spml/batch_receiver.cpp spml/batch_receiver.h \
	spml/batch_sender.cpp spml/batch_sender.h \
	spml/batched_operations.cpp spml/batched_operations.h \
	spml/context.cpp spml/context.h \
	spml/copy.cpp spml/copy.h \
	spml/direct.h \
	spml/directory.cpp spml/directory.h \
	spml/fabric.cpp spml/fabric.h \
	spml/globals.cpp spml/globals.h \
	spml/launcher.cpp spml/launcher.h \
	spml/lifelines.cpp spml/lifelines.h \
	spml/machine.cpp spml/machine.h \
	spml/mailbox.h \
	spml/memory.cpp spml/memory.h \
	spml/native_operations.cpp spml/native_operations.h \
	spml/network.cpp spml/network.h \
	spml/progress.cpp spml/progress.h \
	spml/rendezvous.cpp spml/rendezvous.h \
	spml/transport.cpp spml/transport.h \
	spml/ucx_context.cpp spml/ucx_context.h \
	spml/ucx_worker.cpp spml/ucx_worker.h \
	spml/wait.cpp spml/wait.h \
	spml/worker.cpp spml/worker.h \
	spml/worker_pool.cpp spml/worker_pool.h
