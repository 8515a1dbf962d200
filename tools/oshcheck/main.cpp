// oshcheck: an OpenSHMEM program that says whether a cluster runs Quietus rightly, and how fast.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "config.h"
#include "tools/oshcheck/hosts.h"
#include "tools/oshcheck/round.h"
#include "tools/oshcheck/speed.h"

namespace quietus::oshcheck {
namespace {

constexpr const char* usage = R"(Usage: oshrun -n N oshcheck [--seconds S]
Checks the memory model under load, measures the network, and describes each host.

  --seconds S   spend about S seconds, from 0.1 to 86400 (default: 20)
  -h, --help    print this text

The status is 1 if a check fails. More in oshcheck(1).
)";
constexpr int status_usage = 2;
constexpr double share_of_speed = 0.25;
// Enough for every size, however slow the machine is.
constexpr uint64_t fewest_rounds = 22;
// A check that hangs is a fault too. With the default time, it then ends after a minute.
constexpr int spare_seconds = 40;

struct Check {
    const char* name;
    long (*run)(const Round&);
};
constexpr std::array checks{
    Check{"a put before a fence", put_before_fence},
    Check{"a put with a signal", put_with_signal},
    Check{"a quiet seen by a third PE", quiet_seen_by_third},
    Check{"atomics from all sides", atomics_from_all_sides},
    Check{"updates under a lock", updates_under_lock},
    Check{"puts and gets of every size", every_size},
    Check{"every collective", every_collective},
};

// Symmetric: the PEs take the largest of each.
struct Outcome {
    long is_time_up = 0;
    long last_pe_with_fault = -1;
} outcome;

struct Finding {
    uint64_t rounds;
    long pe_with_fault;
};

Finding run_check(const Check& check, Round& round, double seconds) {
    const double deadline = seconds_now() + seconds;
    outcome = {};
    for (round.turn = 0; outcome.last_pe_with_fault < 0 && (outcome.is_time_up == 0 || round.turn < fewest_rounds);
         round.turn++) {
        round.number++;
        const long wrong = check.run(round);
        shmem_barrier_all();
        outcome = {seconds_now() > deadline ? 1 : 0, wrong != 0 ? round.me : -1};
        shmem_long_max_reduce(SHMEM_TEAM_WORLD, &outcome.is_time_up, &outcome.is_time_up,
                              sizeof outcome / sizeof(long));
    }
    return {round.turn, outcome.last_pe_with_fault};
}

int check_cluster(double seconds) {
    const auto allocate = [] {
        return static_cast<uint64_t*>(shmem_calloc(buffer_words + 2 * size_t(shmem_n_pes()), sizeof(uint64_t)));
    };
    Round round{0, 0, allocate(), allocate()};
    const bool prints = round.me == 0;
    if (round.source == nullptr || round.dest == nullptr) {
        if (prints)
            fputs("oshcheck: the symmetric heap is too small; set SHMEM_SYMMETRIC_SIZE to 16M or more\n", stderr);
        return status_usage;
    }
    if (prints)
        printf("oshcheck of Quietus %s, on %d PE%s\n\nMemory model\n", PACKAGE_VERSION, round.pes,
               round.pes == 1 ? "" : "s");
    int faults = 0;
    for (const Check& check : checks) {
        const auto [rounds, pe] = run_check(check, round, seconds * (1 - share_of_speed) / checks.size());
        faults += pe >= 0 ? 1 : 0;
        if (prints && pe < 0) printf("  %-34s holds, in %lu rounds\n", check.name, rounds);
        if (prints && pe >= 0) printf("  %-34s FAILS: PE %ld saw wrong values in round %lu\n", check.name, pe, rounds);
        fflush(stdout);
    }
    const std::vector<Host> hosts = survey_hosts();
    if (prints) print_hosts(hosts);
    report_speed(hosts, round, seconds * share_of_speed);
    if (prints && (round.pes < 3 || hosts.size() < 2))
        puts("\nIt takes three PEs on two hosts or more to check a network.");
    if (prints) puts(faults == 0 ? "\nNo fault was found." : "\nFAULT: programs can get wrong results here.");
    return faults == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

// 0 if the arguments are wrong.
double seconds_in(int argc, char** argv) {
    constexpr std::string_view joined = "--seconds=";
    if (argc == 1) return 20;
    const char* text = argc == 3 && argv[1] == std::string_view("--seconds") ? argv[2] : "";
    if (argc == 2 && std::string_view(argv[1]).starts_with(joined)) text = argv[1] + joined.size();
    char* end = nullptr;
    const double seconds = strtod(text, &end);
    return *end == '\0' && seconds >= 0.1 && seconds <= 86400 ? seconds : 0;
}

}  // namespace
}  // namespace quietus::oshcheck

int main(int argc, char** argv) {
    using namespace quietus::oshcheck;
    const bool wants_help = argc == 2 && (argv[1] == std::string_view("--help") || argv[1] == std::string_view("-h"));
    const double seconds = seconds_in(argc, argv);
    setenv("SHMEM_TIMEOUT", std::to_string(static_cast<int>(seconds) + spare_seconds).c_str(), 0);
    shmem_init();
    int status = wants_help ? EXIT_SUCCESS : status_usage;
    if (seconds > 0) {
        status = check_cluster(seconds);
    } else if (shmem_my_pe() == 0 && wants_help) {
        fputs(usage, stdout);
    } else if (shmem_my_pe() == 0) {
        fputs("oshcheck: the only option is --seconds S, from 0.1 to 86400; see oshcheck --help\n", stderr);
    }
    fflush(stdout);
    shmem_finalize();
    return status;
}
