libcommon_la_SOURCES += \
	common/backoff.cpp common/backoff.h \
	common/bits.h \
	common/clock.h \
	common/control_channel.cpp common/control_channel.h \
	common/cpu.h \
	common/current_call.h \
	common/descriptor.cpp common/descriptor.h \
	common/event_loop.cpp common/event_loop.h \
	common/failure.cpp common/failure.h \
	common/function_ref.h \
	common/gate.cpp common/gate.h \
	common/interfaces.cpp common/interfaces.h \
	common/message.cpp common/message.h \
	common/output.cpp common/output.h \
	common/packing.h \
	common/process_manager.h \
	common/resources.cpp common/resources.h \
	common/signal_block.h \
	common/spin_lock.h
