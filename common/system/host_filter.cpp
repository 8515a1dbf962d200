#include "common/system/host_filter.h"

#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>

#include "common/base/bits.h"
#include "common/system/clock.h"

namespace quietus {
namespace {

// A TCP socket's filter sees the packet from its TCP header on, and the IP header at this special offset.
constexpr auto ip_header = static_cast<uint32_t>(SKF_NET_OFF);
constexpr uint32_t tcp_flags = 13;
constexpr uint32_t whole_packet = UINT32_MAX;
// A conditional jump reaches 255 instructions ahead, and a range takes up to two.
constexpr size_t ranges_per_block = 120;

using FilterProgram = std::vector<sock_filter>;

void emit(FilterProgram& program, unsigned code, size_t operand, size_t skip_if_true = 0, size_t skip_if_false = 0) {
    program.push_back({static_cast<uint16_t>(code), static_cast<uint8_t>(skip_if_true),
                       static_cast<uint8_t>(skip_if_false), static_cast<uint32_t>(operand)});
}

// Leaves in the accumulator what `key_of` computes.
void emit_key_of_source(FilterProgram& program, uint32_t multiplier) {
    constexpr uint32_t ipv6_source = ip_header + offsetof(ip6_hdr, ip6_src);
    FilterProgram ipv6;
    emit(ipv6, BPF_LD | BPF_W | BPF_ABS, ipv6_source);
    for (size_t offset = sizeof(uint32_t); offset < sizeof(in6_addr); offset += sizeof(uint32_t)) {
        emit(ipv6, BPF_ALU | BPF_MUL | BPF_K, multiplier);
        emit(ipv6, BPF_MISC | BPF_TAX, 0);
        emit(ipv6, BPF_LD | BPF_W | BPF_ABS, ipv6_source + offset);
        emit(ipv6, BPF_ALU | BPF_ADD | BPF_X, 0);
    }
    emit(program, BPF_LD | BPF_B | BPF_ABS, ip_header);
    emit(program, BPF_ALU | BPF_RSH | BPF_K, 4);
    emit(program, BPF_JMP | BPF_JEQ | BPF_K, IPVERSION, 0, 2);
    emit(program, BPF_LD | BPF_W | BPF_ABS, ip_header + offsetof(iphdr, saddr));
    emit(program, BPF_JMP | BPF_JA, ipv6.size());
    program.insert(program.end(), ipv6.begin(), ipv6.end());
}

uint32_t random_odd_number() {
    auto number = static_cast<uint32_t>(mix(now(), 0));
    [[maybe_unused]] const ssize_t length = getrandom(&number, sizeof number, GRND_NONBLOCK);
    return number | 1U;
}

}  // namespace

HostFilter::HostFilter(std::span<const IpAddress> hosts) : multiplier_(random_odd_number()) {
    std::vector<uint32_t> keys;
    for (const IpAddress& host : hosts) keys.push_back(key_of(host));
    std::sort(keys.begin(), keys.end());
    for (const uint32_t key : keys) {
        if (ranges_.empty() || key - ranges_.back().last > 1) ranges_.push_back({key, key});
        ranges_.back().last = key;
    }
}

uint32_t HostFilter::key_of(const IpAddress& address) const {
    uint32_t key = 0;
    const size_t size = address.family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr);
    for (size_t offset = 0; offset < size; offset += sizeof key)
        key = key * multiplier_ + ntohl(load_bytes<uint32_t>(&address.bytes[offset]));
    return key;
}

bool HostFilter::try_attach(int listener) const {
    FilterProgram program;
    emit(program, BPF_LD | BPF_B | BPF_ABS, tcp_flags);
    emit(program, BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 1, 0);
    emit(program, BPF_RET | BPF_K, whole_packet);
    emit_key_of_source(program, multiplier_);
    for (size_t start = 0; start < ranges_.size(); start += ranges_per_block) {
        const auto block = std::span(ranges_).subspan(start, std::min(ranges_per_block, ranges_.size() - start));
        size_t to_admission = 1;  // what lies between the next instruction and the return that ends the block
        for (const Range& range : block) to_admission += range.first == range.last ? 1 : 2;
        for (const Range& range : block) {
            if (range.first == range.last) {
                emit(program, BPF_JMP | BPF_JEQ | BPF_K, range.first, --to_admission, 0);
            } else {
                emit(program, BPF_JMP | BPF_JGE | BPF_K, range.first, 0, 1);
                emit(program, BPF_JMP | BPF_JGT | BPF_K, range.last, 0, to_admission -= 2);
            }
        }
        emit(program, BPF_JMP | BPF_JA, 1);
        emit(program, BPF_RET | BPF_K, whole_packet);
    }
    emit(program, BPF_RET | BPF_K, 0);
    errno = ENOMEM;
    const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
    return program.size() <= BPF_MAXINSNS &&
           setsockopt(listener, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0;
}

// Closes the smallest quarter of the gaps.
void HostFilter::join_nearest_ranges() {
    std::vector<uint32_t> gaps;
    for (size_t i = 1; i < ranges_.size(); i++) gaps.push_back(ranges_[i].first - ranges_[i - 1].last);
    std::sort(gaps.begin(), gaps.end());
    const uint32_t widest = gaps[gaps.size() / 4];
    std::vector<Range> joined;
    for (const Range& range : ranges_) {
        if (joined.empty() || range.first - joined.back().last > widest) joined.push_back(range);
        joined.back().last = range.last;
    }
    ranges_ = std::move(joined);
    is_exact_ = false;
}

bool HostFilter::attach(int listener) {
    while (!try_attach(listener)) {
        if (errno != ENOMEM || ranges_.size() < 2) return false;
        join_nearest_ranges();
    }
    return true;
}

}  // namespace quietus
