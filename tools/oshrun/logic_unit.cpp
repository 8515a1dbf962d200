// The parts that start no process, as one translation unit. The unit tests link them too.
#include "tools/oshrun/hosts.cpp"
#include "tools/oshrun/line_merger.cpp"
#include "tools/oshrun/options.cpp"
#include "tools/oshrun/pe_groups.cpp"
#include "tools/oshrun/pmi_server.cpp"
#include "tools/oshrun/verdict.cpp"
