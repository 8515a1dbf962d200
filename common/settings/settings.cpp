// The table of settings, and the reading and describing that it drives.
#include "common/settings/settings.h"

#include <algorithm>
#include <array>

#include "common/settings/settings_names.h"
#include "common/settings/settings_values.h"

namespace quietus {
namespace {

// How one member of Settings is read from text and shown as text.
struct Field {
    std::string_view forms;
    bool (*read)(std::string_view text, Settings& settings);
    std::string (*show)(const Settings& settings);
};

template <typename Member, typename Value>
bool assign(Member& member, const std::optional<Value>& value) {
    if (value) member = *value;
    return value.has_value();
}

template <bool Settings::*member>
constexpr Field switch_field{
    "on/off, yes/no, true/false or 1/0",
    [](std::string_view text, Settings& settings) { return assign(settings.*member, parse_switch(text)); },
    [](const Settings& settings) -> std::string { return settings.*member ? "on" : "off"; }};

template <bool Settings::*member>
constexpr Field presence_field{
    "any value, even 0", [](std::string_view /*text*/, Settings& settings) { return settings.*member = true; },
    [](const Settings& settings) -> std::string { return settings.*member ? "set" : "unset"; }};

template <double Settings::*member, bool may_be_zero>
constexpr Field seconds_field{
    may_be_zero ? "a time such as 90, 2.5s or 2m, or 0 for no limit" : "a time above 0, such as 90, 2.5s or 2m",
    [](std::string_view text, Settings& settings) {
        const std::optional<double> seconds = parse_seconds(text);
        return (may_be_zero || seconds != 0.0) && assign(settings.*member, seconds);
    },
    [](const Settings& settings) { return format_seconds(settings.*member); }};

// `words` are in the order of the enumeration. Those that are switches are accepted in every spelling.
template <auto member, const auto& words>
constexpr Field choice_field(std::string_view forms) {
    return {forms,
            [](std::string_view text, Settings& settings) {
                if (const std::optional<bool> on = parse_switch(text)) text = *on ? "on" : "off";
                const auto word = std::find_if(words.begin(), words.end(), [&](auto w) { return is_word(text, w); });
                if (word == words.end()) return false;
                settings.*member = std::remove_reference_t<decltype(settings.*member)>(word - words.begin());
                return true;
            },
            [](const Settings& settings) { return std::string(words[static_cast<size_t>(settings.*member)]); }};
}

constexpr std::array direct_words{"on", "heap", "off"};
constexpr std::array batch_words{"auto", "on", "off"};
constexpr std::array atomics_words{"auto", "cpu", "ucx"};

constexpr Field size_field{
    "a number of bytes below 2^63 with an optional K, M, G or T, such as 1048576, 512M or 1.5G",
    [](std::string_view text, Settings& settings) { return assign(settings.symmetric_size, parse_size(text)); },
    [](const Settings& settings) { return settings.symmetric_size ? format_size(*settings.symmetric_size) : "unset"; }};

constexpr Field stack_field{"a size from 64K to 1G, such as 512K",
                            [](std::string_view text, Settings& settings) {
                                const std::optional<size_t> size = parse_size(text);
                                return size >= size_t{64} << 10 && size <= size_t{1} << 30 &&
                                       assign(settings.forall_stack_size, size);
                            },
                            [](const Settings& settings) { return format_size(settings.forall_stack_size); }};

constexpr Field workers_field{
    "a whole number from 1 to 62",
    [](std::string_view text, Settings& settings) { return assign(settings.max_workers, parse_integer(text, 1, 62)); },
    [](const Settings& settings) { return std::to_string(settings.max_workers); }};

constexpr Field stress_field{"a seed from 1 to 1000000000, or 0 for off",
                             [](std::string_view text, Settings& settings) {
                                 if (const std::optional<bool> on = parse_switch(text)) text = *on ? "1" : "0";
                                 return assign(settings.stress, parse_integer(text, 0, 1'000'000'000));
                             },
                             [](const Settings& settings) { return std::to_string(settings.stress); }};

constexpr Field trace_field{
    "on, off or the prefix of the files",
    [](std::string_view text, Settings& settings) {
        if (const std::optional<bool> on = parse_switch(text)) text = *on ? "on" : "";
        settings.trace = text;
        return true;
    },
    [](const Settings& settings) { return settings.trace.empty() ? "off" : printable(settings.trace); }};

// "on" stands for `usual_name`.
template <std::string Settings::*member, const std::string_view& usual_name>
constexpr Field file_field(std::string_view forms) {
    return {forms,
            [](std::string_view text, Settings& settings) {
                if (const std::optional<bool> on = parse_switch(text)) text = *on ? usual_name : "";
                settings.*member = text;
                return true;
            },
            [](const Settings& settings) { return (settings.*member).empty() ? "off" : printable(settings.*member); }};
}

constexpr std::string_view usual_profile = "quietus-profile.html";
constexpr std::string_view usual_timeline = "quietus-timeline.json";
constexpr Field profile_field = file_field<&Settings::profile, usual_profile>(
    "a file name such as run.html, on (which means quietus-profile.html) or off");
constexpr Field timeline_field = file_field<&Settings::timeline, usual_timeline>(
    "a file name such as timeline.json, on (which means quietus-timeline.json) or off");

constexpr Field suppressions_field{
    "a file name", [](std::string_view text, Settings& settings) { return settings.race_suppressions = text, true; },
    [](const Settings& settings) {
        return settings.race_suppressions.empty() ? "unset" : printable(settings.race_suppressions);
    }};

struct Setting {
    std::string_view name;
    std::string_view old_name;  // only the specification's own settings have one
    Field field;
    std::string_view meaning;
};

// After a change here, `make update-settings-pages` rewrites the manual's two copies.
constexpr std::array table{
    Setting{"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE", size_field,
            "The size of each PE's symmetric heap. Unset, the heap can grow to the PE's share of the host's memory."},
    Setting{"SHMEM_VERSION", "SMA_VERSION", presence_field<&Settings::version>,
            "Print the library's version at start-up."},
    Setting{"SHMEM_INFO", "SMA_INFO", presence_field<&Settings::info>,
            "Print every setting with its value and meaning at start-up."},
    Setting{"SHMEM_DEBUG", "SMA_DEBUG", presence_field<&Settings::debug>,
            "Print what the library decides as it starts and ends."},
    Setting{"SHMEM_DIRECT", "", choice_field<&Settings::direct, direct_words>("on, heap or off"),
            "Let PEs on one host reach each other's memory with loads and stores. With heap, global variables go "
            "through UCX; with off, everything does."},
    Setting{"SHMEM_BATCH", "", choice_field<&Settings::batch, batch_words>("auto, on or off"),
            "Send small operations through UCX in batches. With auto, where a device does RMA itself, only "
            "long streams and sessions that ask for it are batched."},
    Setting{"SHMEM_RELAY", "", choice_field<&Settings::relay, batch_words>("auto, on or off"),
            "Send the batches for all PEs of another host through one of them, so that a PE needs a connection and "
            "a buffer for each host, not for each PE. With auto, jobs of more than 256 PEs do."},
    Setting{
        "SHMEM_ATOMICS", "", choice_field<&Settings::atomics, atomics_words>("auto, cpu or ucx"),
        "Who executes the job's atomics: CPUs, or UCX's native operations, which a card may execute. The value auto "
        "means cpu."},
    Setting{"SHMEM_MAX_WORKERS", "", workers_field,
            "How many UCX workers a PE makes for the program's contexts. Further contexts share them."},
    Setting{"SHMEM_FORALL_STACK_SIZE", "", stack_field,
            "The size of the stack of each iteration of shmemx_forall. Only the part that is used takes memory."},
    Setting{"SHMEM_CHECK", "", switch_field<&Settings::check>,
            "Add the costly checks, give the file and line of a mistake, and list what is left over at finalize."},
    Setting{"SHMEM_STRESS", "", stress_field,
            "For tests: switch iterations wherever that is allowed, and delay messages and remote calls at random."},
    Setting{"SHMEM_DEADLOCK", "", switch_field<&Settings::deadlock>,
            "End a job in which no PE can go on, and say what each waits for."},
    Setting{"SHMEM_PEER_TIMEOUT", "", seconds_field<&Settings::peer_timeout, false>,
            "The time within which a lost host or a cut link ends the job."},
    Setting{"SHMEM_FENCE_TIMEOUT", "", seconds_field<&Settings::fence_timeout, false>,
            "How long finalize waits for the launcher's fence before it warns and goes on."},
    Setting{"SHMEM_TIMEOUT", "", seconds_field<&Settings::timeout, true>,
            "The time after which each PE says where it is, and the job ends with status 124."},
    Setting{"SHMEM_TRACE", "", trace_field,
            "Write a line for each call: with on to standard error, with a prefix to the files PREFIX.0, PREFIX.1 "
            "and so on."},
    Setting{"SHMEM_PROFILE", "", profile_field,
            "At finalize or a timeout, write a page that shows where the time went, and beside it the same data as "
            "JSON."},
    Setting{"SHMEM_TIMELINE", "", timeline_field,
            "At finalize or a timeout, write every PE's calls and regions in the Trace Event format, for Perfetto."},
    Setting{"SHMEM_RACE_STOP", "", switch_field<&Settings::race_stop>,
            "In a program built with -fsanitize=shmem, end the job at the first race."},
    Setting{"SHMEM_RACE_SUPPRESSIONS", "", suppressions_field,
            "In such a program, report no race at the source lines that this file lists."},
};

std::string_view name_of(std::string_view entry) { return entry.substr(0, entry.find('=')); }

// The first entry wins, as with getenv.
std::optional<std::string_view> look_up(const std::vector<std::string_view>& entries, std::string_view name) {
    for (const std::string_view entry : entries) {
        if (name_of(entry) == name) return unquoted(entry.substr(name.size() + 1));
    }
    return std::nullopt;
}

void read_setting(const Setting& setting, const std::vector<std::string_view>& entries, SettingsResult& result) {
    const std::string_view name = look_up(entries, setting.name) ? setting.name : setting.old_name;
    const std::optional<std::string_view> text = look_up(entries, name);
    if (!text || (text->empty() && setting.old_name.empty())) return;
    if (setting.field.read(*text, result.settings) || !result.error.empty()) return;
    result.error.append(name).append("=\"").append(printable(*text)).append("\" is not valid: give ");
    result.error.append(setting.field.forms);
}

bool is_meant_for_us(std::string_view name) {
    const std::string upper = upper_case(name);
    if (upper.starts_with("SHMEM_")) return !belongs_to_another_library(upper);
    return std::any_of(table.begin(), table.end(), [&](const Setting& setting) { return setting.old_name == upper; });
}

std::vector<std::string> warn_of_unknown_names(const std::vector<std::string_view>& entries) {
    std::array<std::string_view, table.size()> known;
    std::transform(table.begin(), table.end(), known.begin(), [](const Setting& setting) { return setting.name; });
    std::vector<std::string> warnings;
    for (const std::string_view entry : entries) {
        const std::string_view name = name_of(entry);
        const auto is_named = [&](const Setting& setting) { return name == setting.name || name == setting.old_name; };
        if (!is_meant_for_us(name) || std::any_of(table.begin(), table.end(), is_named)) continue;
        std::string warning = printable(name) + " is not a setting and is ignored; did you mean ";
        warning.append(nearest_name(name, known)).append("? oshinfo lists them all");
        if (std::find(warnings.begin(), warnings.end(), warning) == warnings.end()) warnings.push_back(warning);
    }
    return warnings;
}

void append_wrapped(std::string& text, std::string_view words) {
    constexpr size_t width = 76;
    while (!words.empty()) {
        const size_t length = words.size() <= width ? words.size() : std::min(words.rfind(' ', width), width);
        text.append("    ").append(words.substr(0, length)).append("\n");
        words.remove_prefix(std::min(length + 1, words.size()));
    }
}

}  // namespace

SettingsResult read_settings(const char* const* environment) {
    std::vector<std::string_view> entries;
    for (; environment != nullptr && *environment != nullptr; ++environment) {
        const std::string_view entry = *environment;
        const bool ours = is_word(entry.substr(0, 6), "shmem_") || is_word(entry.substr(0, 4), "sma_");
        if (ours && entry.find('=') != std::string_view::npos) entries.push_back(entry);
    }
    SettingsResult result;
    for (const Setting& setting : table) read_setting(setting, entries, result);
    result.warnings = warn_of_unknown_names(entries);
    return result;
}

std::vector<SettingRow> setting_rows(const Settings& settings) {
    std::vector<SettingRow> rows;
    rows.reserve(table.size());
    for (const Setting& setting : table) {
        rows.push_back({setting.name, setting.field.forms, setting.meaning, setting.field.show(settings)});
    }
    return rows;
}

std::string describe_settings(const Settings& settings) {
    std::string text;
    for (const Setting& setting : table) {
        const std::string value = setting.field.show(settings);
        const std::string usual = setting.field.show(Settings());
        text.append(setting.name).append(" = ").append(value);
        if (value != usual) text.append(" (default: ").append(usual).append(")");
        text.append("\n");
        append_wrapped(text, setting.meaning);
        append_wrapped(text, std::string("Takes ").append(setting.field.forms).append("."));
    }
    return text;
}

}  // namespace quietus
