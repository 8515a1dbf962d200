// The small pure parts: folds, copies, member lists and the wording of lists.
#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "common/base/packing.h"
#include "common/output/message.h"
#include "common/system/interfaces.h"
#include "shmem/collectives/fold.h"
#include "shmem/teams/members.h"
#include "shmem/watch/deadlock_report.h"
#include "spml/memory/copy.h"

namespace quietus {
namespace {

// Every count up to a few vectors, at an odd address, in place.
template <class T, ReduceOp op, class Expected>
void check_fold(Expected expected) {
    std::mt19937 random(1);
    for (size_t count = 0; count < 200; count++) {
        std::vector<T> a(count + 2);
        std::vector<T> b(count + 2);
        for (size_t i = 0; i < a.size(); i++)
            a[i] = static_cast<T>(random() % 200 - 100.0), b[i] = static_cast<T>(random() % 200 - 100.0);
        std::vector<T> wanted = a;
        for (size_t i = 1; i <= count; i++) wanted[i] = static_cast<T>(expected(a[i], b[i]));
        fold_for<T, op>()(&a[1], &a[1], &b[1], count);
        ASSERT_EQ(a, wanted) << count;
    }
}

TEST(Fold, VectorsAndTailsAgreeWithPlainArithmetic) {
    const auto larger = [](auto a, auto b) { return std::max(a, b); };
    check_fold<signed char, ReduceOp::max>(larger);
    check_fold<float, ReduceOp::max>(larger);
    check_fold<long long, ReduceOp::min>([](auto a, auto b) { return std::min(a, b); });
    check_fold<signed char, ReduceOp::prod>(std::multiplies());
    check_fold<short, ReduceOp::prod>(std::multiplies());
    check_fold<double, ReduceOp::sum>(std::plus());
    check_fold<long double, ReduceOp::sum>(std::plus());
    check_fold<int, ReduceOp::bit_xor>(std::bit_xor());
}

TEST(Copy, EverySmallSizeMovesExactlyItsBytes) {
    const std::string source =
        "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    for (size_t bytes = 0; bytes < 80; bytes++) {
        std::string dest(90, '.');
        spml::copy(&dest[1], &source[1], bytes);
        EXPECT_EQ(dest, "." + source.substr(1, bytes) + std::string(89 - bytes, '.'));
    }
}

TEST(Copy, AnExtentThatOverflowsFitsNowhere) {
    EXPECT_EQ(spml::extent(8, 3, 32), 72U);
    EXPECT_EQ(spml::extent(8, 0, 32), 0U);
    EXPECT_EQ(spml::extent(8, 3, SIZE_MAX / 2 + 1), SIZE_MAX);
}

TEST(Members, NestedSubsetsAgreeWithLists) {
    std::mt19937 random(1);
    const std::vector<int> host = {1, 2, 5, 8, 9, 13, 14, 20, 21, 22, 30, 39};
    for (int round = 0; round < 500; round++) {
        Members members = round % 2 == 0 ? Members{0, 1, 40} : Members{0, 1, static_cast<int>(host.size()), host};
        std::vector<int> list(members.size);
        for (int rank = 0; rank < members.size; rank++) list[rank] = round % 2 == 0 ? rank : host[rank];
        for (int split = 0; split < 8; split++) {
            const int first = static_cast<int>(random() % (list.size() + 2)) - 1;
            const int step = static_cast<int>(random() % 7) - 3;
            const int count = static_cast<int>(random() % (list.size() + 1));
            std::vector<int> chosen;
            for (int i = 0, at = first; i < count && at >= 0 && at < members.size; i++, at += step)
                chosen.push_back(list[at]);
            const bool valid = count > 0 && static_cast<int>(chosen.size()) == count && (step != 0 || count == 1);
            ASSERT_EQ(members.has_subset(first, step, count), valid);
            if (!valid) continue;
            members = members.subset(first, step, count);
            list = chosen;
            for (int pe = 0; pe < 40; pe++) {
                const auto found = std::find(list.begin(), list.end(), pe);
                ASSERT_EQ(members.rank_of(pe), found == list.end() ? -1 : found - list.begin());
                ASSERT_TRUE(found == list.end() || members.pe(members.rank_of(pe)) == pe);
            }
        }
    }
}

TEST(Unpacker, ReadingPastTheEndFailsForGood) {
    std::string packed;
    pack_string(packed, "abc");
    EXPECT_EQ(Unpacker(packed).string(), "abc");
    packed.pop_back();
    Unpacker in(packed);
    EXPECT_EQ(in.string(), "");
    EXPECT_EQ(in.value<char>(), 0);
    EXPECT_FALSE(in.ok());
}

IpAddress parsed(int family, const char* text) {
    IpAddress address{static_cast<sa_family_t>(family)};
    EXPECT_EQ(inet_pton(family, text, address.bytes.data()), 1);
    return address;
}

TEST(Interfaces, ASharedNetworkBeatsAnyOtherAndOurOwnAddressComesLast) {
    using Texts = std::array<const char*, 5>;
    for (const auto& [family, texts] :
         {std::pair{AF_INET, Texts{"255.255.255.0", "192.0.2.1", "198.51.100.1", "198.51.100.2", "203.0.113.2"}},
          {AF_INET6, Texts{"ffff:ffff:ffff::", "2001:db8:1::1", "2001:db8:2::1", "2001:db8:2::2", "2001:db8:3::2"}}}) {
        const IpAddress mask = parsed(family, texts[0]);
        const IpAddress same = parsed(family, texts[1]);
        const std::vector<Interface> own = {{same, mask}, {parsed(family, texts[2]), mask}};
        const IpAddress near = parsed(family, texts[3]);
        const IpAddress far = parsed(family, texts[4]);
        EXPECT_EQ(nearest_address({same, far, near}, own), near);
        EXPECT_EQ(nearest_address({same, far}, own), far);
    }
}

TEST(Wording, ListsOfPesAreRunsAndStayShort) {
    EXPECT_EQ(readable_pes({3}), "PE 3");
    EXPECT_EQ(readable_pes({0, 1, 2, 7}), "PEs 0-2, 7");
    EXPECT_EQ(readable_pes({0, 2, 4, 6, 8, 10, 12, 14, 16, 18}), "PEs 0, 2, 4, 6, 8, 10, 12, 14 and 2 more");
    EXPECT_EQ(readable_size(1536 * mebibyte), "1.5 GiB");
}

TEST(Wording, ADeadlockOfThousandsTakesAFewLines) {
    std::vector<Whereabouts> all(5000);
    for (int pe = 0; pe < 5000; pe++) {
        all[pe] = {.pe = pe,
                   .departed = pe == 77,
                   .waits_on_variable = false,
                   .waker = {},
                   .subject = {WaitSubject::Kind::meeting, pe == 77 ? 2U : 1U, {0, 1, 5000}},
                   .held_count = 0,
                   .held_locks = {},
                   .call = {"shmem_barrier_all"},
                   .what = {},
                   .place = {}};
    }
    const std::string report = describe_deadlock(all);
    EXPECT_EQ(std::count(report.begin(), report.end(), '\n'), 3);
    EXPECT_NE(report.find("PEs 0-76, 78-4999: in shmem_barrier_all, waiting for PE 77\n"), std::string::npos) << report;
}

}  // namespace
}  // namespace quietus
