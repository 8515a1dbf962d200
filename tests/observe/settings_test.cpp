#include "common/settings/settings.h"

#include <gtest/gtest.h>

#include <random>

#include "common/settings/settings_values.h"

namespace quietus {
namespace {

SettingsResult read(const std::vector<std::string>& entries) {
    std::vector<const char*> environment(entries.size() + 1);
    for (size_t i = 0; i < entries.size(); ++i) environment[i] = entries[i].c_str();
    return read_settings(environment.data());
}

std::mt19937_64 seeded() { return std::mt19937_64(20240607); }

std::string in_random_case(std::string word, std::mt19937_64& random) {
    for (char& c : word) c = random() % 2 == 0 ? static_cast<char>(toupper(c)) : c;
    return word;
}

TEST(Settings, SizesFollowTheSpecification) {
    EXPECT_EQ(parse_size("20m"), 20971520);
    EXPECT_EQ(parse_size("3.1M"), 3250586);
    EXPECT_EQ(parse_size("20kk"), 20480);
    EXPECT_EQ(parse_size(".5m"), 524288);
    EXPECT_EQ(parse_size("2.GiB"), size_t{2} << 30);
    EXPECT_EQ(parse_size(" 1t\n"), size_t{1} << 40);
    EXPECT_EQ(parse_size("0"), 0);
    EXPECT_EQ(parse_size("010"), 10);
    EXPECT_EQ(parse_size("1e9"), 1000000000);
    EXPECT_EQ(parse_size("25E-1k"), 2560);
}

TEST(Settings, SizesAreExactWhereADoubleIsNot) {
    EXPECT_EQ(parse_size("9007199254740993"), 9007199254740993);
    EXPECT_EQ(parse_size("1.00000000000000000000000000001k"), 1025);
    EXPECT_EQ(parse_size("9223372036854775807"), PTRDIFF_MAX);
    EXPECT_EQ(parse_size("1e-99999999999999999999"), 1);
    EXPECT_EQ(parse_size("0e99999999999999999999"), 0);
}

TEST(Settings, MalformedAndOverflowingSizesAreRefused) {
    for (const char* text : {"",
                             " ",
                             ".",
                             "k",
                             "-1",
                             "-0",
                             "1x",
                             "1,5G",
                             "1 2G",
                             "1.2.3",
                             "0x10",
                             "1e",
                             "inf",
                             "nan",
                             "9223372036854775807.1",
                             "9223372036854775808",
                             "18446744073709551617",
                             "8388608T",
                             "16777216T",
                             "1e19",
                             "1e99999999999999999999"}) {
        EXPECT_EQ(parse_size(text), std::nullopt) << text;
    }
}

TEST(Settings, RandomSizesMatchWideArithmetic) {
    auto random = seeded();
    for (int round = 0; round < 20000; ++round) {
        const uint64_t numerator = random() >> random() % 64;
        const size_t places = random() % 20;
        const size_t suffix = random() % 5;
        __uint128_t denominator = 1;
        for (size_t i = 0; i < places; ++i) denominator *= 10;
        const __uint128_t bytes = ((__uint128_t{numerator} << 10 * suffix) + denominator - 1) / denominator;

        std::string text = std::string(places, '0') + std::to_string(numerator);
        text.insert(text.size() - places, ".");
        if (suffix > 0) text += in_random_case(std::string(1, " kmgt"[suffix]), random);
        ASSERT_EQ(parse_size(text), bytes <= PTRDIFF_MAX ? std::optional<size_t>(bytes) : std::nullopt) << text;
    }
}

TEST(Settings, ShownNumbersReadBackTheSame) {
    auto random = seeded();
    for (int round = 0; round < 5000; ++round) {
        const size_t bytes = (random() << random() % 64) & PTRDIFF_MAX;
        ASSERT_EQ(parse_size(format_size(bytes)), bytes);
        const double seconds = static_cast<double>(random() % 1000000) / 1000;
        ASSERT_EQ(parse_seconds(format_seconds(seconds)), seconds);
    }
}

TEST(Settings, SwitchesTakeEverySpellingInAnyCase) {
    auto random = seeded();
    const std::array<const char*, 8> words{"off", "on", "no", "yes", "false", "true", "0", "1"};
    for (size_t round = 0; round < 400; ++round) {
        const std::string word = in_random_case(words[round % words.size()], random);
        const bool on = round % 2 == 1;
        const auto [settings, error, warnings] =
            read({"SHMEM_CHECK=" + word, "SHMEM_DEADLOCK=" + word, "SHMEM_DIRECT=" + word, "SHMEM_BATCH=" + word,
                  "SHMEM_TRACE=" + word, "SHMEM_PROFILE=" + word, "SHMEM_RELAY=" + word});
        ASSERT_EQ(error, "");
        ASSERT_EQ(settings.check, on);
        ASSERT_EQ(settings.deadlock, on);
        ASSERT_EQ(settings.direct, on ? DirectMode::on : DirectMode::off);
        ASSERT_EQ(settings.batch, on ? BatchMode::on : BatchMode::off);
        ASSERT_EQ(settings.relay, settings.batch);
        ASSERT_EQ(settings.trace, on ? "on" : "");
        ASSERT_EQ(settings.profile, on ? "quietus-profile.html" : "");
    }
}

TEST(Settings, EachValueReachesItsMember) {
    const auto [settings, error, warnings] =
        read({"SHMEM_DIRECT=Heap", "SHMEM_ATOMICS=UCX", "SHMEM_MAX_WORKERS=62", "SHMEM_PEER_TIMEOUT=2.5",
              "SHMEM_FENCE_TIMEOUT=.25", "SHMEM_TIMEOUT=90", "SHMEM_TRACE=a=b", "SHMEM_PROFILE=My Run.html"});
    EXPECT_EQ(error, "");
    EXPECT_TRUE(warnings.empty());
    EXPECT_EQ(settings.direct, DirectMode::heap);
    EXPECT_EQ(settings.atomics, AtomicsMode::ucx);
    EXPECT_EQ(settings.max_workers, 62);
    EXPECT_EQ(settings.peer_timeout, 2.5);
    EXPECT_EQ(settings.fence_timeout, 0.25);
    EXPECT_EQ(settings.timeout, 90);
    EXPECT_EQ(settings.trace, "a=b");
    EXPECT_EQ(settings.profile, "My Run.html");
}

TEST(Settings, TimesTakeUnits) {
    EXPECT_EQ(parse_seconds("10s"), 10);
    EXPECT_EQ(parse_seconds("2m"), 120);
    EXPECT_EQ(parse_seconds("1.5 Min"), 90);
    EXPECT_EQ(parse_seconds("250ms"), 0.25);
    EXPECT_EQ(parse_seconds("2H\r"), 7200);
    EXPECT_EQ(parse_seconds("1d"), 86400);
    EXPECT_EQ(parse_seconds("1e2"), 100);
    for (const char* text : {"s", "", "-1s", "1m30s", "1:30", "1,5s", "2 weeks", "1e9m", "1e10", "1e"}) {
        EXPECT_EQ(parse_seconds(text), std::nullopt) << text;
    }
}

TEST(Settings, BlanksQuotesAndCarriageReturnsChangeNothing) {
    const std::vector<std::pair<std::string, std::string>> values{
        {"SHMEM_SYMMETRIC_SIZE=", "1 G"}, {"SHMEM_DIRECT=", "heap"},
        {"SHMEM_MAX_WORKERS=", "3"},      {"SHMEM_CHECK=", "1"},
        {"SHMEM_TIMEOUT=", "2m"},         {"SHMEM_TRACE=", "my trace"},
        {"SHMEM_PROFILE=", "run.html"},   {"SHMEM_DEADLOCK=", ""}};
    const std::vector<std::pair<std::string, std::string>> wrappings{
        {"", "\r"}, {" ", "\t "}, {"\"", "\""}, {"'", "'\r"}, {" \" ", " \" "}};
    for (const auto& [name, value] : values) {
        const std::string clean = name + value;
        for (const auto& [before, after] : wrappings) {
            const SettingsResult typed = read({std::string(name).append(before).append(value).append(after)});
            EXPECT_EQ(typed.error, "");
            EXPECT_EQ(describe_settings(typed.settings), describe_settings(read({clean}).settings)) << clean;
        }
    }
    EXPECT_EQ(parse_size("1 G"), size_t{1} << 30);
}

TEST(Settings, ANameInLowerCaseGetsTheWarning) {
    const SettingsResult result = read({"shmem_check=1", "sma_symmetric_size=1G", "shmem_dir=/opt", "SMA_INFO=1"});
    EXPECT_FALSE(result.settings.check);
    ASSERT_EQ(result.warnings.size(), 2);
    EXPECT_TRUE(
        result.warnings[0].starts_with("shmem_check is not a setting and is ignored; did you mean SHMEM_CHECK?"));
    EXPECT_NE(result.warnings[1].find("mean SHMEM_SYMMETRIC_SIZE?"), std::string::npos);
}

TEST(Settings, TheSpecificationsFlagsTakeAnyValue) {
    EXPECT_TRUE(read({"SHMEM_VERSION=0"}).settings.version);
    EXPECT_TRUE(read({"SHMEM_INFO="}).settings.info);
    EXPECT_TRUE(read({"SHMEM_DEBUG=off"}).settings.debug);
}

TEST(Settings, OldNamesWorkButLose) {
    const Settings old = read({"SMA_VERSION=1", "SMA_INFO=1", "SMA_DEBUG=1", "SMA_SYMMETRIC_SIZE=1k"}).settings;
    EXPECT_TRUE(old.version && old.info && old.debug);
    EXPECT_EQ(old.symmetric_size, 1024);
    const SettingsResult both = read({"SMA_SYMMETRIC_SIZE=nonsense", "SHMEM_SYMMETRIC_SIZE=2k"});
    EXPECT_EQ(both.settings.symmetric_size, 2048);
    EXPECT_EQ(both.error, "");
    EXPECT_FALSE(read({"SMA_CHECK=1"}).settings.check);
}

TEST(Settings, EmptyAndOddEntriesLeaveTheDefaults) {
    const SettingsResult result = read({"SHMEM_DEADLOCK=", "SHMEM_MAX_WORKERS=", "SHMEM_CHECK", "=1", ""});
    EXPECT_EQ(result.error, "");
    EXPECT_EQ(describe_settings(result.settings), describe_settings(Settings()));
    EXPECT_EQ(read_settings(nullptr).error, "");
}

TEST(Settings, AMalformedValueIsQuotedWithTheAcceptedForms) {
    EXPECT_EQ(read({"SHMEM_DIRECT=may\nbe"}).error, R"(SHMEM_DIRECT="may\x0abe" is not valid: give on, heap or off)");
    for (const std::string entry :
         {"SHMEM_SYMMETRIC_SIZE=", "SMA_SYMMETRIC_SIZE=big", "SHMEM_CHECK=2", "SHMEM_ATOMICS=on", "SHMEM_BATCH=heap",
          "SHMEM_MAX_WORKERS=0", "SHMEM_MAX_WORKERS=63", "SHMEM_MAX_WORKERS=4294967297", "SHMEM_MAX_WORKERS=1.5",
          "SHMEM_PEER_TIMEOUT=0", "SHMEM_TIMEOUT=-1", "SHMEM_TIMEOUT=nan", "SHMEM_TIMEOUT=inf", "SHMEM_TIMEOUT=5x"}) {
        EXPECT_TRUE(read({entry}).error.starts_with(entry.substr(0, entry.find('=') + 1))) << entry;
    }
}

TEST(Settings, AnySlipOfOneKeyLeadsBackToTheName) {
    auto random = seeded();
    const std::vector<SettingRow> rows = setting_rows(Settings());
    for (size_t round = 0; round < 3000; ++round) {
        const std::string name(rows[round % rows.size()].name);
        std::string typed = name;
        const size_t at = 6 + random() % (name.size() - 7);
        switch (random() % 4) {
            case 0: typed.erase(at, 1); break;
            case 1: typed.insert(at, 1, static_cast<char>('A' + random() % 26)); break;
            case 2: typed[at] = static_cast<char>('a' + random() % 26); break;
            default: std::swap(typed[at], typed[at + 1]);
        }
        if (typed == name) continue;
        const SettingsResult result = read({typed + "=1", typed + "=2"});
        ASSERT_EQ(result.warnings.size(), 1) << typed;
        ASSERT_TRUE(result.warnings[0].starts_with(typed + " "));
        ASSERT_NE(result.warnings[0].find("did you mean " + name + "?"), std::string::npos) << result.warnings[0];
    }
}

TEST(Settings, AHalfRememberedNameIsRecognized) {
    EXPECT_NE(read({"SHMEM_HEAP_SIZE=1G"}).warnings.at(0).find("mean SHMEM_SYMMETRIC_SIZE?"), std::string::npos);
    EXPECT_NE(read({"SHMEM_WORKERS=1"}).warnings.at(0).find("mean SHMEM_MAX_WORKERS?"), std::string::npos);
}

TEST(Settings, OtherLibrariesNamesAreLeftAlone) {
    for (const std::string name :
         {"SHMEM_OFI_PROVIDER", "SHMEM_BARRIER_ALGORITHM", "SHMEM_TEAMS_MAX", "SHMEM_SYMMETRIC_HEAP_SIZE",
          "SHMEM_LOGGING", "SHMEM_BROADCAST_ALGO", "SHMEM_ENV_DISPLAY", "SHMEM_DEBUG_LEVEL", "SHMEM_HOME",
          "NVSHMEM_SYMMETRIC_SIZE", "ROCSHMEM_HEAP_SIZE", "OSHMEM_CC", "SMA_PUTMEM"}) {
        const SettingsResult result = read({name + "=x"});
        EXPECT_TRUE(result.warnings.empty() && result.error.empty()) << name;
    }
}

TEST(Settings, RandomBytesGiveAtMostAShortLine) {
    auto random = seeded();
    const std::vector<SettingRow> rows = setting_rows(Settings());
    for (size_t round = 0; round < 3000; ++round) {
        std::string noise(random() % (round % 50 == 0 ? 3000 : 8), ' ');
        for (char& c : noise) c = round % 2 == 0 ? "0123456789.eE+-kT"[random() % 17] : char(1 + random() % 255);
        SettingsResult result =
            read({std::string(rows[random() % rows.size()].name) + "=" + noise, "SHMEM_" + noise + "?=1"});
        result.warnings.push_back(result.error);
        for (const std::string& line : result.warnings) {
            ASSERT_EQ(line.find('\n'), std::string::npos);
            ASSERT_LT(line.size(), 400);
        }
    }
}

}  // namespace
}  // namespace quietus
