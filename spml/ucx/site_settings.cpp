// UCX's own parser is asked, since it knows where the files are and which of their sections apply to this processor.
#include "spml/ucx/site_settings.h"

#include <ucp/api/ucp.h>
extern "C" {
#include <ucs/config/parser.h>
}

#include <array>
#include <cstring>

namespace quietus::spml {
namespace {

// The parser is no stable part of UCX, and the UCX that is loaded may be newer than the one that Quietus was built
// with, as when an MPI brings its own. Its structures have grown at their ends, so zeros follow each of ours.
template <class T>
using Padded = std::array<T, 3>;

ucs_status_t fill_options(void* options, ucs_config_global_list_entry_t& table) {
    using TakesFields = ucs_status_t(void*, ucs_config_field_t*, const char*, const char*, int);
    using TakesTable = ucs_status_t(void*, ucs_config_global_list_entry_t*, const char*, int);
    void* const fill = reinterpret_cast<void*>(ucs_config_parser_fill_opts);
    if (strverscmp(ucp_get_version_string(), "1.15") < 0)
        return reinterpret_cast<TakesFields*>(fill)(options, table.table, "UCX_", table.prefix, 0);
    return reinterpret_cast<TakesTable*>(fill)(options, &table, "UCX_", 0);
}

}  // namespace

std::string chosen_ucx_setting(const std::string& name) {
    Padded<ucs_config_field_t> fields{{{name.c_str(), "", "", 0, UCS_CONFIG_TYPE_STRING}}};
    Padded<ucs_config_global_list_entry_t> tables{};
    ucs_config_global_list_entry_t& table = tables[0];
    table.name = table.prefix = "";
    table.table = fields.data();
    table.size = sizeof(char*);
    char* value = nullptr;
    if (fill_options(static_cast<void*>(&value), table) != UCS_OK) return {};
    std::string chosen = value;
    ucs_config_parser_release_opts(static_cast<void*>(&value), fields.data());
    return chosen;
}

}  // namespace quietus::spml
