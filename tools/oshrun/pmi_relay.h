// Stands between a PE and another launcher's PMI-1 server, apart from any socket. Such a server expects one program for
// each rank: it answers one `init`, hangs up at `finalize`, and takes each key once. Through the relay, all the
// programs that a PE runs in turn look like one.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace quietus::oshrun {

class PmiRelay {
public:
    struct Actions {
        std::string to_launcher;
        std::string to_pe;
        std::optional<int> abort;  // the status; it is for oshrun to end the job
    };

    // Takes bytes from the PE. The launcher's replies go to the PE as they are.
    Actions take(std::string_view bytes);

    // How many libraries in the PE have sent `init` since its last `finalize`.
    int open_sessions() const { return sessions_; }
    // Whether the launcher expects a `finalize` before the agent exits.
    bool has_greeted() const { return has_greeted_; }

private:
    void take_line(std::string line, Actions& actions);

    std::string unfinished_;
    int sessions_ = 0;
    int finished_programs_ = 0;
    bool has_greeted_ = false;
    bool is_transparent_ = false;  // the PE speaks something else, such as PMI-2
};

}  // namespace quietus::oshrun
