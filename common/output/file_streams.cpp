#include "common/output/file_streams.h"

#include <fcntl.h>
#include <link.h>
#include <stdio_ext.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <fstream>
#include <string_view>

#include "common/base/bits.h"
#include "common/system/clock.h"
#include "common/system/descriptor.h"

// The virtual tables of std::filebuf and std::wfilebuf. Weak, so that a static program need not have them.
[[gnu::weak]] extern const uintptr_t filebuf_table[] asm("_ZTVSt13basic_filebufIcSt11char_traitsIcEE");
[[gnu::weak]] extern const uintptr_t wfilebuf_table[] asm("_ZTVSt13basic_filebufIwSt11char_traitsIwEE");

namespace quietus {
namespace {

// Indices into such a table. An object points to its first function.
constexpr size_t first_function = 2, xsputn_function = 14, overflow_function = 15;

// Long enough for a thread that was preempted while it wrote to get its turn again.
constexpr uint64_t time_at_rest = 20 * millisecond;
// Stacks and malloc's usual heaps are smaller than this, and are searched before big arrays are.
constexpr size_t small_mapping = 128 * mebibyte;

// Reads the protected members of libstdc++'s class, from bytes that may or may not be such an object.
template <class Char>
struct Filebuf : std::basic_filebuf<Char> {
    using Base = std::basic_filebuf<Char>;

    static bool has_table(const char* bytes) {
        const uintptr_t* table = sizeof(Char) == 1 ? filebuf_table : wfilebuf_table;
        return table != nullptr && load_bytes<const uintptr_t*>(bytes) == table + first_function;
    }
    static const FILE* c_stream(const char* bytes) { return load_bytes<FILE*>(&(at(bytes).*(&Filebuf::_M_file))); }
    // Null unless some is waiting to be written.
    static const void* end_of_output(const char* bytes) {
        const Char* begin = at(bytes).*(&Filebuf::_M_out_beg);
        const Char* end = at(bytes).*(&Filebuf::_M_out_cur);
        return begin == at(bytes).*(&Filebuf::_M_buf) && end > begin ? end : nullptr;
    }
    static void flush(uintptr_t object) { reinterpret_cast<Base*>(object)->pubsync(); }
    static const Base& at(const char* bytes) { return *reinterpret_cast<const Base*>(bytes); }
};

constexpr size_t object_size = std::max(sizeof(std::filebuf), sizeof(std::wfilebuf));

// Memory is read through /proc, where an address that another thread has just unmapped is an error and no crash.
class FileStreamSearch {
public:
    FileStreamSearch(std::span<FILE* const> c_streams, uint64_t limit)
        : c_streams_(c_streams), missing_(c_streams.size()), deadline_(now() + limit) {}

    void run() {
        search_globals();
        search_mappings(0, small_mapping);
        search_mappings(small_mapping, SIZE_MAX);
        if (found_count_ != 0) sleep_for(time_at_rest);
        for (const Found& found : std::span(found_).first(found_count_)) (this->*found.flush_if_at_rest)(found);
    }

private:
    struct Found {
        uintptr_t object;
        const void* end_of_output;
        void (FileStreamSearch::*flush_if_at_rest)(const Found&);
    };
    static constexpr size_t chunk_size = 256 * kibibyte;

    bool is_over() const { return missing_ == 0 || now() > deadline_; }

    // The executable's may have been moved to a shared mapping, which the search of private ones leaves out.
    void search_globals() {
        const auto search_executable = [](dl_phdr_info* program, size_t, void* self) {
            for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
                const uintptr_t start = program->dlpi_addr + segment.p_vaddr;
                if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0)
                    static_cast<FileStreamSearch*>(self)->search(start, start + segment.p_memsz);
            }
            return 1;
        };
        dl_iterate_phdr(search_executable, this);
    }

