// A set of PEs that meet. Every collective is made of meetings, each of which can carry a little data.
//
// On a host, each member has two slots in shared memory and uses them in turn. A few members all read each other's;
// more form a tree, whose root releases them. Across hosts, those roots exchange messages before they do.
#pragma once

#include <memory>
#include <vector>

#include "shmem/collectives/fold.h"
#include "shmem/collectives/host_layout.h"
#include "spml/fabric.h"

namespace quietus {

// Knows which PEs have finalized, and so will never enter a meeting that waits for them.
class Absences {
public:
    virtual bool has_left(int pe) = 0;

protected:
    ~Absences() = default;
};

// Data that a meeting folds over all its members.
struct Reduction {
    Fold fold = nullptr;
    size_t count = 0;
    size_t bytes = 0;
};

// When the hosts' leaders move a collective's data.
enum class Delivery : bool { in_meeting, after_meeting };

class Group {
public:
    struct alignas(line_pair) Slot {
        std::atomic<uint64_t> epoch;
        Signature signature;
        alignas(16) std::array<char, 1120> data;
    };
    static constexpr size_t inline_capacity = sizeof(Slot::data);

    struct Local {
        int rank;
        int pe;
    };

    // What a host's members know of meetings that one of them has entered while it unwinds. If such a meeting cannot
    // be completed, nobody says so until that member goes on, since it may end the job with its own message.
    struct Unwinding {
        std::atomic<bool> is_hopeless;
        std::atomic<int> going_on;  // members that have done so, and now wait for their meeting
    };

    // `id` is the same on all members, and unique in the job. `absences` may be null.
    Group(spml::Fabric& fabric, Absences* absences, Members members, uint64_t id);
    // The same members, for collectives that run as tasks. They do not spin, since their thread has other work.
    Group(const Group& same_members, uint64_t id)
        : Group(same_members.fabric_, same_members.absences_, same_members.members_, id) {
        spin_mask_ = 0;
    }
    ~Group();
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;

    // False if the host's shared table had no room for it.
    explicit operator bool() const { return slots_ != nullptr; }
    spml::Fabric& fabric() const { return fabric_; }
    const Members& members() const { return members_; }
    uint64_t id() const { return id_; }
    int size() const { return members_.size; }
    int rank() const { return locals_[own_index_].rank; }

    // The members on this host, by rank. The first is their leader.
    const std::vector<Local>& locals() const { return locals_; }
    int local_size() const { return local_size_; }
    int own_index() const { return own_index_; }
    bool is_leader() const { return own_index_ == 0; }
    bool spans_hosts() const { return local_size_ != size(); }
    const HostLayout& hosts();

    // What is written here before a meeting is what the host's members find in `posted` until their next one.
    char* outbox() { return slot(own_index_, epoch_ + 1).data.data(); }
    const char* posted(int index) const { return slot(index, epoch_).data.data(); }

    [[gnu::always_inline]] void meet(const Signature& signature) {
        if (is_flat_) [[likely]] {
            return meet_flat(signature);
        }
        meet_in_tree(signature, spans_hosts(), {});
    }
    // Runs `work`, which no other member depends on, between announcing this PE's arrival and waiting for theirs.
    template <class Work>
    [[gnu::always_inline]] void meet_during(const Signature& signature, const Work& work) {
        if (!is_flat_) return work(), meet(signature);
        arrive(signature);
        work();
        await_all(signature);
    }
    // Without waiting, shows the outboxes of the members that made this call before this one. All must then `meet`.
    void for_each_earlier_arrival(FunctionRef<void(int index, const char* outbox)> visit);
    bool can_tell_arrivals() const { return !spans_hosts() && local_size_ <= 64; }
    // Only the members on this host, within a collective that began with `meet`.
    void meet_locally(const Signature& signature = {Collective::later_step});
    static bool leaders_can_carry(size_t bytes) { return bytes <= 64 * kibibyte; }
    // Begins a collective whose leaders move `bytes` among them. If they can carry that much while they meet, only this
    // host meets now, and its leader must go on to one of the functions below.
    Delivery begin(const Signature& signature, size_t bytes) {
        if (spans_hosts() && leaders_can_carry(bytes)) return meet_locally(signature), Delivery::in_meeting;
        return meet(signature), Delivery::after_meeting;
    }
    void meet_leaders_and_fold(const Signature& signature, const Reduction& reduction, char* data);
    // Each host has its own part of `buffer`, from `offset(host)` to `offset(host + 1)`, and gets the others'.
    void meet_leaders_and_gather(const Signature& signature, char* buffer, FunctionRef<size_t(int)> offset);
    // Block d is for the host d places ahead, and is replaced by the one from the host d places behind.
    void meet_leaders_and_swap(const Signature& signature, char* blocks, size_t block_size);
    // Folds the outboxes, in an order that depends only on where the members are. `own` holds the same as this
    // member's, which is quicker to read than a line that the others have just taken.
    [[gnu::always_inline]] void meet_and_fold(const Signature& signature, const Reduction& reduction, void* result,
                                              const void* own) {
        if (!is_flat_ || local_size_ == 1) [[unlikely]] {
            return fold_in_tree(signature, reduction, result);
        }
        meet_flat(signature);
        fold_posted(reduction, result, own);
    }

