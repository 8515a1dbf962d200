#include "shmem/watch/control.h"

#include "common/base/packing.h"

namespace quietus {
namespace {

using MessageKind = spml::Messages::Kind;

// News of a departure must not overtake the messages of the collectives that the PE did enter.
MessageKind kind_for(Topic topic) { return topic == Topic::departure ? MessageKind::aside : MessageKind::urgent; }

uint64_t answer_tag(Topic topic, int pe) {
    return mix(~static_cast<uint64_t>(topic), topic == Topic::departure ? pe : 0);
}

}  // namespace

Control::Control(spml::Fabric& fabric) : fabric_(fabric) {
    if (!fabric.uses_ucx()) return;
    trigger_ = std::make_unique<Trigger>(fabric.loop(), [this] { handle_requests(); });
    fabric.messages().on_control_message(trigger_.get());
}

void Control::handle_requests() {
    while (const std::optional<std::string> message = fabric_.messages().take(spml::control_tag)) {
        Unpacker in(*message);
        const auto topic = in.value<uint8_t>();
        const int source = in.value<int>();
        if (in.ok() && topic < handlers_.size() && source >= 0 && source < fabric_.size())
            handlers_[topic](source, in.rest());
    }
}

void Control::ask(int pe, Topic topic, std::string_view request) {
    std::string message(bytes_of(topic));
    message.append(bytes_of(fabric_.own_pe())).append(request);
    fabric_.messages().post(pe, spml::control_tag, std::move(message), kind_for(topic));
}

int Control::ask_machines(Topic topic, std::string_view request) {
    const spml::Directory& directory = fabric_.directory();
    for (int machine = 0; machine < directory.machines(); machine++) {
        if (machine != directory.own_machine()) ask(directory.pes_of_machine(machine)[0], topic, request);
    }
    return directory.machines() - 1;
}

void Control::answer(int pe, Topic topic, std::string_view reply) {
    fabric_.messages().post(pe, answer_tag(topic, fabric_.own_pe()), std::string(reply), kind_for(topic));
}

std::optional<std::string> Control::take_answer(Topic topic, int pe) {
    if (!fabric_.uses_ucx()) return std::nullopt;
    return fabric_.messages().take(answer_tag(topic, pe));
}

}  // namespace quietus
