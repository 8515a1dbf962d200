bin_PROGRAMS += oshrun
dist_man_MANS += tools/oshrun/oshrun.1

# The parts that start no process. The unit tests link them too.
oshrun_logic = \
    tools/oshrun/hosts.cpp \
    tools/oshrun/line_merger.cpp \
    tools/oshrun/options.cpp \
    tools/oshrun/pe_groups.cpp \
    tools/oshrun/pmi_server.cpp \
    tools/oshrun/verdict.cpp

oshrun_SOURCES = \
    $(oshrun_logic) \
    tools/oshrun/binding.cpp \
    tools/oshrun/binding.h \
    tools/oshrun/forwarder.cpp \
    tools/oshrun/forwarder.h \
    tools/oshrun/handover.cpp \
    tools/oshrun/handover.h \
    tools/oshrun/hosts.h \
    tools/oshrun/job.cpp \
    tools/oshrun/job.h \
    tools/oshrun/job_channels.cpp \
    tools/oshrun/line_merger.h \
    tools/oshrun/main.cpp \
    tools/oshrun/options.h \
    tools/oshrun/pe_groups.h \
    tools/oshrun/pmi_server.h \
    tools/oshrun/process_tree.cpp \
    tools/oshrun/process_tree.h \
    tools/oshrun/program.cpp \
    tools/oshrun/program.h \
    tools/oshrun/spawner.cpp \
    tools/oshrun/spawner.h \
    tools/oshrun/system.h \
    tools/oshrun/verdict.h
oshrun_LDADD = libcommon.la $(HWLOC_LIBS) $(LIBEVENT_LIBS)
# Loading the shared C++ library would add about a millisecond to every job.
cxx_archive = $(if $(SANITIZER),,$(filter /%,$(shell $(CXX) -print-file-name=libstdc++.a)))
oshrun_LDFLAGS = $(if $(cxx_archive),-Xcompiler -static-libstdc++ -Xcompiler -static-libgcc)
