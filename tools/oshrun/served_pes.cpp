#include "tools/oshrun/served_pes.h"

namespace quietus::oshrun {
namespace {

// Each option gives the tags of the launcher that it comes from, which scripts may parse.
std::string tag_of(OutputTags tags, int pe, const char* stream) {
    if (tags == OutputTags::open_mpi) return "[1," + std::to_string(pe) + "]<" + stream + ">:";
    return tags == OutputTags::hydra ? '[' + std::to_string(pe) + "] " : "";
}

}  // namespace

ServedPes::ServedPes(Loop& loop, Signals& signals, Pes::Listener& listener, int pes)
    : ChildPes(loop, signals, listener, pes), server_(pes, "oshrun-" + std::to_string(getpid()), *this) {
    server_.say_that_all_share_a_host();
}

void ServedPes::start(const JobPlan& plan, const sigset_t& signal_mask, std::vector<OutputPipe>& out,
                      std::vector<OutputPipe>& err) {
    Spawner spawner(plan, signal_mask);
    for (int pe = 0; pe < plan.pes; pe++) {
        Spawned spawned = spawner.spawn(pe);
        server_.set_program(pe, plan.program_of(pe));
        adopt(pe, spawned.pid, std::move(spawned.pmi), std::move(spawned.control));
        out.push_back({pe, false, tag_of(plan.tags, pe, "stdout"), std::move(spawned.out)});
        err.push_back({pe, true, tag_of(plan.tags, pe, "stderr"), std::move(spawned.err)});
    }
}

}  // namespace quietus::oshrun
