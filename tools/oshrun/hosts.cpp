#include "tools/oshrun/hosts.h"

#include <arpa/inet.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>

#include "common/launch/pmi_line.h"
#include "tools/oshrun/options.h"
#include "tools/oshrun/system.h"

namespace quietus::oshrun {
namespace {

constexpr size_t largest_file = 16 << 20;
constexpr std::string_view accepted_forms = "; write HOST, HOST:N or HOST slots=N";

std::string lower_case(std::string text) {
    for (char& c : text) c = static_cast<char>(tolower(static_cast<unsigned char>(c)));
    return text;
}

void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
    std::string result;
    size_t start = 0;
    for (size_t found = 0; (found = text.find(old, start)) != std::string::npos; start = found + old.size()) {
        result.append(text, start, found - start).append(replacement);
    }
    text = result.append(text, start);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        parts.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return parts;
}

// Undoes what editors and Windows do to a plain file. Outside comments a host file is ASCII, so UTF-16 needs no more.
std::string plain_text(std::string_view bytes) {
    std::string text(bytes);
    if (const bool little = bytes.starts_with("\xff\xfe"); little || bytes.starts_with("\xfe\xff")) {
        text.clear();
        for (size_t i = 2; i + 1 < bytes.size(); i += 2) {
            const char low = bytes[little ? i : i + 1];
            text += bytes[little ? i + 1 : i] != 0 ? '?' : low == '\xa0' ? ' ' : low;
        }
    }
    replace_all(text, "\xef\xbb\xbf", "");
    replace_all(text, "\xc2\xa0", " ");
    replace_all(text, "\r\n", "\n");
    replace_all(text, "\r", "\n");
    if (text.ends_with('\x1a')) text.pop_back();
    return text;
}

// Splits at white space, except beside = and before a count's colon: "a : 2" and "slots = 2" are one word each.
std::vector<std::string> words_of(std::string_view entry) {
    std::vector<std::string> words;
    bool gap = true;
    for (const char c : entry) {
        if (isspace(static_cast<unsigned char>(c)) != 0) {
            gap = true;
            continue;
        }
        const bool joined =
            !words.empty() && (c == '=' || c == ':' || words.back().ends_with('=') ||
                               (words.back().ends_with(':') && isdigit(static_cast<unsigned char>(c)) != 0));
        if (gap && !joined) words.emplace_back();
        words.back() += c;
        gap = false;
    }
    return words;
}

bool is_ipv6(const std::string& name) {
    in6_addr address{};
    return name.find('\0') == std::string::npos && inet_pton(AF_INET6, name.c_str(), &address) == 1;
}

// The name goes onto other programs' command lines, so it must not look like an option.
bool is_host_name(const std::string& name) {
    const auto fits = [](unsigned char c) { return isalnum(c) != 0 || c == '-' || c == '.' || c == '_' || c == '@'; };
    return is_ipv6(name) ||
           (!name.empty() && name.size() <= UCHAR_MAX && name[0] != '-' && std::all_of(name.begin(), name.end(), fits));
}

// Cuts the count off "HOST:N" or "[IPV6]:N".
std::optional<std::string> take_count(std::string& word) {
    std::optional<std::string> count;
    if (const size_t colon = word.rfind(':'); colon != std::string::npos && !is_ipv6(word) && !word.ends_with(']')) {
        count = word.substr(colon + 1);
        word.resize(colon);
    }
    if (word.starts_with('[') && word.ends_with(']')) word = word.substr(1, word.size() - 2);
    return count;
}

}  // namespace

