// PEs that are children of this process: their sockets, their signals and their exits.
#pragma once

#include <map>
#include <set>

#include "tools/oshrun/pes.h"
#include "tools/oshrun/reception.h"
#include "tools/oshrun/signals.h"

namespace quietus::oshrun {

class ChildPes : public Pes {
public:
    void send(int pe, std::string_view packet) override;
    void disconnect(int pe) override;
    void catch_up() override;
    void reap() override;
    void pass_on(int number) override;
    void signal_everyone(int number) override;
    bool someone_is_saving() const override;
    bool is_connected(int pe) const override { return children_.at(pe).control.is_open(); }
    bool may_be_dying(int pe) const override;
    bool is_in_library(int pe) const { return children_.at(pe).in_library; }

protected:
    ChildPes(Loop& loop, Signals& signals, Pes::Listener& listener, int pes);

    // `pmi` is empty if the PE's first program is to use PMIx.
    void adopt(int pe, pid_t pid, Descriptor pmi, Descriptor control);
    virtual void take_pmi(int pe, std::string_view bytes) = 0;
    // False when the PE's socket is full.
    bool send_pmi(int pe, std::string_view bytes);
    void close_pmi(int pe) { children_.at(pe).pmi.close(); }

    Pes::Listener& listener_;

private:
    struct Child {
        Child(ChildPes& owner, int pe, pid_t process, Descriptor pmi_socket, Descriptor control_socket);

        const pid_t pid;
        bool uses_pmi;  // or will, in its next program
        Channel pmi;
        Channel control;
        bool in_library = false;
        bool exited = false;
    };

    bool read_pmi(int pe);
    void read_control(int pe);
    void read_all(int pe);
    std::vector<Descriptor> reconnect(int pe);
    void deliver(int number);
    std::set<pid_t> everyone() const;

    Loop& loop_;
    Signals& signals_;
    Reception reception_;
    Event delivery_timer_;
    std::map<int, Child> children_;
    std::set<int> undelivered_;
    std::set<pid_t> had_handler_;  // for SIGTERM, when they got it
    bool are_gone_ = false;
};

}  // namespace quietus::oshrun
