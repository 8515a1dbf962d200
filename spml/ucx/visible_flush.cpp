#include "spml/ucx/visible_flush.h"

#include "common/ending/ending.h"
#include "spml/ucx/handles.h"

namespace quietus::spml {
namespace {

struct VisibleFlush : Request {
    VisibleFlush(Request& done, Endpoint* endpoint, uint64_t address, RemoteKey* key)
        : done(done), endpoint(endpoint), address(address), key(key) {}

    Request& done;
    Endpoint* endpoint;
    uint64_t address;
    RemoteKey* key;
    char answer = 0;
};

// Not sent right behind the puts: UCX may give it another of the card's queues, where it could overtake them.
void read_back(Request& flushed, void* /*argument*/) {
    auto* flush = static_cast<VisibleFlush*>(&flushed);
    Request& done = flush->done;
    if (!peers_may_leave()) {
        UcxOperation operation(*flush, flush->pe());
        operation.track(ucp_get_nbx(to_ucx(flush->endpoint), &flush->answer, 1, flush->address,
                                    reinterpret_cast<ucp_rkey_h>(flush->key), &operation.parameters));
    }
    delete_when_done(flush, &done);
    done.finish_part();
}

}  // namespace

void flush_until_visible(Request& done, int pe, Endpoint* endpoint, uint64_t address, RemoteKey* key) {
    auto* flush = new VisibleFlush(done, endpoint, address, key);
    done.add_part(pe);
    UcxOperation operation(*flush, pe);
    operation.track(ucp_ep_flush_nbx(to_ucx(endpoint), &operation.parameters));
    flush->then(read_back);
}

}  // namespace quietus::spml
