// Fortran gives a collective a private copy of an array section with gaps, which SHMEM_CHECK must not object to.
#pragma once

namespace quietus {

class Staging {
public:
    Staging() { copies_++; }
    ~Staging() { copies_--; }
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;

    static bool is_under_way() { return copies_ != 0; }

private:
    [[gnu::tls_model("initial-exec")]] static inline constinit thread_local int copies_ = 0;
};

}  // namespace quietus
