#include "shmem/lifecycle/final_reports.h"

#include "common/base/packing.h"
#include "common/output/message.h"
#include "shmem/collectives/algorithms.h"
#include "shmem/observe/own_profile.h"
#include "shmem/observe/profile_report.h"
#include "shmem/observe/source_line.h"
#include "shmem/watch/variable_names.h"

namespace quietus {
namespace {

// What every member of the group passes, in the order of their ranks.
std::vector<std::string> gather_strings(Group& group, std::string_view own) {
    std::string packed;
    pack_string(packed, own);
    std::string all;
    const auto make_room = [&](size_t total) -> void* { return all.resize(total), all.data(); };
    collectives::collect(group, {Collective::farewell}, make_room, packed.data(), packed.size());
    std::vector<std::string> strings(group.size());
    Unpacker in(all);
    for (std::string& string : strings) string = in.string();
    return strings;
}

// A line for each place that made something which is still there.
std::string own_leftovers(Runtime& job) {
    struct Tally {
        size_t count = 0;
        size_t bytes = 0;
    };
    std::map<const void*, Tally> blocks;
    std::map<const void*, Tally> contexts;
    std::map<const void*, Tally> teams;
    if (job.fabric.own_pe() == 0) {  // all PEs have the same
        job.heap.for_each_block([&](const Allocator::Block& block) {
            blocks[block.place].count++;
            blocks[block.place].bytes += block.size;
        });
    }
    job.contexts.for_each([&](shmem_ctx_t handle, Context& context) {
        if (handle != SHMEM_CTX_DEFAULT) contexts[context.place].count++;
    });
    job.teams.for_each([&](shmem_team_t handle, Team& team) {
        if (handle != SHMEM_TEAM_WORLD && handle != SHMEM_TEAM_SHARED && team.group.rank() == 0)
            teams[team.place].count++;
    });

    std::string lines;
    const auto list = [&](const std::map<const void*, Tally>& tallies, const char* thing, const char* made) {
        std::map<std::string, Tally> by_line;  // several calls may stand on one
        for (const auto& [place, tally] : tallies) {
            Tally& sum = by_line[source_line(place)];
            sum = {sum.count + tally.count, sum.bytes + tally.bytes};
        }
        for (const auto& [line, tally] : by_line) {
            const std::string size = tally.bytes != 0 ? " (" + readable_size(tally.bytes) + ")" : "";
            pack_string(lines, formatted("%zu %s%s%s %s at %s", tally.count, thing, tally.count == 1 ? "" : "s",
                                         size.c_str(), made, line.c_str()));
        }
    };
    list(blocks, "heap block", "allocated");
    list(contexts, "context", "created");
    list(teams, "team", "created");
    for (const HeldLocks::Entry& held : job.held_locks.held()) {
        pack_string(lines, "the lock " + variable_name(job.fabric.memory(), held.lock) + ", acquired at " +
                               source_line(held.place));
    }
    return lines;
}

void report_leftovers(Runtime& job) {
    const std::vector<std::string> all = gather_strings(job.farewell, own_leftovers(job));
    if (job.fabric.own_pe() != 0) return;
    std::map<std::string_view, std::vector<int>> alike;
    for (size_t pe = 0; pe < all.size(); pe++) {
        for (Unpacker in(all[pe]); in.ok() && !in.rest().empty();) alike[in.string()].push_back(static_cast<int>(pe));
    }
    for (const auto& [line, pes] : alike) {
        const std::string where = pes == std::vector{0} ? "" : " on " + readable_pes(pes);
        warn("left over at finalize%s: %s", where.c_str(), std::string(line).c_str());
    }
}

void write_profile(Runtime& job) {
    const std::vector<std::string> snapshots = gather_strings(job.farewell, encode(own_profile(job.fabric)));
    if (job.fabric.own_pe() == 0) write_files(job.settings, job.fabric.size(), snapshots, profile::Ending::finalize);
}

}  // namespace

void write_final_reports(Runtime& job) {
    if (is_profiled(job.fabric)) write_profile(job);
    if (job.fabric.directory().job_has(spml::wants_check)) report_leftovers(job);
}

}  // namespace quietus
