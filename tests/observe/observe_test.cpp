// The trace and the profile keep state for the life of a process, so each such case runs in a child of its own.
#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <thread>

#include "shmem/observe/profile.h"
#include "shmem/observe/profile_data.h"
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
    profile::PeProfile data{random(), std::string(random() % 9, 'h'), random(), {}, {}};
    for (uint64_t i = random() % 4; i > 0; --i) {
        data.routines[std::to_string(random())] = {random(), random(), random(), random()};
    }
    for (uint64_t i = random() % 4; i > 0; --i) data.targets[random()] = {random(), random()};
    return data;
}

TEST(Profile, SnapshotsSurviveTheTripAndCutOnesAreRefused) {
    std::mt19937_64 random(7);
    for (int round = 0; round < 200; ++round) {
        const profile::PeProfile data = random_profile(random);
        const std::string bytes = encode(data);
        ASSERT_EQ(profile::to_json({}, {profile::decode(bytes).value()}), profile::to_json({}, {data}));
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
        profile::start(1, 3);
        const std::string same_name = "put";
        for (int wave = 0; wave < 3; ++wave) {
            in_threads(4, [&] {
                for (int i = 0; i < 5000; ++i) {
                    profile::record({i % 2 == 0 ? "put" : same_name.c_str(), 2, 8}, 10, 3);
                    if (i % 1000 == 0) {
                        ASSERT_TRUE(profile::decode(profile::snapshot()));
                    }
                }
                profile::record({"barrier"}, 5, 5);
            });
            profile::start(1, 3);
        }
        profile::PeProfile data = profile::decode(profile::snapshot()).value();
        EXPECT_EQ(data.pe, 1);
        EXPECT_EQ(data.routines["barrier"].calls, 12);
        EXPECT_EQ(data.routines["put"].calls, 60000);
        EXPECT_EQ(data.routines["put"].bytes, 480000);
        EXPECT_EQ(data.routines["put"].ns, 600000);
        EXPECT_EQ(data.routines["put"].waited_ns, 180000);
        EXPECT_EQ(data.targets.size(), 1);
        EXPECT_EQ(data.targets[2].bytes, 480000);
    });
}

TEST(Profile, AMissingSnapshotIsNamed) {
    const std::string error = profile::write_report("/dev/null/run.html", {encode(profile::PeProfile()), ""});
    EXPECT_NE(error.find("PE 1"), std::string::npos) << error;
}

TEST(Trace, ThreadsWriteWholeLinesAndKeepErrno) {
    const std::string prefix = testing::TempDir() + "quietus-trace-" + std::to_string(getpid());
    in_new_process([&] {
        for (int init = 0; init < 2; ++init) {
            ASSERT_EQ(trace::open(prefix, 3), "");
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
