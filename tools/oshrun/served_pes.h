// The PEs of a job on this host. oshrun starts them, and is their PMI-1 server.
#pragma once

#include <vector>

#include "tools/oshrun/child_pes.h"
#include "tools/oshrun/forwarder.h"
#include "tools/oshrun/pmi_server.h"
#include "tools/oshrun/spawner.h"

namespace quietus::oshrun {

class ServedPes final : public ChildPes, private PmiServer::Listener {
public:
    ServedPes(Loop& loop, Signals& signals, Pes::Listener& listener, int pes);

    // Adds the PEs' pipes to `out` and `err`. Throws Error.
    void start(const JobPlan& plan, const sigset_t& signal_mask, std::vector<OutputPipe>& out,
               std::vector<OutputPipe>& err);

    int open_sessions(int pe) const override { return server_.open_sessions(pe); }
    std::optional<bool> in_barrier(int pe) const override { return server_.in_barrier(pe); }

private:
    void take_pmi(int pe, std::string_view bytes) override { server_.receive(pe, bytes); }
    bool reply(int pe, std::string_view line) override { return send_pmi(pe, line); }
    void aborted(int pe, int status) override { listener_.heard(pe, "abort " + std::to_string(status)); }
    void broke_protocol(int pe, const std::string& how) override { listener_.heard(pe, "broke_pmi " + how); }

    PmiServer server_;
};

}  // namespace quietus::oshrun
