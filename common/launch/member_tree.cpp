#include "common/launch/member_tree.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/output/message.h"
#include "common/system/clock.h"
#include "common/system/resources.h"
#include "common/system/tcp.h"
#include "config.h"

namespace quietus {
namespace {

constexpr size_t tree_radix = 8;

struct Hello {
    std::array<char, 24> version;
    int pe;
    int size;
    uint64_t host;
    uint64_t socket_name;  // which every user of the host can see
    uint64_t password;     // which only the members know; a child sends its own to its parent
    uint64_t address_count;
};

// With the name of an abstract socket.
sockaddr_un local_address(const Hello& member) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "quietus-group-%016lx", member.socket_name);
    return address;
}

class TreeBuilder {
public:
    TreeBuilder(const Membership& membership, double timeout) : group_(membership), timeout_(timeout) {}

    MemberTree build() {
        introduce();
        if (std::ranges::any_of(members_, [&](const Hello& other) { return other.host != own_.host; })) open_port();
        if (group_.pe != 0) connect_to_parent();
        gather({});  // now every child is in its parent's backlog
        accept_children();
        for (const MemberTree::Edge& edge : tree_.edges) fcntl(edge.socket.get(), F_SETFL, 0);
        return std::move(tree_);
    }

private:
    int parent() const { return parents_[group_.pe]; }
    bool is_remote(int pe) const { return members_[pe].host != own_.host; }

    // All members stop here. One line is enough, so the others give its speaker time before a launcher ends them all.
    [[noreturn]] static void refuse(bool speaks, const std::string& cause) {
        if (speaks) fail("%s", cause.c_str());
        sleep_for(second);
        end_job(failure_status);
    }

    void note_problem(const char* step) {
        if (problem_.empty()) problem_ = formatted("cannot %s: %s", step, strerror(errno));
    }

    // Each member's record also says whether it has met a problem, so that none waits for one that has given up.
    std::vector<std::string> gather(std::string_view record) noexcept {
        const std::string own = std::string(record) + (problem_.empty() ? 'y' : 'n');
        std::string all(own.size() * group_.size, '\0');
        if (const int result = group_.allgather(own.data(), all.data(), own.size(), group_.arg); result != 0)
            fail("allgather returned %d", result);
        std::vector<std::string> records;
        for (size_t at = 0; at < all.size(); at += own.size()) {
            const char verdict = all[at + record.size()];
            if (verdict == 'n')
                refuse(!problem_.empty() && (members_.empty() || at / own.size() == own_pe()), problem_);
            if (verdict != 'y') fail("allgather gave no data for PE %zu of %d", at / own.size(), group_.size);
            records.push_back(all.substr(at, record.size()));
        }
        return records;
    }
    size_t own_pe() const { return static_cast<size_t>(group_.pe); }

