// UCX's own parser is asked, since it knows where the files are and which of their sections apply to this processor.
#include "spml/ucx/site_settings.h"

#include <ucs/type/status.h>
extern "C" {
#include <ucs/config/parser.h>
}

#include <array>

namespace quietus::spml {
namespace {

// UCX 1.13 takes the fields, and later versions a description of their table.
template <class Table>
ucs_status_t fill_options(void* options, Table* table) {
    if constexpr (requires { ucs_config_parser_fill_opts(options, table, "UCX_", 0); }) {
        return ucs_config_parser_fill_opts(options, table, "UCX_", 0);
    } else {
        return ucs_config_parser_fill_opts(options, table->table, "UCX_", table->prefix, 0);
    }
}

}  // namespace

std::string chosen_ucx_setting(const std::string& name) {
    std::array<ucs_config_field_t, 2> fields{{{name.c_str(), "", "", 0, UCS_CONFIG_TYPE_STRING}, {}}};
    ucs_config_global_list_entry_t table{};
    table.name = table.prefix = "";
    table.table = fields.data();
    table.size = sizeof(char*);
    char* value = nullptr;
    if (fill_options(static_cast<void*>(&value), &table) != UCS_OK) return {};
    std::string chosen = value;
    ucs_config_parser_release_opts(static_cast<void*>(&value), fields.data());
    return chosen;
}

}  // namespace quietus::spml
