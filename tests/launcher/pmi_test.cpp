// The PMI-1 codec, server and client.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <map>
#include <random>

#include "common/launch/clients.h"
#include "common/launch/pmi_line.h"
#include "tools/oshrun/pmi_server.h"
#include "tools/oshrun/system.h"

namespace quietus {
namespace {

using oshrun::Descriptor;
using pmi::Line;

std::string random_text(std::mt19937& random, size_t length, std::string_view alphabet) {
    std::string text;
    while (text.size() < length) text += alphabet[random() % alphabet.size()];
    return text;
}

TEST(PmiLine, ReadsFieldsInAnyOrderAndSpacing) {
    const auto line = Line::parse("cmd=get_result  value=a=b extra= rc=0 ");
    ASSERT_TRUE(line);
    EXPECT_EQ(line->command(), "get_result");
    EXPECT_EQ(line->field("value"), "a=b");
    EXPECT_EQ(line->field("extra"), "");
    EXPECT_EQ(line->field("absent"), std::nullopt);
    EXPECT_TRUE(line->succeeded());
    EXPECT_TRUE(Line::parse("cmd=barrier_out")->succeeded());
    EXPECT_FALSE(Line::parse("cmd=put_result rc=-1")->succeeded());
    EXPECT_EQ(Line::parse("cmd=abort message=out of  memory exitcode=3")->field("message"), "out of  memory");
}

TEST(PmiLine, RefusesWhatIsMalformed) {
    for (const char* text : {"", " ", "cmd", "cmd=", "=x", "rc=0 cmd=x", "cmd=x stray", "cmd=x a=1 a=2", "cmd=x\r"}) {
        EXPECT_FALSE(Line::parse(text)) << text;
    }
    EXPECT_FALSE(Line::parse("cmd=put key=k value=v key=k"));
    EXPECT_FALSE(Line::parse(std::string("cmd=a\0b", 7)));
    EXPECT_TRUE(Line::parse("cmd=" + std::string(pmi::max_line - 4, 'x')));
    EXPECT_FALSE(Line::parse("cmd=" + std::string(pmi::max_line - 3, 'x')));
}

TEST(PmiLine, ReaderGivesTheSameLinesHoweverTheStreamIsCut) {
    std::mt19937 random(1);
    for (int round = 0; round < 100; round++) {
        std::vector<std::string> values(1 + random() % 8);
        std::string stream;
        for (std::string& value : values) {
            value = random_text(random, random() % 1024, "ab=:,(09");
            stream += "cmd=put value=" + value + '\n';
        }
        pmi::LineReader reader;
        std::vector<std::string> read;
        for (size_t done = 0, count = 0; done < stream.size(); done += count) {
            count = 1 + random() % 1500;
            reader.feed(std::string_view(stream).substr(done, count));
            while (const auto line = reader.next()) read.emplace_back(*line->field("value"));
        }
        ASSERT_EQ(read, values);
    }
}

TEST(PmiLine, ReaderRefusesALineThatNeverEnds) {
    pmi::LineReader reader;
    reader.feed("cmd=" + std::string(pmi::max_line, 'x'));
    EXPECT_FALSE(reader.next());
    EXPECT_TRUE(reader.refused());
    reader.feed("\ncmd=init\n");
    EXPECT_FALSE(reader.next());
}

TEST(PmiLine, HexCarriesAnyBytes) {
    std::mt19937 random(2);
    for (size_t length = 0; length < 300; length++) {
        std::string bytes(length, '\0');
        for (char& byte : bytes) byte = static_cast<char>(random());
        ASSERT_EQ(pmi::from_hex(pmi::to_hex(bytes)), bytes);
    }
    EXPECT_EQ(pmi::to_hex("\x01\xfe"), "01fe");
    for (const char* text : {"0", "0g", "-1", " 1"}) EXPECT_FALSE(pmi::from_hex(text)) << text;
}

class PmiServerTest : public testing::Test, public oshrun::PmiServer::Listener {
protected:
    bool reply(int pe, std::string_view line) override {
        heard[pe] += line;
        return true;
    }
    void aborted(int pe, int status) override { heard[pe] += "aborted " + std::to_string(status); }
    void broke_protocol(int pe, const std::string& how) override { heard[pe] += how; }

    std::string ask(int pe, const std::string& line) {
        server.receive(pe, line + '\n');
        return std::exchange(heard[pe], "");
    }

