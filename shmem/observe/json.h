// Writes JSON.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace quietus::profile {

// Quoted, valid UTF-8 whatever `text` holds, and free of anything that means something inside an HTML script element.
std::string json_string(std::string_view text);

template <class Items, class Show>
std::string json_list(const Items& items, std::string_view separator, Show show) {
    std::string text;
    for (const auto& item : items) text.append(text.empty() ? "" : separator).append(show(item));
    return "[" + text + "]";
}

class JsonObject {
public:
    JsonObject& number(std::string_view name, uint64_t value) { return json(name, std::to_string(value)); }
    JsonObject& text(std::string_view name, std::string_view value) { return json(name, json_string(value)); }
    JsonObject& json(std::string_view name, std::string_view value);
    std::string done() const { return "{" + members_ + "}"; }

private:
    std::string members_;
};

}  // namespace quietus::profile
