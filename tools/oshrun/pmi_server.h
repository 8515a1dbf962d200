// The PMI-1 server of one job, apart from any socket.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/launch/pmi_line.h"

namespace quietus::oshrun {

class PmiServer {
public:
    class Listener {
    public:
        virtual ~Listener() = default;
        // False when the PE's socket is full: it sends requests without reading the replies.
        virtual bool reply(int pe, std::string_view line) = 0;
        virtual void aborted(int pe, int status) = 0;
        // Nothing more is taken from this PE.
        virtual void broke_protocol(int pe, const std::string& how) = 0;
    };

    PmiServer(int pes, std::string store_name, Listener& listener);

    // MPICH learns this from the store.
    void say_that_all_share_a_host();
    // Which of the job's programs the PE runs, for MPI_APPNUM.
    void set_program(int pe, size_t program) { client(pe).program = program; }
    void receive(int pe, std::string_view bytes);

    bool in_barrier(int pe) const { return client(pe).in_barrier; }
    // How many libraries in the PE have sent `init` since its last `finalize`.
    int open_sessions(int pe) const { return client(pe).sessions; }

private:
    struct Client {
        pmi::LineReader reader;
        size_t program = 0;
        int sessions = 0;
        bool in_barrier = false;
        bool dismissed = false;
    };

    Client& client(int pe) { return clients_[static_cast<size_t>(pe)]; }
    const Client& client(int pe) const { return clients_[static_cast<size_t>(pe)]; }

    void serve(int pe, const pmi::Line& request);
    std::string put(const pmi::Line& request);
    std::string get(const pmi::Line& request) const;
    void enter_barrier(int pe);
    void reply(int pe, const std::string& line);
    void dismiss(int pe, const std::string& how);

    std::vector<Client> clients_;
    std::string store_name_;
    Listener& listener_;
    std::unordered_map<std::string, std::string> store_;
    size_t arrivals_ = 0;
};

}  // namespace quietus::oshrun
