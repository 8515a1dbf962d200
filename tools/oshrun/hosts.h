// Host lists and host files, and how many PEs each host gets.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace quietus::oshrun {

struct Host {
    std::string name;
    int slots = 0;

    bool operator==(const Host&) const = default;
};

// Hosts in the order of their first mention. A mention without a count adds one slot. Bad input throws Error.
class HostList {
public:
    void add_list(std::string_view list);
    void add_file(const std::string& path);
    // `origin` names the text in messages.
    void add_lines(std::string_view text, const std::string& origin);

    void give_each(int slots);

    const std::vector<Host>& hosts() const { return hosts_; }
    int slots() const { return slots_; }

    // The hosts that get PEs, with the number of them in place of the slots. Slots are filled in order, and all of
    // them again as often as it takes.
    std::vector<Host> place(int pes) const;
    // The host of each PE when the hosts take turns, each for as long as it has slots.
    std::vector<Host> deal(int pes) const;

private:
    void add_entry(std::string_view entry, const std::string& origin);

    std::vector<Host> hosts_;
    std::unordered_map<std::string, size_t> index_;
    int slots_ = 0;
};

// In the order of their first mention, with the slots of all mentions.
std::vector<Host> each_once(const std::vector<Host>& hosts);

// `origin` names the file in messages. Throws Error.
std::string read_host_file(const std::string& path, const std::string& origin);

bool is_this_host(const std::string& name);
// One that means a different host wherever it is used.
bool is_loopback_name(const std::string& name);

}  // namespace quietus::oshrun
