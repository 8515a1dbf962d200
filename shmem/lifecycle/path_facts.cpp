#include "common/system/path_facts.h"

#include "shmem/lifecycle/runtime.h"

void quietus_describe_path(quietus::PathFacts* facts) {
    using namespace quietus;
    spml::Fabric& fabric = runtime().fabric;
    const auto as_text = [](const std::string& from) {
        PathFacts::Text text{};
        from.copy(text.data(), text.size() - 1);
        return text;
    };
    *facts = {as_text(fabric.description().path),  as_text(fabric.description().atomics),
              as_text(fabric.devices_in_use()),    fabric.directory().machines() > 1,
              fabric.memory().shares_everything(), fabric.machine().board().oversubscribed,
              fabric.channels().batches_puts};
}
