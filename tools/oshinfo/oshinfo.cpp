// oshinfo: what this installation is, what UCX finds on this host, and what the environment sets.
#include <event2/event.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>

#include "common/settings/settings.h"
#include "common/settings/settings_values.h"
#include "config.h"
#include "spml/devices.h"

namespace quietus {
namespace {

constexpr const char* usage =
    "Usage: oshinfo [--version | --parsable | --compat-prefix | --help]\n"
    "Print Quietus's version and build, the transports that UCX finds on this host,\n"
    "the way that a job would take between hosts, and every setting with its value and meaning.\n"
    "\n"
    "  -V, --version        only the version\n"
    "      --parsable       only the settings, a line each, with tabs between the name,\n"
    "                       the value, the default, the accepted forms and the meaning\n"
    "      --compat-prefix  only the prefix for builds that expect include/shmem.h\n"
    "                       and lib/libsma or lib/liboshmem\n"
    "  -h, --help           this text\n";

#ifdef HAVE_ON_EXIT
constexpr const char* exit_hook = "on_exit";
#else
constexpr const char* exit_hook = "atexit";
#endif

#ifdef __clang__
constexpr const char* compiler = "Clang " __clang_version__;
#else
constexpr const char* compiler = "GCC " __VERSION__;
#endif

using Transports = std::map<std::string, std::string>;  // each with its devices

void print_row(const std::string& name, const std::string& value) {
    printf("  %-19s %s\n", name.c_str(), value.c_str());
}

void print_version() { puts("Quietus " PACKAGE_VERSION ", OpenSHMEM 1.6"); }

void print_build() {
    puts("\nBuild");
    print_row("prefix", INSTALL_PREFIX);
    print_row("system", HOST_TYPE);
    print_row("compiler", compiler);
    print_row("Fortran", FORTRAN_COMPILER);
    print_row("sanitizer", *SANITIZER == '\0' ? "none" : SANITIZER);
    print_row("implicit finalize", exit_hook);
    print_row("UCX", std::string(ucp_get_version_string()) + " (built with " + std::to_string(UCP_API_MAJOR) + "." +
                         std::to_string(UCP_API_MINOR) + ")");
    print_row("libevent", event_get_version());
    print_row("PMIx headers", PMIX_HEADERS);
}

void add_domain(Transports& transports, uct_component_h component, const char* name) {
    uct_md_config_t* config = nullptr;
    if (uct_md_config_read(component, nullptr, nullptr, &config) != UCS_OK) return;
    uct_md_h domain = nullptr;
    const ucs_status_t opened = uct_md_open(component, name, config, &domain);
    uct_config_release(config);
    if (opened != UCS_OK) return;
    uct_tl_resource_desc_t* resources = nullptr;
    unsigned count = 0;
    if (uct_md_query_tl_resources(domain, &resources, &count) == UCS_OK) {
        for (unsigned i = 0; i < count; ++i) {
            std::string& devices = transports[resources[i].tl_name];
            devices.append(devices.empty() ? "" : ", ").append(resources[i].dev_name);
        }
        uct_release_tl_resource_list(resources);
    }
    uct_md_close(domain);
}

void add_component(Transports& transports, uct_component_h component) {
    uct_component_attr_t attributes{};
    attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    if (uct_component_query(component, &attributes) != UCS_OK || attributes.md_resource_count == 0) return;
    std::vector<uct_md_resource_desc_t> domains(attributes.md_resource_count);
    attributes.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    attributes.md_resources = domains.data();
    if (uct_component_query(component, &attributes) != UCS_OK) return;
    for (const uct_md_resource_desc_t& domain : domains) add_domain(transports, component, domain.md_name);
}

void print_transports() {
    Transports transports;
    uct_component_h* components = nullptr;
    unsigned count = 0;
    if (uct_query_components(&components, &count) == UCS_OK) {
        for (unsigned i = 0; i < count; ++i) add_component(transports, components[i]);
        uct_release_component_list(components);
    }
    puts("\nUCX's transports on this host, and their devices");
    for (const auto& [name, devices] : transports) print_row(name, devices);
    if (transports.empty()) puts("  none");
    for (const char* name : {"UCX_TLS", "UCX_NET_DEVICES"}) {
        if (const char* value = getenv(name)) printf("  Jobs are limited to %s=%s.\n", name, printable(value).c_str());
    }
}

void print_path(const Settings& settings) {
    puts("\nA job on several hosts like this one");
    fflush(stdout);
    const spml::PathDescription way = spml::describe_path_between_machines(settings);
    print_row("RDMA device", way.device.empty() ? "none" : way.device);
    print_row("transfers", way.path);
    print_row("atomics by", way.atomics);
}

void print_parsable(const Settings& settings) {
    const std::vector<SettingRow> rows = setting_rows(settings);
    const std::vector<SettingRow> defaults = setting_rows(Settings());
    for (size_t i = 0; i < rows.size(); ++i) {
        printf("%s\t%s\t%s\t%s\t%s\n", std::string(rows[i].name).c_str(), rows[i].value.c_str(),
               defaults[i].value.c_str(), std::string(rows[i].forms).c_str(), std::string(rows[i].meaning).c_str());
    }
}

int complain(const std::string& sentence, int status) {
    fprintf(stderr, "oshinfo: %s\n", sentence.c_str());
    return status;
}

// Relative to this program, so that an installation can be moved.
int print_compat_prefix() {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path bin = fs::read_symlink("/proc/self/exe", error).parent_path();
    const fs::path prefix = (bin / fs::path(COMPAT_PREFIX).lexically_relative(BIN_DIRECTORY)).lexically_normal();
    if (!fs::is_directory(prefix, error))
        return complain(printable(prefix.string()) + " is missing; run make install", 1);
    puts(prefix.c_str());
    return 0;
}

int run(std::string_view option) {
    if (option == "-h" || option == "--help") {
        fputs(usage, stdout);
        return 0;
    }
    if (option == "-V" || option == "--version") {
        print_version();
        return 0;
    }
    if (option == "--compat-prefix") return print_compat_prefix();
    if (!option.empty() && option != "--parsable") {
        return complain("unknown option \"" + printable(option) + "\"; see oshinfo --help", 2);
    }
    const SettingsResult result = read_settings(environ);
    if (!result.error.empty()) return complain(result.error, 1);
    if (option.empty()) {
        print_version();
        print_build();
        print_transports();
        print_path(result.settings);
        printf("\nSettings\n%s", describe_settings(result.settings).c_str());
    } else {
        print_parsable(result.settings);
    }
    fflush(stdout);  // so that the warnings come last, where they are seen
    for (const std::string& warning : result.warnings) complain("warning: " + warning, 0);
    return 0;
}

}  // namespace
}  // namespace quietus

int main(int argc, char** argv) {
    if (argc > 2) return quietus::complain("give at most one option; see oshinfo --help", 2);
    const int status = quietus::run(argc == 2 ? argv[1] : "");
    if (fflush(stdout) != 0 || ferror(stdout) != 0) {
        return quietus::complain(std::string("cannot write the output: ") + strerror(errno), 1);
    }
    return status;
}
