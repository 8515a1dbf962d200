// The options about placement, as Open MPI and Hydra spell them.
#include <deque>

#include "common/settings/settings_values.h"
#include "tools/oshrun/option.h"

namespace quietus::oshrun {
namespace {

// "ppr:2:socket:PE=4,SPAN" has five.
std::deque<std::string_view> fields_of(std::string_view text) {
    std::deque<std::string_view> fields;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find_first_of(":,", start), text.size());
        fields.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return fields;
}

std::string_view take_field(std::deque<std::string_view>& fields) {
    if (fields.empty()) return {};
    const std::string_view field = fields.front();
    fields.pop_front();
    return field;
}

bool is_any_of(std::string_view field, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_word(field, word); });
}

std::optional<Level> level_named(std::string_view field) {
    if (is_word(field, "hwthread")) return Level::hwthread;
    if (is_word(field, "core")) return Level::core;
    if (is_word(field, "l3cache")) return Level::l3cache;
    if (is_word(field, "numa")) return Level::numa;
    if (is_any_of(field, {"socket", "package"})) return Level::socket;
    return std::nullopt;
}

std::optional<int> count_in(std::string_view field) { return parse_integer(field, 1, max_pes); }

// Open MPI's PE=4, Hydra's core:4, and the words for what oshrun does anyway.
bool read_modifiers(const std::deque<std::string_view>& fields, std::optional<Level> level, Placement& placement) {
    for (const std::string_view field : fields) {
        if (is_any_of(field, {"oversubscribe", "nooversubscribe", "span", "overload-allowed", "if-supported"}))
            continue;
        const bool named = is_word(field.substr(0, 3), "pe=");
        placement.cores_per_pe = count_in(field.substr(named ? 3 : 0));
        if (!placement.cores_per_pe || (!named && level != Level::core && level != Level::hwthread)) return false;
    }
    return true;
}

bool read_binding(std::deque<std::string_view> fields, Placement& placement) {
    const std::string_view name = take_field(fields);
    placement.bind_to = is_word(name, "none") ? Level::host : level_named(name);
    return placement.bind_to && read_modifiers(fields, placement.bind_to, placement);
}

bool read_mapping(std::deque<std::string_view> fields, Placement& placement) {
    std::string_view name = take_field(fields);
    placement.per_object.reset();
    if (is_word(name, "ppr")) {
        placement.per_object = count_in(take_field(fields));
        if (!placement.per_object) return false;
        name = take_field(fields);
    }
    placement.map_by = is_word(name, "node") ? Level::host : level_named(name);
    const bool in_order = is_any_of(name, {"slot", ""}) && !placement.per_object;
    if (!placement.map_by && !in_order) return false;
    if (placement.map_by == Level::host && placement.per_object) {
        placement.per_host = std::exchange(placement.per_object, std::nullopt);
        placement.map_by.reset();
    }
    return read_modifiers(fields, placement.map_by, placement);
}

}  // namespace

bool apply_to_placement(Option& option, Placement& placement) {
    if (option.is({"bind-to"})) {
        if (!read_binding(fields_of(option.value()), placement)) {
            option.expected("hwthread, core, l3cache, numa, socket or none");
        }
    } else if (option.is({"map-by"})) {
        if (!read_mapping(fields_of(option.value()), placement)) {
            option.expected(
                "[ppr:N:]OBJECT[:PE=N], where OBJECT is slot, hwthread, core, l3cache, numa, socket or node");
        }
    } else if (option.is({"c", "cpus-per-proc", "cpus-per-rank", "cpus-per-task"})) {
        placement.cores_per_pe = option.count("cores");
    } else if (option.is({"ppn", "perhost", "npernode", "N"})) {
        placement.per_host = option.count("PEs");
    } else if (option.is_flag({"report-bindings"})) {
        placement.report = true;
    } else {
        return false;
    }
    return true;
}

}  // namespace quietus::oshrun
