// What the checker knows of the program's teams and contexts.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "common/threads/spin_lock.h"
#include "races/api.h"
#include "races/model/clock.h"

namespace quietus::races {

inline constexpr unsigned default_context = 1;
inline constexpr unsigned collectives_context = max_contexts - 1;  // that of non-blocking collectives

struct Team {
    uint64_t id = 0;  // the same on all its members
    int start = 0;
    int stride = 1;
    int size = 0;
    bool in_shared_domain = false;

    int pe(int rank) const { return start + rank * stride; }
    bool has_rank(int rank) const { return rank >= 0 && rank < size; }
};

struct Context {
    unsigned number;
    Team team;
};

// A team's next collective. All members count alike.
struct Turn {
    Team team;
    uint64_t number;
};

// A flag whose value a non-blocking fetch is bringing.
struct Fetch {
    int pe;
    unsigned lane;
    auto operator<=>(const Fetch&) const = default;
};

class Handles {
public:
    void reset();

    // 0 for a handle that names no team.
    int size_of(shmem_team_t team);
    std::optional<Turn> next_turn(shmem_team_t team);
    Turn next_turn(const Team& active_set);
    std::optional<Turn> next_nonblocking_turn(shmem_team_t team);
    void add_team(shmem_team_t team, const Turn& split, int axis);
    // Returns the numbers of the team's contexts, which go with it.
    Vector<unsigned> remove_team(shmem_team_t team);

    std::optional<Context> context(shmem_ctx_t ctx);
    void add_context(shmem_ctx_t ctx, shmem_team_t team);
    void remove_context(shmem_ctx_t ctx);

    // A quiet concerns only threads that have used its context. This may name too many.
    void note_user(unsigned context, Key thread);
    bool may_have_used(unsigned context, Key thread) const;

    void add_fetch(unsigned context, Fetch fetch);
    Set<Fetch> take_fetches(unsigned context);

private:
    struct ContextEntry {
        Context context;
        shmem_team_t team;
    };

    SpinLock lock_;
    Team world_;
    Map<shmem_team_t, Turn> teams_;
    Map<shmem_team_t, uint64_t> nonblocking_turns_;
    Map<uint64_t, uint64_t> active_set_turns_;
    Map<shmem_ctx_t, ContextEntry> contexts_;
    std::array<unsigned, max_contexts> holders_{};  // how many contexts have each number
    std::array<std::atomic<uint64_t>, max_contexts> users_{};
    Map<unsigned, Set<Fetch>> fetches_;
};

}  // namespace quietus::races
