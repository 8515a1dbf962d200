#include "shmem/collectives/group.h"

#include <bit>

#include "common/ending/failure.h"
#include "common/output/message.h"
#include "shmem/watch/wait_subject.h"
#include "spml/memory.h"

namespace quietus {

Group::Group(spml::Fabric& fabric, Absences* absences, Members members, uint64_t id)
    : fabric_(fabric), absences_(absences), members_(members), id_(id) {
    for (const int pe : fabric.directory().pes_of_own_host()) {
        if (const int rank = members.rank_of(pe); rank >= 0) locals_.push_back({rank, pe});
    }
    std::sort(locals_.begin(), locals_.end(), [](Local a, Local b) { return a.rank < b.rank; });
    while (locals_[own_index_].pe != fabric.own_pe()) own_index_++;
    local_size_ = static_cast<int>(locals_.size());
    is_flat_ = local_size_ <= fan_in && !spans_hosts();
    const size_t bytes = 2 * (locals_.size() + 1) * sizeof(Slot) + line_pair;
    slots_ = reinterpret_cast<Slot*>(fabric.machine().arena().attach(mix(id, locals_[0].pe), bytes));
    if (slots_ == nullptr) return;
    // The slots outlive this member's earlier group of the same id if another member still has its own.
    epoch_ = std::max(slot(own_index_, 0).epoch.load(), slot(own_index_, 1).epoch.load());
    if (can_tell_arrivals() && (arrivals() >> own_index_ & 1) != 0)
        arrivals_before_ = ~uint64_t{0} >> (64 - local_size_);
}

Group::~Group() {
    if (slots_ != nullptr) fabric_.machine().arena().detach(reinterpret_cast<char*>(slots_));
}

const HostLayout& Group::hosts() {
    if (hosts_ == nullptr) hosts_ = std::make_unique<HostLayout>(members_, fabric_.directory());
    return *hosts_;
}

// A word after the slots has a bit for each member, which it flips on arrival.
std::atomic<uint64_t>& Group::arrivals() const {
    return *reinterpret_cast<std::atomic<uint64_t>*>(&slot(local_size_ + 1, 0));
}

void Group::for_each_earlier_arrival(FunctionRef<void(int, const char*)> visit) {
    uint64_t earlier = arrivals().fetch_xor(uint64_t{1} << own_index_) ^ arrivals_before_;
    arrivals_before_ ^= ~uint64_t{0} >> (64 - local_size_);
    for (; earlier != 0; earlier &= earlier - 1) {
        const int index = std::countr_zero(earlier);
        visit(index, slot(index, epoch_ + 1).data.data());
    }
}

void Group::meet_locally(const Signature& signature) {
    if (local_size_ <= fan_in) return meet_flat(signature);
    meet_in_tree(signature, false, {});
}

void Group::fold_in_tree(const Signature& signature, const Reduction& reduction, void* result) {
    meet_in_tree(signature, spans_hosts(), reduction);
    spml::copy(result, posted(local_size_), reduction.bytes);
}

void Group::meet_in_tree(const Signature& signature, bool across_hosts, const Reduction& reduction) {
    char* data = outbox();
    epoch_++;
    const int first_child = own_index_ * fan_in + 1;
    for (int child = first_child; child < std::min(first_child + fan_in, local_size_); child++) {
        await(child, signature);
        if (reduction.fold != nullptr) reduction.fold(data, data, posted(child), reduction.count);
    }
    post(own_index_, signature);
    if (!is_leader()) return await(local_size_, signature);
    if (across_hosts) meet_leaders_and_fold(signature, reduction, data);
    spml::copy(slot(local_size_, epoch_).data.data(), data, reduction.bytes);
    post(local_size_, signature);
}

void Group::await_patiently(int index) {
    await_pe(pe_of_slot(index), [&] { return has_arrived(index); });
}

void Group::await_pe(int pe, FunctionRef<bool()> arrived) {
    spml::wait(spml::Switch::allowed, arrived, [&](spml::Stall& stall) { explain_wait(pe, arrived, stall); });
}

void Group::explain_arrivals(spml::Stall& stall) {
    for (int index = 0; index < local_size_; index++) {
        const auto arrived = [&] { return has_arrived(index); };
        if (!arrived()) explain_wait(locals_[index].pe, arrived, stall);
    }
}

void Group::explain_wait(int pe, FunctionRef<bool()> arrived, spml::Stall& stall) {
    if (absences_ != nullptr && absences_->has_left(pe) && !arrived()) {
        if (!is_unwinding_ || unwinding().going_on != 0)
            fail("PE %d has finalized or exited without entering this collective; all its members must call it", pe);
        unwinding().is_hopeless = true;
    }
    stall.what = describe_missing(pe);
    stall.peer = pe;
    stall.needs_program = true;
    WaitSubject subject{WaitSubject::Kind::meeting, id_};
    if (members_.among.empty()) subject.members = {members_.start, members_.stride, members_.size};
    stall.subject = subject;
}

// Only in a flat meeting can one PE see who is missing.
std::string Group::describe_missing(int awaited) const {
    if (!is_flat_) return size() == 2 ? formatted("for PE %d", awaited) : "for the other members";
    std::vector<int> missing;
    for (int index = 0; index < local_size_; index++) {
        if (slot(index, epoch_).epoch != epoch_) missing.push_back(locals_[index].pe);
    }
    std::sort(missing.begin(), missing.end());
    return "for " + readable_pes(missing);
}

void Group::compare(const Signature& own, const Signature& theirs, int their_pe, int their_host) {
    const auto plain = [](Signature signature) {
        if (signature.form == Form::unwinding) signature.form = Form::on_team;
        return signature;
    };
    if ((own.form == Form::unwinding || theirs.form == Form::unwinding) && !plain(own).is_identical(plain(theirs))) {
        if (their_host >= 0) send_to_leader(their_host, own, {}, {});  // so that its host learns of the mismatch too
        unwinding().is_hopeless = true;
        const auto explain = [&](spml::Stall& stall) {
            stall.what = formatted("for PE %d, which is in a different collective", their_pe);
            stall.peer = their_pe;
            stall.needs_program = true;
        };
        spml::wait(
            spml::Switch::allowed, [this] { return unwinding().going_on != 0; }, explain);
    }
    require_same_collective(plain(own), plain(theirs), their_pe, fabric_.directory().job_has(spml::wants_check));
}

}  // namespace quietus
