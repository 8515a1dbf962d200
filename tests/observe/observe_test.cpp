// The trace and the profile keep state for the life of a process, so each such case runs in a child of its own.
#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <thread>

#include "common/base/bits.h"
#include "common/base/packing.h"
#include "common/threads/biased_lock.h"
#include "shmem/observe/json.h"
#include "shmem/observe/ledger.h"
#include "shmem/observe/profile.h"
#include "shmem/observe/trace.h"

namespace quietus {
namespace {

using profile::json_string;

template <typename Body>
void in_new_process(Body body) {
    EXPECT_EXIT((body(), _exit(testing::Test::HasFailure() ? 1 : 0)), testing::ExitedWithCode(0), "");
}

template <typename Body>
void in_threads(size_t count, Body body) {
    std::vector<std::thread> threads(count);
    for (std::thread& thread : threads) thread = std::thread(body);
    for (std::thread& thread : threads) thread.join();
}

profile::PeProfile random_profile(std::mt19937_64& random) {
    const auto text = [&] { return std::string(random() % 9, static_cast<char>(random())); };
    const auto totals = [&] { return profile::Totals{random(), random(), random(), random()}; };
    profile::PeProfile data{random(), text(), {text(), text(), text()}, random(), random(), {}, {}, {}, {}};
    data.sites.resize(random() % 3, {text(), {{text(), random()}, {text(), random()}}, text(), totals(), random()});
    data.regions.resize(random() % 3, {text(), {random(), random(), totals()}});
    data.targets.resize(random() % 3, {random(), {random(), random()}});
    data.tracks.resize(random() % 3, {1, 2, std::vector<profile::Span>(random() % 3, {random(), random()})});
    return data;
}

profile::Totals totals_of(const profile::PeProfile& data, std::string_view routine) {
    profile::Totals sum;
    for (const profile::SiteProfile& site : data.sites) {
        if (site.routine == routine) sum += site.totals;
    }
    return sum;
}

TEST(Profile, SnapshotsSurviveTheTripAndCutOnesAreRefused) {
    std::mt19937_64 random(7);
    for (int round = 0; round < 100; ++round) {
        const std::string bytes = encode(random_profile(random));
        ASSERT_EQ(encode(profile::decode(bytes).value()), bytes);
        ASSERT_FALSE(profile::decode(bytes + "x"));
        for (size_t size = 0; size < bytes.size(); ++size) ASSERT_FALSE(profile::decode(bytes.substr(0, size)));
    }
}

TEST(Profile, TextKeepsItsCharactersAndLosesItsPowers) {
    EXPECT_EQ(json_string("é€😀"), "\"é€😀\"");
    EXPECT_EQ(json_string("</a>&\"\\\n"), R"("\u003c/a\u003e\u0026\u0022\u005c\u000a")");
    EXPECT_EQ(json_string("\xc0\xbc"), R"("\ufffd\ufffd")");                      // an overlong <
    EXPECT_EQ(json_string("\xe0\x80\xbc"), R"("\ufffd\ufffd\ufffd")");            // another
    EXPECT_EQ(json_string("\xed\xa0\x80"), R"("\ufffd\ufffd\ufffd")");            // a surrogate
    EXPECT_EQ(json_string("\xf4\x90\x80\x80"), R"("\ufffd\ufffd\ufffd\ufffd")");  // beyond Unicode
    EXPECT_EQ(json_string("\xe2\"z\xe2\x82"), R"("\ufffd\u0022z\ufffd\ufffd")");  // cut short
}

TEST(Profile, ThreadsThatComeAndGoLoseNoCount) {
    in_new_process([] {
        BiasedLock::prepare_process();
        const std::string same_name = "put";
        profile::start(1, 3, true);
        for (int wave = 0; wave < 3; ++wave) {
            in_threads(4, [&] {
                for (int i = 0; i < 5000; ++i) {
                    ASSERT_TRUE(profile::begin_call({i % 2 == 0 ? "put" : same_name.c_str(), 2, 8}));
                    profile::end_call();
                    if (i % 1000 == 0) {
                        ASSERT_EQ(profile::snapshot().pe, 1);
                    }
                }
            });
        }
        const profile::Totals puts = totals_of(profile::snapshot(), "put");
        EXPECT_EQ(puts.calls, 60000);
        EXPECT_EQ(puts.bytes, 480000);
        profile::start(0, 2, true);
        EXPECT_EQ(totals_of(profile::snapshot(), "put").calls, 0);
    });
}

// Each way through descend is another chain. The asm keeps the calls apart, and from becoming jumps.
[[gnu::noinline]] bool is_numbered_rightly(ChainNumbers& numbers, std::vector<CallChain>& chains, int& questions) {
    const uintptr_t caller = address_of(__builtin_return_address(0));
    const uint32_t number = numbers.find(caller, 0, [&](const CallChain& chain) {
        questions++;
        chains.push_back(chain);
        return chains.size() - 1;
    });
    return chains.at(number) == chain_from(caller);
}

template <int levels>
[[gnu::noinline]] bool descend(unsigned way, FunctionRef<bool()> at_bottom) {
    bool result = false;
    if constexpr (levels == 0) {
        result = at_bottom();
        asm volatile("");
    } else if (way % 2 == 0) {
        result = descend<levels - 1>(way / 2, at_bottom);
        asm volatile("# even");
    } else {
        asm volatile("# odd");
        result = descend<levels - 1>(way / 2, at_bottom);
        asm volatile("# odd");
    }
    return result;
}

TEST(ChainNumbers, AgreeWithTheUnwinderWhichTheyAskOnceForEachChain) {
    const auto numbers = std::make_unique<ChainNumbers>();
    std::vector<CallChain> chains;
    int questions = 0;
    std::mt19937 random(3);
    for (int round = 0; round < 2000; round++) {
        ASSERT_TRUE(descend<5>(random(), [&] { return is_numbered_rightly(*numbers, chains, questions); }));
    }
    EXPECT_EQ(questions, 32);
}

TEST(Ledger, ACallInsideAnotherTakesNoTimeOfItsOwn) {
    profile::Ledger ledger(2, 0);
    EXPECT_TRUE(ledger.begin_call({"loop"}, 100));
    EXPECT_FALSE(ledger.begin_call({"get", 1, 8}, 110));
    ledger.end_call(150, 20);
    EXPECT_TRUE(ledger.begin_call({"barrier"}, 200));
    ledger.close({500, 500});
    profile::PeProfile data;
    ledger.add_to(data, 0);
    EXPECT_EQ(bytes_of(totals_of(data, "loop")), bytes_of(profile::Totals{1, 0, 50, 20}));
    EXPECT_EQ(bytes_of(totals_of(data, "get")), bytes_of(profile::Totals{1, 8, 0, 0}));
    EXPECT_EQ(bytes_of(totals_of(data, "barrier")), bytes_of(profile::Totals{1, 0, 300, 300}));
}

TEST(Ledger, RegionsMayRecurOverlapAndAbound) {
    profile::Ledger ledger(1, 64);
    ledger.begin_region("a", {0, 0});
    ledger.begin_region("a", {10, 10});
    ledger.begin_region("b", {20, 20});
    EXPECT_TRUE(ledger.end_region("a", {30, 30}));
    EXPECT_TRUE(ledger.end_region("a", {40, 40}));
    EXPECT_TRUE(ledger.end_region("b", {50, 50}));
    EXPECT_FALSE(ledger.end_region("b", {60, 60}));
    for (uint64_t i = 0; i < 5000; i++) ledger.begin_region(std::to_string(i), {100, 100});
    for (uint64_t i = 0; i < 5000; i++) ASSERT_TRUE(ledger.end_region(std::to_string(i), {200, 200}));
    profile::PeProfile data;
    ledger.add_to(data, 0);
    ASSERT_EQ(data.regions.size(), profile::Ledger::most_regions + 1);
    EXPECT_EQ(data.regions[0].totals.passes, 2);
    EXPECT_EQ(data.regions[0].totals.elapsed_ns, 40);
    EXPECT_EQ(data.regions[1].totals.elapsed_ns, 30);
    EXPECT_EQ(data.regions.back().totals.passes, 5002 - profile::Ledger::most_regions);
}

TEST(Track, MergingKeepsEveryCallAndLeavesLongOnesAlone) {
    std::mt19937_64 random(11);
    for (int round = 0; round < 50; round++) {
        const size_t capacity = 64 + random() % 200;
        const uint64_t longest = 1 + random() % 100'000;
        const uint64_t labels = 1 + random() % 3;
        constexpr uint64_t calls = 5000;
        const uint64_t long_call = calls * longest;
        profile::Track track;
        uint64_t time = 0;
        uint64_t busy = 0;
        for (uint64_t call = 0; call < calls; call++) {
            const uint64_t length = call == calls / 2 ? long_call : random() % longest;
            time += random() % longest + length;
            busy += length;
            track.add({time - length, time, 1, 8, length, static_cast<uint32_t>(random() % labels)}, capacity);
            ASSERT_LT(track.spans().size(), capacity);
        }
        profile::Span sum{.count = 0};
        for (const profile::Span& span : track.spans()) {
            ASSERT_LE(sum.end, span.start);
            ASSERT_TRUE(span.busy_ns < long_call || span.count == 1);
            sum = {0, span.end, sum.count + span.count, sum.bytes + span.bytes, sum.busy_ns + span.busy_ns};
        }
        ASSERT_EQ(bytes_of(sum), bytes_of(profile::Span{0, time, calls, 8 * calls, busy}));
    }
}

TEST(Trace, ThreadsWriteWholeLinesAndKeepErrno) {
    const std::string prefix = testing::TempDir() + "quietus-trace-" + std::to_string(getpid());
    in_new_process([&] {
        for (int init = 0; init < 2; ++init) {
            ASSERT_EQ(trace::open(prefix, 3, init == 0 ? trace::Mode::begin : trace::Mode::append), "");
            in_threads(4, [] {
                errno = EDOM;
                for (int i = 0; i < 500; ++i) trace::write({"put", 0, 8, reinterpret_cast<void*>(0xabc)});
                EXPECT_EQ(errno, EDOM);
            });
            trace::close();
            trace::write({"after close"});
        }
    });
    std::ifstream file(prefix + ".3");
    unlink((prefix + ".3").c_str());
    std::string line;
    getline(file, line);
    EXPECT_EQ(line, "# quietus-trace version=1 pe=3");
    int count = 0;
    for (; getline(file, line); ++count) {
        ASSERT_EQ(line.find(" pe=3 thread="), 20) << line;
        ASSERT_TRUE(line.ends_with(" put target=0 bytes=8 address=0xabc")) << line;
    }
    EXPECT_EQ(count, 4000);
}

}  // namespace
}  // namespace quietus
