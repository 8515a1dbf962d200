// Turns UCX's errors into our sentences. UCX reports many of them only to its log, and aborts or retries for ever.
#pragma once

namespace quietus::spml {

void filter_ucx_log();
// Some firmware has only relaxed ordering. UCX then logs an error, and goes on without that card.
bool a_card_has_refused_strict_order();

// While one lives, UCX logs no errors on this thread: its caller expects them, and looks at the status.
class ExpectedErrors {
public:
    // With `all_but_limits`, a process limit that is reached still ends the job with its sentence.
    enum class Kind { none, all_but_limits, all };

    explicit ExpectedErrors(Kind kind);
    ~ExpectedErrors();
    ExpectedErrors(const ExpectedErrors&) = delete;
    ExpectedErrors& operator=(const ExpectedErrors&) = delete;

private:
    Kind outer_;
};

// While a thread drives one of our workers, an error on a link is noted here in place of UCX's abort. Another library
// in the process that uses UCX keeps the abort.
struct LinkErrors {
    bool are_caught = false;
    bool occurred = false;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local LinkErrors link_errors;

inline constexpr const char* device_error = "the RDMA device reports an error";

// Ends the job, unless it is ending anyway. `pe` is negative if UCX did not say which connection it was.
void report_lost_connection(int pe, const char* cause);

}  // namespace quietus::spml
