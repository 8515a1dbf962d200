shmempartsdir = $(shmemincludedir)/quietus
shmemmppdir = $(shmemincludedir)/mpp

shmeminclude_HEADERS = shmem/include/pshmem.h shmem/include/shmem.h shmem/include/shmemx.h shmem/include/shmemx_mpi.h
shmeminclude_HEADERS += shmem/include/shmemx.hpp
shmemmpp_HEADERS = shmem/include/mpp/pshmem.h shmem/include/mpp/shmem.h shmem/include/mpp/shmemx.h
shmemparts_HEADERS = \
	shmem/include/quietus/any_type.h \
	shmem/include/quietus/compiler.h \
	shmem/include/quietus/constants.h \
	shmem/include/quietus/cxx_array.h \
	shmem/include/quietus/cxx_collectives.h \
	shmem/include/quietus/cxx_handler.h \
	shmem/include/quietus/cxx_session.h \
	shmem/include/quietus/extension_families.h \
	shmem/include/quietus/extension_generics.h \
	shmem/include/quietus/extension_overloads.h \
	shmem/include/quietus/extensions.h \
	shmem/include/quietus/families.h \
	shmem/include/quietus/generics.h \
	shmem/include/quietus/inline.h \
	shmem/include/quietus/irregular.h \
	shmem/include/quietus/irregular_inline.h \
	shmem/include/quietus/irregular_lambdas.h \
	shmem/include/quietus/outbox.h \
	shmem/include/quietus/overloads.h \
	shmem/include/quietus/routines.h \
	shmem/include/quietus/sandia.h \
	shmem/include/quietus/shmem4py.h \
	shmem/include/quietus/types.h
