// libFuzzer's entry for the batch reader: it stays in bounds, and a refused batch changes nothing.
#include <cstdlib>

#include "tests/unit/batch_fixture.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static const quietus::spml::BatchFixture untouched;
    quietus::spml::BatchFixture target;
    const bool refused = !target.receive({reinterpret_cast<const char*>(data), size});
    if (refused && (target.memory != untouched.memory || !target.messages.empty())) abort();
    return 0;
}