    void introduce() {
        own_ = {{}, group_.pe, group_.size, network_identity(), 0, 0, interfaces_.size()};
        std::string_view("Quietus " PACKAGE_VERSION).copy(own_.version.data(), own_.version.size());
        for (uint64_t* random : {&own_.socket_name, &own_.password}) {
            if (getrandom(random, sizeof *random, 0) < 0) note_problem("get a random number");
        }
        const sockaddr_un address = local_address(own_);
        const Descriptor& listener =
            listeners_.emplace_back(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        if (!listener || bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
            listen(listener.get(), SOMAXCONN) != 0)
            note_problem("open a socket for the other members");

        std::vector<uint64_t> hosts;
        for (const std::string& record : gather(bytes_of(own_))) {
            members_.push_back(Unpacker(record).value<Hello>());
            hosts.push_back(members_.back().host);
        }
        require_agreement();
        parents_ = parents_in_tree(hosts);
        tree_.tag = static_cast<uint32_t>(members_[0].socket_name);
    }

    void require_agreement() const {
        for (int pe = 0; pe < group_.size; pe++) {
            const Hello& member = members_[pe];
            const bool speaks = member.password == own_.password;
            if (member.version != members_[0].version) refuse(speaks, "the members run different versions of Quietus");
            if (member.size != members_[0].size)
                refuse(speaks, formatted("npes is %d here, but %d on PE 0", member.size, members_[0].size));
            if (member.pe == pe) continue;
            const std::string cause = formatted("pe is %d, but allgather has this process in place %d", member.pe, pe);
            refuse(speaks || std::ranges::count(members_, own_.password, &Hello::password) == 0, cause);
        }
        if (group_.pe < 0 || group_.pe >= group_.size || members_[group_.pe].password != own_.password)
            fail("allgather did not give this process its own data back as PE %d of %d", group_.pe, group_.size);
    }

    // Only a member with children on other hosts listens, and only until they have come.
    void open_port() {
        std::string contact(bytes_of(uint16_t{0}));
        for (int pe = 0; pe < group_.size && listeners_.size() == 1; pe++) {
            if (parents_[pe] != group_.pe || !is_remote(pe)) continue;
            errno = ENETDOWN;
            const Descriptor& listener = listeners_.emplace_back(bind_to_free_port(interfaces_));
            if (!listener || listen(listener.get(), SOMAXCONN) != 0)
                note_problem("open a TCP port for the members on other hosts");
            keep_alive(listener.get(), timeout_);
            contact = bytes_of(port_of(listener.get()));
        }
        for (const Interface& interface : interfaces_) contact += bytes_of(interface.address);
        const size_t most = std::ranges::max(members_, {}, &Hello::address_count).address_count;
        contact.resize(sizeof(uint16_t) + most * sizeof(IpAddress));
        const std::vector<std::string> contacts = gather(contact);
        if (group_.pe != 0) parents_contact_ = contacts[parent()];
    }

    Descriptor connect_to_other_host() const {
        Unpacker in(parents_contact_);
        const auto port = in.value<uint16_t>();
        std::vector<IpAddress> addresses(members_[parent()].address_count);
        for (IpAddress& address : addresses) address = in.value<IpAddress>();
        while (!addresses.empty()) {
            const IpAddress nearest = nearest_address(addresses, interfaces_);
            Descriptor socket = start_connection(nearest, port, timeout_);
            if (socket && has_connected(socket.get())) return socket;
            if (std::erase(addresses, nearest) == 0) break;
        }
        errno = EHOSTUNREACH;
        return {};
    }

    Descriptor connect_on_this_host() const {
        const sockaddr_un address = local_address(members_[parent()]);
        Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        if (!made || connect(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
        return made;
    }

    void connect_to_parent() {
        Descriptor socket = is_remote(parent()) ? connect_to_other_host() : connect_on_this_host();
        if (!socket || send(socket.get(), &own_.password, sizeof own_.password, MSG_NOSIGNAL) < 0)
            note_problem(formatted("connect to PE %d%s", parent(), is_remote(parent()) ? " over TCP" : "").c_str());
        tree_.edges.push_back({parent(), std::move(socket)});
    }

    // Whoever else has connected says nothing or the wrong thing, and is dropped.
    void accept_children() {
        std::map<uint64_t, int> awaited;
        for (int pe = 0; pe < group_.size; pe++) {
            if (parents_[pe] == group_.pe) awaited[members_[pe].password] = pe;
        }
        std::vector<Descriptor> callers;
        const auto all_have_come = [&] {
            for (const Descriptor& listener : listeners_) {
                while (Descriptor caller{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)})
                    callers.push_back(std::move(caller));
            }
            for (Descriptor& caller : callers) {
                uint64_t password = 0;
                if (recv(caller.get(), &password, sizeof password, 0) != sizeof password) continue;
                Descriptor known = std::move(caller);
                if (auto child = awaited.extract(password)) tree_.edges.push_back({child.mapped(), std::move(known)});
            }
            return awaited.empty();
        };
        if (!sleep_until(all_have_come, from_seconds(timeout_)))
            fail("the connection from PE %d did not arrive within SHMEM_PEER_TIMEOUT", awaited.begin()->second);
    }

    const Membership& group_;
    double timeout_;
    std::vector<Interface> interfaces_ = usable_interfaces();
    std::string problem_;
    Hello own_{};
    std::vector<Hello> members_;
    std::vector<int> parents_;
    std::string parents_contact_;
    std::vector<Descriptor> listeners_;
    MemberTree tree_;
};

}  // namespace

std::vector<int> parents_in_tree(const std::vector<uint64_t>& hosts) {
    std::map<uint64_t, std::vector<int>> members_of;
    std::vector<int> first_members;
    std::vector<int> parents;
    for (const uint64_t host : hosts) {
        const int pe = static_cast<int>(parents.size());
        std::vector<int>& neighbours = members_of[host];
        const std::vector<int>& earlier = neighbours.empty() ? first_members : neighbours;
        parents.push_back(earlier.empty() ? -1 : earlier[(earlier.size() - 1) / tree_radix]);
        if (neighbours.empty()) first_members.push_back(pe);
        neighbours.push_back(pe);
    }
    return parents;
}

MemberTree form_tree(const Membership& membership, double timeout) {
    if (membership.size < 1) fail("npes is %d, but a group has at least one member", membership.size);
    if (membership.allgather == nullptr) fail("allgather is NULL");
    return TreeBuilder(membership, timeout).build();
}

}  // namespace quietus
