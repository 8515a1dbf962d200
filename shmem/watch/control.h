// Requests about the job itself, which another PE's progress thread answers whatever its program is doing.
#pragma once

#include <functional>

#include "spml/fabric.h"

namespace quietus {

enum class Topic : uint8_t { departure, examination, report, global_exit, leave, profile, count };

class Control {
public:
    using Handler = std::function<void(int source, std::string_view request)>;

    explicit Control(spml::Fabric& fabric);
    void serve(Topic topic, Handler handler) { handlers_[static_cast<size_t>(topic)] = std::move(handler); }
    // After the loop has stopped.
    void close() { trigger_.reset(); }

    void ask(int pe, Topic topic, std::string_view request = {});
    // Asks the first PE of every other machine, and returns how many that were.
    int ask_machines(Topic topic, std::string_view request = {});
    void answer(int pe, Topic topic, std::string_view reply);
    // `pe` matters only for Topic::departure. For the other topics this gives the next answer from anyone.
    std::optional<std::string> take_answer(Topic topic, int pe = 0);

private:
    void handle_requests();

    spml::Fabric& fabric_;
    std::array<Handler, static_cast<size_t>(Topic::count)> handlers_;
    std::unique_ptr<Trigger> trigger_;
};

}  // namespace quietus