    Unwinding& unwinding() const { return *reinterpret_cast<Unwinding*>(&arrivals() + 1); }
    // While this member is in a meeting of that form.
    void note_unwinding(bool is_so) { is_unwinding_ = is_so; }

    // A few members on one host, who all read each other's slots. They can also meet in two halves.
    bool is_flat() const { return is_flat_; }
    [[gnu::always_inline]] void arrive(const Signature& signature) {
        epoch_++;
        post(own_index_, signature);
    }
    [[gnu::always_inline]] void await_all(const Signature& signature) {
        for (int other = 0; other < local_size_ - 1; other++) await(other + (other >= own_index_ ? 1 : 0), signature);
    }
    bool all_have_arrived() const {
        for (int other = 0; other < local_size_ - 1; other++) {
            if (!has_arrived(other + (other >= own_index_ ? 1 : 0))) return false;
        }
        return true;
    }
    void explain_arrivals(spml::Stall& stall);
    // For two members or more.
    [[gnu::always_inline]] void fold_posted(const Reduction& reduction, void* result, const void* own) const {
        reduction.fold(result, own_index_ == 0 ? own : posted(0), own_index_ == 1 ? own : posted(1), reduction.count);
        for (int index = 2; index < local_size_; index++)
            reduction.fold(result, result, posted(index), reduction.count);
    }

private:
    static constexpr int fan_in = 8;

    Slot& slot(int index, uint64_t epoch) const { return slots_[2 * index + (epoch & 1)]; }
    std::atomic<uint64_t>& arrivals() const;
    void post(int index, const Signature& signature) {
        const uint64_t epoch = epoch_;
        Slot& own = slot(index, epoch);
        own.signature = signature;
        own.epoch.store(epoch, std::memory_order_release);
    }
    [[gnu::always_inline]] void await(int index, const Signature& signature) {
        const Slot& theirs = slot(index, epoch_);
        const uint64_t epoch = epoch_;
        unsigned spins = spml::wait_policy.inline_spins & spin_mask_;
        while (theirs.epoch.load(std::memory_order_acquire) != epoch) {
            if (spins-- == 0) [[unlikely]] {
                await_patiently(index);
                break;
            }
        }
        if (!signature.is_identical(theirs.signature)) [[unlikely]] {
            compare(signature, theirs.signature, pe_of_slot(index));
        }
    }
    [[gnu::always_inline]] void meet_flat(const Signature& signature) {
        arrive(signature);
        await_all(signature);
    }
    void meet_in_tree(const Signature& signature, bool across_hosts, const Reduction& reduction);
    void fold_in_tree(const Signature& signature, const Reduction& reduction, void* result);
    void send_to_leader(int host, const Signature& signature, std::string_view data, std::string_view more_data);
    std::string receive_from_leader(int host, const Signature& signature, size_t bytes);

    // The slot after the members' is the root's, for the release.
    int pe_of_slot(int index) const { return locals_[index == local_size_ ? 0 : index].pe; }
    bool has_arrived(int index) const { return slot(index, epoch_).epoch.load(std::memory_order_acquire) == epoch_; }
    void await_patiently(int index);
    void explain_wait(int pe, FunctionRef<bool()> arrived, spml::Stall& stall);
    void await_pe(int pe, FunctionRef<bool()> arrived);
    std::string describe_missing(int awaited) const;
    // `their_host` is given for another host's leader.
    void compare(const Signature& own, const Signature& theirs, int their_pe, int their_host = -1);

    Slot* slots_ = nullptr;
    uint64_t epoch_ = 0;
    uint64_t arrivals_before_ = 0;
    int own_index_ = 0;
    int local_size_ = 0;
    unsigned spin_mask_ = ~0U;
    bool is_flat_ = false;
    std::atomic<bool> is_unwinding_{false};
    spml::Fabric& fabric_;
    Absences* absences_;
    Members members_;
    uint64_t id_;
    std::vector<Local> locals_;
    std::unique_ptr<HostLayout> hosts_;
};

}  // namespace quietus
