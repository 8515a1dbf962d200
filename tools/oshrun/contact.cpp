#include "tools/oshrun/contact.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "common/launch/pmi_line.h"

namespace quietus::oshrun {

std::string Contact::text() const {
    std::string all = greeting + ',' + secret + ',' + launcher + ',' + std::to_string(port) + ',' +
                      std::to_string(pes) + (has_input ? ",1" : ",0");
    for (const IpAddress& address : addresses) all += ',' + text_of(address);
    return all;
}

std::optional<Contact> Contact::parse(std::string_view text) {
    Contact contact;
    for (std::string* word : {&contact.greeting, &contact.secret, &contact.launcher}) {
        *word = take_word(text, ',');
        if (word->empty()) return std::nullopt;
    }
    contact.port = pmi::to_integer<uint16_t>(take_word(text, ',')).value_or(0);
    contact.pes = pmi::to_integer(take_word(text, ',')).value_or(-1);
    contact.has_input = take_word(text, ',') == "1";
    if (contact.port == 0 || contact.pes < 0) return std::nullopt;
    while (!text.empty()) {
        const std::string word(take_word(text, ','));
        IpAddress address{static_cast<sa_family_t>(word.find(':') == std::string::npos ? AF_INET : AF_INET6)};
        if (inet_pton(address.family, word.c_str(), address.bytes.data()) != 1) return std::nullopt;
        contact.addresses.push_back(address);
    }
    return contact;
}

std::string_view take_word(std::string_view& text, char separator) {
    const std::string_view word = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    return word;
}

std::string text_of(const IpAddress& address) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(address.family, address.bytes.data(), text.data(), text.size());
    return text.data();
}

}  // namespace quietus::oshrun