void HostList::add_entry(std::string_view entry, const std::string& origin) {
    const auto refuse = [&](const std::string& cause) { throw Error(origin + ": " + cause, status_usage); };
    const auto read_count = [&](const std::string& text) {
        const int count = pmi::to_integer(text).value_or(0);
        if (count < 1) refuse("the number of slots must be a whole number from 1, not " + in_quotes(text));
        return count;
    };

    const std::vector<std::string> words = words_of(entry);
    if (words.empty()) return;
    std::string name = words[0];
    std::optional<std::string> slots = take_count(name);
    if (!is_host_name(name)) refuse(in_quotes(words[0]) + " is not a host name" + std::string(accepted_forms));
    int most = 0;
    for (size_t i = 1; i < words.size(); i++) {
        const size_t equals = words[i].find('=');
        const std::string key = equals == std::string::npos ? "" : lower_case(words[i].substr(0, equals));
        if (key == "slots" || key == "cpu" || key == "count") {
            if (slots) refuse("the slots of " + name + " are given twice");
            slots = words[i].substr(equals + 1);
        } else if (key == "max_slots" || key == "max-slots") {
            most = read_count(words[i].substr(equals + 1));
        } else {
            refuse("cannot read " + in_quotes(words[i]) + " after " + name + std::string(accepted_forms));
        }
    }
    const int count = slots ? read_count(*slots) : std::max(most, 1);
    if (count > max_pes - slots_) refuse("more than " + std::to_string(max_pes) + " slots in all");

    const auto [known, is_new] = index_.emplace(lower_case(name), hosts_.size());
    if (is_new) hosts_.push_back({name, 0});
    hosts_[known->second].slots += count;
    slots_ += count;
}

void HostList::add_list(std::string_view list) {
    const int before = slots_;
    for (const std::string_view entry : split(list, ',')) add_entry(entry, "--host");
    if (slots_ == before) throw Error("--host names no host", status_usage);
}

void HostList::add_lines(std::string_view text, const std::string& origin) {
    const int before = slots_;
    const std::string plain = plain_text(text);
    int number = 0;
    for (const std::string_view line : split(plain, '\n')) {
        add_entry(line.substr(0, line.find('#')), origin + ", line " + std::to_string(++number));
    }
    if (slots_ == before) throw Error(origin + " names no host", status_usage);
}

std::string read_host_file(const std::string& path, const std::string& origin) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, 4096> block{};
    for (ssize_t count = 1; count != 0; text.append(block.data(), static_cast<size_t>(count))) {
        count = file ? read(file.get(), block.data(), block.size()) : -1;
        if (count < 0) throw Error("cannot read " + origin + ": " + strerror(errno), status_usage);
        if (text.size() > largest_file) throw Error(origin + " is too large to be a list of hosts", status_usage);
    }
    return text;
}

void HostList::add_file(const std::string& path) {
    const std::string origin = "host file " + in_quotes(path);
    add_lines(read_host_file(path, origin), origin);
}

std::vector<Host> HostList::place(int pes) const {
    std::vector<Host> placed;
    if (slots_ == 0) return placed;
    int rest = pes % slots_;
    for (const Host& host : hosts_) {
        const int extra = std::min(rest, host.slots);
        rest -= extra;
        if (const int count = pes / slots_ * host.slots + extra; count > 0) placed.push_back({host.name, count});
    }
    return placed;
}

std::vector<Host> HostList::deal(int pes) const {
    std::vector<Host> dealt;
    for (int round = 0; slots_ > 0 && std::ssize(dealt) < pes;
         round = std::ssize(dealt) % slots_ == 0 ? 0 : round + 1) {
        for (const Host& host : hosts_) {
            if (round < host.slots && std::ssize(dealt) < pes) dealt.push_back({host.name, 1});
        }
    }
    return dealt;
}

void HostList::give_each(int slots) {
    if (std::ssize(hosts_) * slots > max_pes)
        throw Error("more than " + std::to_string(max_pes) + " slots in all", status_usage);
    for (Host& host : hosts_) host.slots = slots;
    slots_ = static_cast<int>(hosts_.size()) * slots;
}

std::vector<Host> each_once(const std::vector<Host>& hosts) {
    std::vector<Host> merged;
    std::unordered_map<std::string, size_t> index;
    for (const Host& host : hosts) {
        const auto [known, is_new] = index.emplace(host.name, merged.size());
        if (is_new) merged.push_back({host.name, 0});
        merged[known->second].slots += host.slots;
    }
    return merged;
}

bool is_loopback_name(const std::string& name) {
    const std::string given = lower_case(name);
    return given == "localhost" || given == "localhost.localdomain" || given == "127.0.0.1" || given == "::1";
}

bool is_this_host(const std::string& name) {
    std::array<char, HOST_NAME_MAX + 1> buffer{};
    gethostname(buffer.data(), buffer.size() - 1);
    const std::string own = lower_case(buffer.data());
    const std::string given = lower_case(name);
    return is_loopback_name(name) || given == own || given == own.substr(0, own.find('.')) ||
           given.starts_with(own + '.');
}

}  // namespace quietus::oshrun
