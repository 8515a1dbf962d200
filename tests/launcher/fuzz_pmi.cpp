// libFuzzer target for the PMI-1 line parser and oshrun's server. The bytes 1 to 3 choose which PE sends what follows.
#include <cstdint>
#include <cstdlib>

#include "tools/oshrun/pmi_server.h"

namespace {

using quietus::oshrun::PmiServer;
namespace pmi = quietus::pmi;

constexpr int pes = 3;

void require(bool condition) {
    if (!condition) abort();
}

// Whatever it is sent, the server answers in single valid lines, and never a PE that it has dismissed.
class Checker final : public PmiServer::Listener {
    bool reply(int pe, std::string_view line) override {
        require(!dismissed_.at(static_cast<size_t>(pe)) && line.ends_with('\n'));
        require(pmi::Line::parse(line.substr(0, line.size() - 1)).has_value());
        return ++replies_ % 64 != 0;
    }
    void aborted(int pe, int /*status*/) override { dismiss(pe); }
    void broke_protocol(int pe, const std::string& how) override {
        require(how.find('\n') == std::string::npos);
        dismiss(pe);
    }
    void dismiss(int pe) {
        require(!dismissed_.at(static_cast<size_t>(pe)));
        dismissed_[static_cast<size_t>(pe)] = true;
    }

    std::vector<bool> dismissed_ = std::vector<bool>(pes);
    int replies_ = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    std::string_view input(reinterpret_cast<const char*>(data), size);
    if (const auto bytes = pmi::from_hex(input)) require(pmi::from_hex(pmi::to_hex(*bytes)) == bytes);

    Checker checker;
    PmiServer server(pes, "job", checker);
    for (int pe = 0;;) {
        const size_t end = input.find_first_of("\1\2\3");
        server.receive(pe, input.substr(0, end));
        if (end == std::string_view::npos) return 0;
        pe = input[end] - 1;
        input.remove_prefix(end + 1);
    }
}
