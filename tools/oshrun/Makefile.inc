bin_PROGRAMS += oshrun
dist_man_MANS += tools/oshrun/oshrun.1

oshrun_SOURCES = tools/oshrun/unit.cpp tools/oshrun/logic_unit.cpp
$(oshrun_OBJECTS): CXXFLAGS += $(TOOL_FLAGS)
oshrun_LDADD = libcommon.la $(HWLOC_LIBS) $(LIBEVENT_LIBS)
# Loading the shared C++ library would add about a millisecond to every job.
cxx_archive = $(if $(SANITIZER),,$(filter /%,$(shell $(CXX) -print-file-name=libstdc++.a)))
oshrun_LDFLAGS = $(if $(cxx_archive),-Xcompiler -static-libstdc++ -Xcompiler -static-libgcc)
