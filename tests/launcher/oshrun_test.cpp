// oshrun's options, host files and merging of output.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tools/oshrun/hosts.h"
#include "tools/oshrun/line_merger.h"
#include "tools/oshrun/options.h"
#include "tools/oshrun/pe_groups.h"

namespace quietus::oshrun {
namespace {

using Words = std::vector<std::string>;
using Hosts = std::vector<Host>;

const std::string& pick(std::mt19937& random, const Words& choices) { return choices[random() % choices.size()]; }

std::string refusal(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        EXPECT_EQ(error.status, status_usage);
        EXPECT_EQ(strchr(error.what(), '\n'), nullptr) << error.what();
        return error.what();
    }
    return "";
}

Hosts hosts_in(std::string_view text) {
    HostList list;
    list.add_lines(text, "file");
    return list.hosts();
}

TEST(OshrunOptions, EverySpellingMeansTheSame) {
    for (const Words& count : std::vector<Words>{{"-n", "4"}, {"-np", "4"}, {"--np", "4"}, {"--n=4"}, {"-n4"}}) {
        Words arguments = count;
        arguments.insert(arguments.end(), {"-x", "A=b=c", "-x", "D", "--bind-to=none", "--timeout", "1.5m", "p", "-n"});
        const Options options = parse_options(arguments);
        EXPECT_EQ(options.pes(), 4);
        ASSERT_EQ(options.exports.size(), 2U);
        EXPECT_EQ(options.exports[0].value, "b=c");
        EXPECT_EQ(options.exports[1].value, std::nullopt);
        EXPECT_EQ(options.placement.bind_to, Level::host);
        EXPECT_EQ(options.timeout, 90);
        EXPECT_EQ(options.programs.at(0).command, (Words{"p", "-n"}));
    }
    EXPECT_EQ(parse_options({"--", "-odd"}).programs.at(0).command, Words{"-odd"});
    EXPECT_EQ(parse_options({"--timeout", "0", "p"}).timeout, std::nullopt);
}

TEST(OshrunOptions, ABadValueIsNamed) {
    for (const Words& bad : std::vector<Words>{{"-n", "0"},
                                               {"-n", "-2"},
                                               {"-n", "2x"},
                                               {"-n", "99999999999"},
                                               {"-x", "=1"},
                                               {"--bind-to", "rack"},
                                               {"--bind-to", "numa:2"},
                                               {"--map-by", "ppr:0:socket"},
                                               {"--map-by", "core:PE=x"},
                                               {"-c", "0"},
                                               {"-genv", "A-B"},
                                               {"--timeout", "nan"},
                                               {"--timeout", "-1"},
                                               {"--timeout", "5 weeks"},
                                               {"--profile", "./program"},
                                               {"--launcher", "ssh"}}) {
        const std::string message = refusal([&] { parse_options({bad[0], bad[1], "p"}); });
        EXPECT_TRUE(message.starts_with(bad[0] + " takes ") && message.ends_with(in_quotes(bad[1]))) << message;
    }
    EXPECT_EQ(refusal([] { parse_options({"-n"}); }), "-n needs a value");
}

TEST(OshrunOptions, AColonBeginsAProgramOnlyBeforeACount) {
    const Options two = parse_options({"-x", "A=1", "-n", "1", "a", "x", ":", "-x", "B=2", "-np", "2", "b"});
    ASSERT_EQ(two.programs.size(), 2U);
    EXPECT_EQ(two.pes(), 3);
    EXPECT_EQ(two.programs[0].command, (Words{"a", "x"}));
    EXPECT_EQ(two.exports.size(), 1U);
    EXPECT_EQ(two.programs[1].exports.at(0).name, "B");
    for (const Words& one : std::vector<Words>{
             {"cut", "-d", ":", "-f", "2"}, {"sort", "-t", ":", "-n", "a", "b"}, {"tr", ":", "x"}, {"p", ":"}}) {
        EXPECT_EQ(parse_options(one).programs.back().command, one);
    }
    EXPECT_EQ(parse_options({"--", "a", ":", "-n", "2", "b"}).programs.size(), 1U);
    EXPECT_EQ(refusal([] { parse_options({"a", ":", "-n", "2", "b"}); }), "each of several programs needs its own -n");
    EXPECT_EQ(refusal([] { parse_options({"-n", "1", "a", ":", "-n", "2"}); }), "no program to run; see oshrun --help");
    EXPECT_TRUE(refusal([] { parse_options({"-n1", "a", ":", "-n2", "-H", "h", "b"}); }).starts_with("'-H' cannot"));
}

TEST(OshrunOptions, AnyArgumentsAreTakenOrRefusedInOneLine) {
    const Words vocabulary{"-n",  "-np", "-x",  "--timeout", "--host", "--", "-",     "",         "3",
                           "A=1", "-n=", "-\n", "p",         "1s",     ":",  "-genv", "--map-by", "ppr:3"};
    std::mt19937 random(3);
    int taken = 0;
    for (int round = 0; round < 2000; round++) {
        Words arguments(random() % 6);
        for (std::string& word : arguments) word = pick(random, vocabulary);
        refusal([&] {
            const Options options = parse_options(arguments);
            const Words& command = options.programs.back().command;
            ASSERT_FALSE(command.empty());
            ASSERT_TRUE(std::equal(command.rbegin(), command.rend(), arguments.rbegin()));
            ASSERT_GE(options.pes().value_or(1), 1);
            taken++;
        });
    }
    EXPECT_GT(taken, 200);
}

TEST(HostFile, MeansTheSameHoweverItIsWritten) {
    std::mt19937 random(4);
    for (int round = 0; round < 500; round++) {
        const std::string newline = pick(random, {"\n", "\r\n", "\r"});
        std::string text = pick(random, {"", "\xef\xbb\xbf"});
        Hosts expected(1 + random() % 5);
        for (size_t i = 0; i < expected.size(); i++) {
            const Host host =
                expected[i] = {"node-" + std::to_string(i) + ".example", 1 + static_cast<int>(random() % 9)};
            text += pick(random, {"", newline, "# rack: 1 slots=3" + newline, " \t" + newline});
            text += pick(random, {"", "  ", "\t"}) + host.name;
            if (host.slots > 1) {
                text += pick(random, {":", " : ", " slots=", "\tslots = ", "\xc2\xa0SLOTS=", " max_slots=99 slots="});
                text += std::to_string(host.slots);
            }
            text += pick(random, {"", " ", " # new", "#x"}) + newline;
        }
        if (random() % 2 == 0) text.resize(text.size() - newline.size());
        ASSERT_EQ(hosts_in(text), expected) << text;
    }
}

TEST(HostFile, ReadsRepeatsAddressesAndUtf16) {
    EXPECT_EQ(hosts_in("a\nb:2\nA\nme@c max-slots=3"), (Hosts{{"a", 2}, {"b", 2}, {"me@c", 3}}));
    EXPECT_EQ(hosts_in("10.0.0.1:2\n::1\n[fd00::2]:4"), (Hosts{{"10.0.0.1", 2}, {"::1", 1}, {"fd00::2", 4}}));
    EXPECT_EQ(hosts_in({"\xff\xfex\0:\0\x32\0\n\0", 10}), (Hosts{{"x", 2}}));
}

TEST(HostFile, ABadLineIsNamed) {
    for (const std::string line : {"b:0", "b:", "b: slots=2", "b:x", "b slots=-1", "b slots=1.5", "b 4", "b c", "b,c",
                                   "-oX", "b:2 slots=2", "slots=2", "b:99999999999", "b:16777216", "b[1-4]"}) {
        EXPECT_TRUE(refusal([&] { hosts_in("a\r\n" + line); }).starts_with("file, line 2: ")) << line;
    }
    EXPECT_EQ(refusal([] { hosts_in("# nothing\n"); }), "file names no host");
}

TEST(HostFile, AnyBytesAreTakenOrRefusedInOneLine) {
    const Words pieces{"a", ":", "1", " ", "\n", "slots", "=", "[", "]", "-", "#", "\xff\xfe", std::string(1, '\0')};
    std::mt19937 random(5);
    for (int round = 0; round < 3000; round++) {
        std::string text;
        for (size_t count = random() % 8; count > 0; count--) text += pick(random, pieces);
        refusal([&] {
            for (const Host& host : hosts_in(text)) ASSERT_TRUE(host.slots > 0 && host.name.at(0) != '-') << text;
        });
    }
}

TEST(HostFile, PlacementFillsSlotsInOrder) {
    HostList list;
    list.add_list("a:2,b,c:3");
    EXPECT_EQ(list.place(1), (Hosts{{"a", 1}}));
    EXPECT_EQ(list.place(4), (Hosts{{"a", 2}, {"b", 1}, {"c", 1}}));
    EXPECT_EQ(list.place(15), (Hosts{{"a", 6}, {"b", 3}, {"c", 6}}));
    EXPECT_EQ(list.deal(7), (Hosts{{"a", 1}, {"b", 1}, {"c", 1}, {"a", 1}, {"c", 1}, {"c", 1}, {"a", 1}}));
    EXPECT_EQ(each_once(list.deal(5)), (Hosts{{"a", 2}, {"b", 1}, {"c", 2}}));
}

TEST(LineMerger, KeepsLinesOfAnyLengthWholeAndInOrder) {
    constexpr size_t streams = 4;
    std::mt19937 random(6);
    for (int round = 0; round < 10; round++) {
        Words written(streams);
        for (size_t stream = 0; stream < streams; stream++) {
            for (int line = 0; line < 12; line++) {
                const size_t length = 1 + random() % (random() % 4 == 0 ? 4 * LineMerger::held_in_memory : 80);
                written[stream] += std::string(length, static_cast<char>('a' + stream)) + '\n';
            }
        }
        std::string merged;
        LineMerger merger(streams, [&](std::string_view bytes) { merged += bytes; });
        std::vector<std::string_view> left(written.begin(), written.end());
        while (std::any_of(left.begin(), left.end(), [](std::string_view rest) { return !rest.empty(); })) {
            const size_t stream = random() % streams;
            const std::string_view piece = left[stream].substr(0, 1 + random() % (random() % 2 == 0 ? 50 : 60000));
            left[stream].remove_prefix(piece.size());
            merger.feed(stream, piece);
            if (random() % 8 == 0) merger.reveal(stream);
            if (left[stream].empty()) merger.close(stream);
        }
        Words sorted(streams);
        for (size_t start = 0, end = 0; start < merged.size(); start = end) {
            end = merged.find('\n', start) + 1;
            sorted.at(static_cast<size_t>(merged[start] - 'a')) += merged.substr(start, end - start);
        }
        ASSERT_TRUE(sorted == written) << "round " << round;
    }
}

TEST(LineMerger, AddsANewlineOnlyBetweenTwoStreams) {
    std::string merged;
    LineMerger merger(2, [&](std::string_view bytes) { merged += bytes; });
    merger.feed(0, "prompt: ");
    merger.reveal(0);
    merger.feed(1, "waits\nend");
    EXPECT_EQ(merged, "prompt: ");
    merger.interject("urgent\n");
    merger.close(0);
    merger.close(1);
    EXPECT_EQ(merged, "prompt: \nwaits\nurgent\nend");
}

TEST(PeGroups, NamesRangesAndGroupsAlike) {
    EXPECT_EQ(name_pes({0, 1, 2, 5, 7, 8}), "PEs 0-2, 5, 7-8");
    EXPECT_EQ(group_alike({"b", "a", "b", "b"}), (Words{"PEs 0, 2-3: b", "PE 1: a"}));
}

TEST(PeGroups, OnlyTheLibrarysRepeatsAreHeldBack) {
    RepeatFilter repeats;
    for (int pe = 0; pe < 8; pe++) {
        const std::string message = "quietus: PE " + std::to_string(pe) + ": wrong\n";
        EXPECT_EQ(repeats.filter(pe, "own\n" + message + "own "), "own\n" + (pe == 0 ? message : "") + "own ");
        EXPECT_EQ(repeats.filter(pe, message), message);
    }
    EXPECT_EQ(repeats.summary(), Words{"PEs 1-7 also said: wrong"});
}

}  // namespace
}  // namespace quietus::oshrun
