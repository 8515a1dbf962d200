# The entry points are C++ and need no Fortran library; without a compiler nothing could call them.
if HAVE_FORTRAN
libcore_la_SOURCES += \
	shmem/fortran/collectives.cpp \
	shmem/fortran/communication.cpp \
	shmem/fortran/entry.h \
	shmem/fortran/heap.cpp \
	shmem/fortran/setup.cpp

shmeminclude_HEADERS += shmem/fortran/shmem.fh shmem/fortran/shmemx.fh
shmemmpp_HEADERS += shmem/fortran/shmem.fh shmem/fortran/shmemx.fh
endif