    void search_mappings(size_t larger_than, size_t at_most) {
        const Descriptor maps(open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC));
        std::array<char, 1024> text{};
        std::array<char, 48> line{};  // its start: "55d0c1e00000-55d0c1e21000 rw-p"
        size_t length = 0;
        for (ssize_t count = 0; !is_over() && (count = read(maps.get(), text.data(), text.size())) > 0;) {
            for (const char character : std::span(text.data(), count)) {
                if (length < line.size()) line[length++] = character;
                if (character != '\n') continue;
                const char* last = line.data() + std::exchange(length, 0);
                uintptr_t start = 0;
                uintptr_t end = 0;
                const char* dash = std::from_chars(line.data(), last, start, 16).ptr;
                const std::string_view rest(std::from_chars(dash + 1, last, end, 16).ptr, last);
                if (rest.starts_with(" rw-p") && end - start > larger_than && end - start <= at_most)
                    search(start, end);
            }
        }
    }

    // Pages that were never touched hold nothing, and reading them could fill them.
    void search(uintptr_t start, uintptr_t end) {
        const size_t page = page_size();
        for (start = round_down(start, page); start < end && !is_over(); start += chunk_size) {
            const size_t bytes = std::min(chunk_size, round_up(end, page) - start);
            if (mincore(reinterpret_cast<void*>(start), bytes, resident_.data()) != 0) continue;
            for (size_t index = 0; index < bytes / page; index++) {
                if ((resident_[index] & 1) != 0) search_page(start + index * page, page);
            }
        }
    }

    void search_page(uintptr_t start, size_t page) {
        const size_t bytes = copy_from(start, page + object_size);
        for (size_t offset = 0; offset < page && offset + object_size <= bytes; offset += alignof(std::filebuf)) {
            consider<char>(start + offset, &copy_[offset]);
            consider<wchar_t>(start + offset, &copy_[offset]);
        }
    }

    template <class Char>
    void consider(uintptr_t object, const char* bytes) {
        if (!is_open_stream<Char>(bytes)) return;
        const auto found = std::span(found_).first(found_count_);
        if (std::any_of(found.begin(), found.end(), [&](const Found& known) { return known.object == object; })) return;
        if (found_count_ == found_.size() || missing_ == 0) return;
        found_[found_count_++] = {object, Filebuf<Char>::end_of_output(bytes),
                                  &FileStreamSearch::flush_if_at_rest<Char>};
        missing_--;
    }

    template <class Char>
    bool is_open_stream(const char* bytes) const {
        return Filebuf<Char>::has_table(bytes) &&
               std::find(c_streams_.begin(), c_streams_.end(), Filebuf<Char>::c_stream(bytes)) != c_streams_.end();
    }

    template <class Char>
    void flush_if_at_rest(const Found& found) {
        if (found.end_of_output != nullptr && copy_from(found.object, object_size) == object_size &&
            is_open_stream<Char>(copy_.data()) && Filebuf<Char>::end_of_output(copy_.data()) == found.end_of_output) {
            Filebuf<Char>::flush(found.object);
        }
    }

    size_t copy_from(uintptr_t address, size_t bytes) {
        return std::max<ssize_t>(pread(memory_.get(), copy_.data(), bytes, static_cast<off_t>(address)), 0);
    }

    std::span<FILE* const> c_streams_;
    size_t missing_;
    uint64_t deadline_;
    Descriptor memory_{open("/proc/thread-self/mem", O_RDONLY | O_CLOEXEC)};
    std::array<unsigned char, chunk_size / (4 * kibibyte)> resident_{};
    alignas(std::filebuf) std::array<char, 64 * kibibyte + object_size> copy_{};
    std::array<Found, most_file_streams> found_{};
    size_t found_count_ = 0;
};

}  // namespace

bool may_underlie_file_stream(FILE* stream) {
    return filebuf_table != nullptr && fileno(stream) > STDERR_FILENO && __fwritable(stream) != 0 &&
           __fbufsize(stream) == 0;
}

void flush_file_streams(std::span<FILE* const> c_streams, uint64_t limit) {
    // Two threads would write the same bytes twice.
    static std::atomic<bool> is_busy{false};
    if (c_streams.empty() || !sleep_until([] { return !is_busy.exchange(true); }, limit)) return;
    // In shared memory, so that the search does not find its own copies of the objects.
    void* memory = mmap(nullptr, sizeof(FileStreamSearch), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {
        auto* search = new (memory) FileStreamSearch(c_streams, limit);
        search->run();
        search->~FileStreamSearch();
        munmap(memory, sizeof(FileStreamSearch));
    }
    is_busy = false;
}

bool writes_file_stream(uintptr_t function) {
    const auto is_in = [function](const uintptr_t* table) {
        return table != nullptr && (function == table[xsputn_function] || function == table[overflow_function]);
    };
    return is_in(filebuf_table) || is_in(wfilebuf_table);
}

}  // namespace quietus