    std::map<int, std::string> heard;
    oshrun::PmiServer server{3, "job", *this};
};

TEST_F(PmiServerTest, StoresValuesWithinItsLimits) {
    EXPECT_EQ(ask(0, "cmd=put kvsname=job key=k value=v"), "cmd=put_result rc=0 msg=success\n");
    EXPECT_EQ(ask(1, "cmd=get kvsname=job key=k"), "cmd=get_result rc=0 msg=success value=v\n");
    for (const std::string& request : std::vector<std::string>{
             "cmd=get kvsname=job key=other", "cmd=get kvsname=other key=k", "cmd=get", "cmd=put kvsname=job key=k",
             "cmd=put kvsname=job value=v key=" + std::string(pmi::max_key, 'k'),
             "cmd=put kvsname=job key=k value=" + std::string(pmi::max_value, 'v'), "cmd=init pmi_version=2"}) {
        EXPECT_NE(ask(2, request).find("rc=-1"), std::string::npos) << request;
    }
}

TEST_F(PmiServerTest, ReleasesABarrierOnlyWhenAllHaveEntered) {
    for (int round = 0; round < 2; round++) {
        EXPECT_EQ(ask(2, "cmd=barrier_in") + ask(0, "cmd=barrier_in"), "");
        EXPECT_EQ(ask(1, "cmd=barrier_in"), "cmd=barrier_out\n");
        EXPECT_EQ(std::exchange(heard[0], "") + std::exchange(heard[2], ""), "cmd=barrier_out\ncmd=barrier_out\n");
    }
}

TEST_F(PmiServerTest, DismissesAClientOnceAndServesTheRest) {
    EXPECT_EQ(ask(0, "nonsense\ncmd=get_appnum"), "sent a malformed or overlong line");
    EXPECT_EQ(ask(0, "cmd=get_appnum"), "");
    EXPECT_EQ(ask(1, "cmd=barrier_in\ncmd=barrier_in"), "entered a barrier that it was already in");
    EXPECT_EQ(ask(2, "cmd=get_appnum"), "cmd=appnum appnum=0\n");
    EXPECT_EQ(ask(2, "cmd=abort exitcode=0"), "aborted 0");
}

// The server's replies are written before the client asks, so no thread is needed.
class PmiClientTest : public testing::Test {
protected:
    void SetUp() override {
        std::array<int, 2> ends{};
        ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
        own = Descriptor(ends[0]);
        server = Descriptor(ends[1]);
        answer("cmd=response_to_init\ncmd=maxes vallen_max=1024\ncmd=my_kvsname kvsname=" + std::string(255, 'n'));
        std::string error;
        client = connect_pmi(own.get(), 0, 2, error);
        ASSERT_TRUE(client) << error;
        requests();
    }

    void answer(std::string lines) {
        lines += '\n';
        ASSERT_EQ(write(server.get(), lines.data(), lines.size()), static_cast<ssize_t>(lines.size()));
    }
    std::string requests() {
        std::string text(1 << 16, '\0');
        text.resize(static_cast<size_t>(std::max<ssize_t>(0, recv(server.get(), text.data(), 1 << 16, MSG_DONTWAIT))));
        return text;
    }

    Descriptor own;
    Descriptor server;
    std::unique_ptr<ProcessManager> client;
};

TEST_F(PmiClientTest, KeepsEveryRequestWithinSlurmsBuffer) {
    for (int i = 0; i < 20; i++) answer("cmd=put_result rc=0");
    ASSERT_TRUE(client->put(std::string(24, 'k'), std::string(3000, '\xff')));
    const std::string sent = requests();
    EXPECT_GT(sent.size(), 6000U);
    for (size_t start = 0, end = 0; start < sent.size(); start = end + 1) {
        end = sent.find('\n', start);
        ASSERT_LT(end - start, 1023U);
        EXPECT_LT(Line::parse(sent.substr(start, end - start))->field("key")->size(), pmi::max_key);
    }
}

TEST_F(PmiClientTest, RefusesDamagedValues) {
    for (const std::string value : {"abcd", "1:abcd", "1:zz", "1:abc", "-1:", "9:ab\ncmd=get_result rc=-1"}) {
        answer("cmd=get_result value=" + value);
        EXPECT_EQ(client->get(1, "key"), std::nullopt) << value;
    }
    answer("cmd=get_result value=2:4\ncmd=get_result value=142");
    EXPECT_EQ(client->get(1, "key"), "AB");
}

TEST_F(PmiClientTest, AnAbandonedFenceDoesNotCompleteTheNext) {
    client->start_fence(Collect::no);
    EXPECT_EQ(client->poll_fence(1), FenceState::pending);
    client->start_fence(Collect::no);
    EXPECT_EQ(requests(), "cmd=barrier_in\n");
    answer("cmd=barrier_out");
    EXPECT_EQ(client->poll_fence(1), FenceState::pending);
    EXPECT_EQ(requests(), "cmd=barrier_in\n");
    answer("cmd=barrier_out");
    EXPECT_EQ(client->poll_fence(1000), FenceState::complete);
}

TEST_F(PmiClientTest, FinalizesOnceEvenInsideAFence) {
    client->start_fence(Collect::no);
    answer("cmd=barrier_out\ncmd=finalize_ack");
    client->finalize();
    client->finalize();
    EXPECT_EQ(requests(), "cmd=barrier_in\ncmd=finalize\n");
}

TEST_F(PmiClientTest, AbortIsTheLastWord) {
    client->abort(-2147483647 - 1);
    client->finalize();
    EXPECT_EQ(requests(), "cmd=abort exitcode=-2147483648\n");
}

TEST_F(PmiClientTest, FailsWithoutSigpipeWhenTheServerIsGone) {
    server.reset();
    EXPECT_FALSE(client->put("key", "value"));
    client->start_fence(Collect::no);
    EXPECT_EQ(client->poll_fence(1000), FenceState::failed);
    client->finalize();
}

TEST_F(PmiClientTest, FailsOnAMalformedReply) {
    client->start_fence(Collect::no);
    answer("barrier_out");
    EXPECT_EQ(client->poll_fence(1000), FenceState::failed);
}

TEST_F(PmiClientTest, LeavesAReusedDescriptorAlone) {
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    const Descriptor stranger(ends[0]);
    ASSERT_EQ(dup2(stranger.get(), own.get()), own.get());
    server = Descriptor(ends[1]);
    answer("private");

    client->start_fence(Collect::no);
    EXPECT_EQ(client->poll_fence(1000), FenceState::gone);
    EXPECT_FALSE(client->put("key", "value"));
    client->finalize();
    client->abort(1);
    EXPECT_EQ(requests(), "");
    std::array<char, 16> unread{};
    EXPECT_EQ(recv(own.get(), unread.data(), unread.size(), MSG_DONTWAIT), 8);
}

}  // namespace
}  // namespace quietus
