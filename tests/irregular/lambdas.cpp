// The C++ forms: captures, containers without a lock, and exceptions that are caught while others run.
#include <shmemx.h>

#include <map>
#include <memory>
#include <stdexcept>
#include <string>

#include "check.h"

int main() {
    shmem_init();
    check_pe_count();
    const int npes = shmem_n_pes();
    static long never;

    std::map<std::string, int> words;
    auto owned = std::make_shared<int>(1);
    const shmemx_handler_t add = shmemx_register([&words, owned](const void* data, size_t bytes, int /*from*/) {
        words[std::string(static_cast<const char*>(data), bytes)] += *owned;
    });
    owned.reset();

    shmemx_forall(100 * static_cast<size_t>(npes), [&](size_t i) {
        const std::string word = std::to_string(i / npes);
        try {
            throw std::runtime_error(word);
        } catch (const std::runtime_error&) {
            CHECK(shmem_long_test(&never, SHMEM_CMP_EQ, 1) == 0);
            try {
                throw;
            } catch (const std::runtime_error& error) {
                CHECK(error.what() == word);
            }
        }
        shmemx_call(add, word.data(), word.size(), static_cast<int>(i % npes));
    });
    shmemx_drain();
    CHECK(words.size() == 100);
    for (const auto& word : words) CHECK(word.second == npes);
    shmem_finalize();
    return 0;
}
