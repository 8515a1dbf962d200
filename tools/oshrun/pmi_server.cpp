#include "tools/oshrun/pmi_server.h"

#include <utility>

#include "tools/oshrun/options.h"

namespace quietus::oshrun {

PmiServer::PmiServer(int pes, std::string store_name, Listener& listener)
    : clients_(static_cast<size_t>(pes)), store_name_(std::move(store_name)), listener_(listener) {}

void PmiServer::say_that_all_share_a_host() {
    store_["PMI_process_mapping"] = "(vector,(0,1," + std::to_string(clients_.size()) + "))";
}

void PmiServer::receive(int pe, std::string_view bytes) {
    Client& sender = client(pe);
    if (sender.dismissed) return;
    sender.reader.feed(bytes);
    while (!sender.dismissed) {
        const auto request = sender.reader.next();
        if (!request) break;
        serve(pe, *request);
    }
    if (sender.reader.refused()) dismiss(pe, "sent a malformed or overlong line");
}

void PmiServer::serve(int pe, const pmi::Line& request) {
    const std::string_view command = request.command();
    if (command == "init") {
        const bool known = request.field("pmi_version") == "1";
        if (known) client(pe).sessions++;
        reply(pe, std::string("cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=") + (known ? "0" : "-1"));
    } else if (command == "get_maxes") {
        reply(pe, "cmd=maxes kvsname_max=" + std::to_string(pmi::max_name) +
                      " keylen_max=" + std::to_string(pmi::max_key) + " vallen_max=" + std::to_string(pmi::max_value));
    } else if (command == "get_my_kvsname") {
        reply(pe, "cmd=my_kvsname kvsname=" + store_name_);
    } else if (command == "get_appnum") {
        reply(pe, "cmd=appnum appnum=" + std::to_string(client(pe).program));
    } else if (command == "get_universe_size") {
        reply(pe, "cmd=universe_size size=" + std::to_string(clients_.size()));
    } else if (command == "put") {
        reply(pe, "cmd=put_result " + put(request));
    } else if (command == "get") {
        reply(pe, "cmd=get_result " + get(request));
    } else if (command == "barrier_in") {
        enter_barrier(pe);
    } else if (command == "finalize") {
        // The connection stays open: a PE may be a script that runs one program after another.
        client(pe).sessions = 0;
        reply(pe, "cmd=finalize_ack");
    } else if (command == "abort") {
        // Free text may follow, and the job ends anyway.
        client(pe).dismissed = true;
        listener_.aborted(pe, pmi::to_integer(request.field("exitcode").value_or("")).value_or(1));
    } else if (command == "publish_name" || command == "unpublish_name" || command == "lookup_name") {
        reply(pe, "cmd=" + std::string(command.substr(0, command.find('_'))) + "_result rc=1 msg=no_name_service");
    } else {
        dismiss(pe, "sent the unknown command " + in_quotes(command));
    }
}

// A key may be written again, by the next program of a script.
std::string PmiServer::put(const pmi::Line& request) {
    const std::string_view key = request.field("key").value_or("");
    const auto value = request.field("value");
    if (request.field("kvsname") != store_name_) return "rc=-1 msg=unknown_kvsname";
    if (key.empty() || key.size() >= pmi::max_key) return "rc=-1 msg=invalid_key";
    if (!value || value->size() >= pmi::max_value) return "rc=-1 msg=invalid_value";
    store_[std::string(key)] = *value;
    return "rc=0 msg=success";
}

std::string PmiServer::get(const pmi::Line& request) const {
    if (request.field("kvsname") != store_name_) return "rc=-1 msg=unknown_kvsname";
    const auto found = store_.find(std::string(request.field("key").value_or("")));
    return found == store_.end() ? "rc=-1 msg=key_not_found" : "rc=0 msg=success value=" + found->second;
}

void PmiServer::enter_barrier(int pe) {
    if (in_barrier(pe)) return dismiss(pe, "entered a barrier that it was already in");
    client(pe).in_barrier = true;
    if (++arrivals_ < clients_.size()) return;
    arrivals_ = 0;
    for (Client& each : clients_) each.in_barrier = false;
    for (int each = 0; each < static_cast<int>(clients_.size()); each++) reply(each, "cmd=barrier_out");
}

void PmiServer::reply(int pe, const std::string& line) {
    if (!client(pe).dismissed && !listener_.reply(pe, line + '\n')) dismiss(pe, "does not read its replies");
}

void PmiServer::dismiss(int pe, const std::string& how) {
    if (std::exchange(client(pe).dismissed, true)) return;
    listener_.broke_protocol(pe, how);
}

}  // namespace quietus::oshrun
