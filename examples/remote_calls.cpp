// Counts the k-mers of each PE's random sequence. A k-mer goes to the PE that owns it, and into an ordinary container.
#include <shmemx.h>

#include <array>
#include <cstdio>
#include <random>
#include <string>
#include <unordered_map>

int main() {
    constexpr size_t k = 6;
    constexpr size_t kmers_per_pe = 100000;
    shmem_init();
    const size_t npes = shmem_n_pes();

    std::minstd_rand random(shmem_my_pe() + 1);
    std::string sequence(kmers_per_pe + k - 1, ' ');
    for (char& base : sequence) base = "ACGT"[random() / 256 % 4];

    // Handlers run one at a time, and only inside shmemx_call, shmemx_poll and shmemx_drain, so this needs no lock.
    std::unordered_map<std::string, size_t> counts;
    const shmemx_handler_t count = shmemx_register([&](const void* data, size_t bytes, int /*from*/) {
        counts[std::string(static_cast<const char*>(data), bytes)]++;
    });
    for (size_t i = 0; i < kmers_per_pe; i++) {
        const std::string kmer = sequence.substr(i, k);
        shmemx_call(count, kmer.data(), k, static_cast<int>(std::hash<std::string>()(kmer) % npes));
    }
    shmemx_drain();

    static std::array<size_t, 2> own, all;  // the k-mers, and the distinct ones
    for (const auto& entry : counts) own[0] += entry.second, own[1]++;
    shmem_size_sum_reduce(SHMEM_TEAM_WORLD, all.data(), own.data(), own.size());
    const bool is_right = all[0] == kmers_per_pe * npes;
    if (shmem_my_pe() == 0)
        printf("%zu k-mers counted, %zu distinct: %s\n", all[0], all[1], is_right ? "correct" : "WRONG");
    shmem_finalize();
    return is_right ? 0 : 1;
}
