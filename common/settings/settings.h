// What the user can set through the environment.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quietus {

enum class DirectMode { on, heap, off };
enum class BatchMode { automatic, on, off };
enum class AtomicsMode { automatic, cpu, ucx };  // the first two are the same

struct Settings {
    std::optional<size_t> symmetric_size;
    bool version = false;
    bool info = false;
    bool debug = false;
    DirectMode direct = DirectMode::on;
    BatchMode batch = BatchMode::automatic;
    BatchMode relay = BatchMode::automatic;
    AtomicsMode atomics = AtomicsMode::cpu;
    int max_workers = 8;
    size_t forall_stack_size = size_t{256} << 10;
    bool check = false;
    int stress = 0;  // a seed, or 0 for off
    bool deadlock = true;
    double peer_timeout = 30;
    double fence_timeout = 10;
    double timeout = 0;
    std::string trace;  // empty, "on" for standard error, or the prefix of the files
    std::string profile;
    std::string timeline;
    bool race_stop = false;
    std::string race_suppressions;
};

struct SettingsResult {
    Settings settings;
    std::string error;  // about the first malformed value, with the accepted forms
    std::vector<std::string> warnings;
};

// `environment` is a null-terminated list of NAME=value, like `environ`.
SettingsResult read_settings(const char* const* environment);

// One row of the table of settings, as text for people.
struct SettingRow {
    std::string_view name;
    std::string_view forms;
    std::string_view meaning;
    std::string value;
};

std::vector<SettingRow> setting_rows(const Settings& settings);

// Every setting with its value and meaning, as lines of text.
std::string describe_settings(const Settings& settings);

}  // namespace quietus
