// The kernel runs the filter: connections come from chosen addresses of the loopback network.
#include "common/system/host_filter.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <poll.h>

#include <algorithm>
#include <random>
#include <set>

#include "common/base/bits.h"
#include "common/system/descriptor.h"

namespace quietus {
namespace {

IpAddress loopback(uint32_t number) {
    IpAddress address{AF_INET};
    store_bytes(address.bytes.data(), htonl(INADDR_LOOPBACK + number));
    return address;
}

struct FilteredPort {
    explicit FilteredPort(const std::set<uint32_t>& numbers) {
        std::vector<IpAddress> hosts;
        std::ranges::transform(numbers, std::back_inserter(hosts), loopback);
        HostFilter filter(hosts);
        EXPECT_EQ(bind(listener.get(), address.get(), address.length), 0);
        EXPECT_TRUE(filter.attach(listener.get()));
        EXPECT_EQ(listen(listener.get(), 1), 0);
        getsockname(listener.get(), address.get(), &address.length);
        is_exact = filter.is_exact();
    }

    bool admits(uint32_t number, int wait_ms) {
        const Descriptor client(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
        SocketAddress source(loopback(number), 0);
        EXPECT_EQ(bind(client.get(), source.get(), source.length), 0);
        EXPECT_TRUE(connect(client.get(), address.get(), address.length) == 0 || errno == EINPROGRESS);
        pollfd waiting{listener.get(), POLLIN, 0};
        return poll(&waiting, 1, wait_ms) == 1 && Descriptor(accept(listener.get(), nullptr, nullptr));
    }

    Descriptor listener{socket(AF_INET, SOCK_STREAM, 0)};
    SocketAddress address{loopback(0), 0};
    bool is_exact;
};

constexpr int patience_ms = 5000;

class HostFilterInKernel : public testing::Test {
    void SetUp() override {
        const Descriptor trial(socket(AF_INET, SOCK_STREAM, 0));
        if (!HostFilter(std::span<const IpAddress>()).attach(trial.get()) && errno == EPERM)
            GTEST_SKIP() << "this kernel wants CAP_NET_ADMIN";
    }
};

TEST_F(HostFilterInKernel, AdmitsExactlyTheListedAddresses) {
    constexpr uint32_t candidates = 1200;
    for (const unsigned percent : {1, 30, 80}) {
        std::mt19937 random(percent);
        std::set<uint32_t> listed;
        for (uint32_t number = 0; number < candidates; number++) {
            if (random() % 100 < percent) listed.insert(number);
        }
        FilteredPort port(listed);
        EXPECT_TRUE(port.is_exact);
        for (uint32_t number = 0; number < candidates; number++) {
            const bool is_listed = listed.contains(number);
            ASSERT_EQ(port.admits(number, is_listed ? patience_ms : 0), is_listed) << percent << "%, " << number;
        }
    }
}

TEST_F(HostFilterInKernel, TooManyAddressesAreAllStillAdmitted) {
    std::set<uint32_t> listed;
    for (std::mt19937 random(listed.size()); listed.size() < 10000;) listed.insert(random() % 4000000);
    FilteredPort port(listed);
    EXPECT_FALSE(port.is_exact);
    for (int count = 0; const uint32_t number : listed) {
        if (count++ % 20 != 0) continue;
        ASSERT_TRUE(port.admits(number, patience_ms)) << number;
    }
    EXPECT_FALSE(port.admits(*listed.rbegin() + 1, 0));
}

}  // namespace
}  // namespace quietus
