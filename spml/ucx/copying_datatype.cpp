#include "spml/ucx/copying_datatype.h"

#include <algorithm>
#include <cstring>

#include "common/ending/failure.h"
#include "spml/memory/address.h"

namespace quietus::spml {
namespace {

Span& span_of(void* state) { return *static_cast<Span*>(state); }

constexpr ucp_generic_dt_ops_t copying_operations{
    .start_pack = [](void*, const void* buffer, size_t bytes) -> void* {
        return new Span{static_cast<char*>(const_cast<void*>(buffer)), bytes};
    },
    .start_unpack = [](void*, void* buffer, size_t bytes) -> void* {
        return new Span{static_cast<char*>(buffer), bytes};
    },
    .packed_size = [](void* state) { return span_of(state).size; },
    .pack =
        [](void* state, size_t offset, void* dest, size_t room) {
            const size_t bytes = std::min(room, span_of(state).size - offset);
            std::memcpy(dest, span_of(state).base + offset, bytes);
            return bytes;
        },
    .unpack =
        [](void* state, size_t offset, const void* source, size_t bytes) {
            std::memcpy(span_of(state).base + offset, source, bytes);
            return UCS_OK;
        },
    .finish = [](void* state) { delete &span_of(state); },
};

}  // namespace

void use_copying_datatype(ucp_request_param_t& parameters) {
    static const ucp_datatype_t datatype = [] {
        ucp_datatype_t made = 0;
        if (ucp_dt_create_generic(&copying_operations, nullptr, &made) != UCS_OK) fail("out of memory");
        return made;
    }();
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    parameters.datatype = datatype;
}

}  // namespace quietus::spml
