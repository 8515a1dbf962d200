#include "spml/memory/machine.h"

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <new>

#include "common/base/packing.h"
#include "common/ending/failure.h"
#include "common/system/resources.h"
#include "common/system/soft_limit.h"

namespace quietus::spml {
namespace {

constexpr size_t arena_offset = round_up(sizeof(Board), line_pair);
constexpr size_t members_offset = arena_offset + sizeof(Arena::Records);
constexpr size_t smallest_table = 16 * mebibyte;

Member introduce(int pe, const Settings& settings, const Globals& globals, int heap_file) {
    Member self{};
    self.pe = pe;
    self.pid = getpid();
    self.thread = gettid();
    self.files.fill(-1);
    if (settings.direct == DirectMode::on) self.files = globals.files;
    if (settings.direct != DirectMode::off) self.files[heap_segment] = heap_file;
    self.program = globals.program;
    self.obstacle = globals.obstacle;
    self.heap_wanted = settings.symmetric_size ? std::min(*settings.symmetric_size, SIZE_MAX - 1) : SIZE_MAX;
    self.memory = usable_memory();
    self.address_space = free_address_space();
    self.largest_file = hard_limit(RLIMIT_FSIZE);
    if (self.largest_file < least_file_limit)
        fail("shared memory counts as a file, and `ulimit -f` is under %zu KiB; raise it", least_file_limit / kibibyte);
    require_room_for_data(2 * mebibyte, 1);
    sched_getaffinity(0, sizeof self.cpus, &self.cpus);
    return self;
}

// Under an address-space limit, the heaps together take half of what is left and the table an eighth.
void plan(Board& board, const std::vector<Member>& members) {
    size_t heap_size = SIZE_MAX;
    size_t table_size = SIZE_MAX;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (const Member& member : members) {
        const size_t share =
            std::min(std::min({member.memory, member.address_space / 2, largest_segment / 2}) / members.size(),
                     member.largest_file - page_size());
        heap_size =
            std::min(heap_size, member.heap_wanted != SIZE_MAX ? member.heap_wanted : round_down(share, mebibyte));
        table_size = std::min({table_size, std::max(std::min(member.memory, member.address_space / 8), smallest_table),
                               member.largest_file});
        CPU_OR(&cpus, &cpus, &member.cpus);
    }
    board.size = static_cast<int>(members.size());
    board.heap_size = heap_size;
    board.table_size = round_down(table_size, mebibyte);
    board.oversubscribed = board.size > CPU_COUNT(&cpus);
}

Descriptor create_table(const std::vector<std::string>& introductions) {
    std::vector<Member> members;
    members.reserve(introductions.size());
    for (const std::string& introduction : introductions) members.push_back(load_bytes<Member>(introduction.data()));
    std::sort(members.begin(), members.end(), [](const Member& a, const Member& b) { return a.pe < b.pe; });

    const size_t used = members_offset + members.size() * sizeof(Member);
    Descriptor file = create_memory_file("shmem-table", used);
    const Mapping start = Mapping::shared(file.get(), used);
    if (!start) return {};
    Board& board = *new (start.data()) Board{};
    plan(board, members);
    reinterpret_cast<Arena::Records*>(start.data() + arena_offset)->start_at(used);
    std::memcpy(start.data() + members_offset, members.data(), members.size() * sizeof(Member));
    if (!resize_memory_file(file.get(), board.table_size)) return {};
    return file;
}

}  // namespace

Machine::Machine(Launcher& launcher, const Settings& settings, const Globals& globals, int heap_file)
    : files_(meet_neighbours(launcher, bytes_of(introduce(launcher.rank(), settings, globals, heap_file)),
                             [](const std::vector<std::string>& all) { return create_table(all); })) {
    struct stat file {};
    fstat(files_.table.get(), &file);
    table_ = Mapping::reserved(files_.table.get(), file.st_size);
    if (!table_ || !table_.set_accessible(0, members_offset))
        fail("cannot map the table that the PEs of this host share: %s", strerror(errno));
    files_.table = {};
    board_ = reinterpret_cast<Board*>(table_.data());
    arena_ = std::make_unique<Arena>(table_, *reinterpret_cast<Arena::Records*>(table_.data() + arena_offset));
    members_ = {reinterpret_cast<const Member*>(table_.data() + members_offset), static_cast<size_t>(size())};
    while (members_[own_index_].pe != launcher.rank()) own_index_++;
}

char* Machine::attach_bytes(uint64_t key, size_t bytes) const {
    char* block = arena_->attach(key, bytes);
    if (block == nullptr) fail_on_full_table();
    return block;
}

void Machine::barrier() {
    const uint32_t everyone = ++barriers_ * size();
    uint32_t arrived = ++board_->arrivals;
    if (arrived == everyone) syscall(SYS_futex, &board_->arrivals, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
    for (; arrived < everyone; arrived = board_->arrivals) {
        syscall(SYS_futex, &board_->arrivals, FUTEX_WAIT, arrived, nullptr, nullptr, 0);
    }
}

void Machine::discard() { files_ = {}; }

}  // namespace quietus::spml
