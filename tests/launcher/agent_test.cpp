// What an agent makes of its contact and of its PE's PMI-1 requests.
#include <gtest/gtest.h>

#include <random>

#include "tools/oshrun/contact.h"
#include "tools/oshrun/pmi_relay.h"

namespace quietus::oshrun {
namespace {

constexpr std::string_view one_program =
    "cmd=init pmi_version=1 pmi_subversion=1\ncmd=get kvsname=k key=PMI_process_mapping\n"
    "cmd=put kvsname=k key=a value=key=b\ncmd=barrier_in\ncmd=get kvsname=k key=a\ncmd=finalize\n";

PmiRelay::Actions relay_in_pieces(std::string_view bytes, std::mt19937& random) {
    PmiRelay relay;
    PmiRelay::Actions all;
    while (!bytes.empty()) {
        const std::string_view piece = bytes.substr(0, 1 + random() % 60);
        bytes.remove_prefix(piece.size());
        const PmiRelay::Actions actions = relay.take(piece);
        all.to_launcher += actions.to_launcher;
        all.to_pe += actions.to_pe;
    }
    return all;
}

TEST(PmiRelay, MakesTwoProgramsOneHoweverTheBytesArrive) {
    for (unsigned seed = 0; seed < 200; seed++) {
        std::mt19937 random(seed);
        const auto actions = relay_in_pieces(std::string(one_program) + std::string(one_program), random);
        ASSERT_EQ(actions.to_launcher,
                  "cmd=init pmi_version=1 pmi_subversion=1\ncmd=get kvsname=k key=PMI_process_mapping\n"
                  "cmd=put kvsname=k key=a value=key=b\ncmd=barrier_in\ncmd=get kvsname=k key=a\n"
                  "cmd=get kvsname=k key=PMI_process_mapping\n"
                  "cmd=put kvsname=k key=1-a value=key=b\ncmd=barrier_in\ncmd=get kvsname=k key=1-a\n");
        ASSERT_EQ(actions.to_pe,
                  "cmd=finalize_ack\ncmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\ncmd=finalize_ack\n");
    }
}

TEST(PmiRelay, PassesOnWhatItDoesNotKnow) {
    for (unsigned seed = 0; seed < 200; seed++) {
        std::mt19937 random(seed);
        std::string noise;
        while (noise.size() < 3000) noise += static_cast<char>(random());
        for (const std::string& bytes : {"mcmd=spawn\nnprocs=2\nendcmd\n" + noise + '\n',
                                         "cmd=init pmi_version=2 pmi_subversion=0\n" + noise + "\ncmd=finalize\n."}) {
            const auto actions = relay_in_pieces(bytes, random);
            ASSERT_EQ(actions.to_launcher, bytes);
            ASSERT_EQ(actions.to_pe, "");
        }
    }
}

TEST(PmiRelay, KeepsAnAbortFromTheLauncher) {
    const auto actions = PmiRelay().take("cmd=abort exitcode=6\n");
    EXPECT_EQ(actions.abort, 6);
    EXPECT_EQ(actions.to_launcher, "");
}

TEST(Contact, IsReadBack) {
    for (unsigned seed = 0; seed < 200; seed++) {
        std::mt19937 random(seed);
        Contact contact{
            "ab",         "cd", "hydra", static_cast<uint16_t>(1 + random() % 65535), {}, static_cast<int>(seed),
            seed % 2 == 0};
        for (unsigned i = 0; i < seed % 5; i++) {
            IpAddress address{static_cast<sa_family_t>(random() % 2 == 0 ? AF_INET : AF_INET6)};
            for (size_t byte = 0; byte < (address.family == AF_INET ? 4 : 16); byte++)
                address.bytes[byte] = static_cast<uint8_t>(random() % 2 == 0 ? 0 : random());
            contact.addresses.push_back(address);
        }
        ASSERT_EQ(Contact::parse(contact.text()), contact);
    }
}

TEST(Contact, RefusesDamagedText) {
    for (const char* text : {"", "a,b,hydra", "a,,hydra,1,2,0", "a,b,hydra,0,2,0", "a,b,hydra,65536,2,0", "a,b,hydra,1",
                             "a,b,hydra,1,2,0,host"})
        EXPECT_FALSE(Contact::parse(text)) << text;
}

}  // namespace
}  // namespace quietus::oshrun
