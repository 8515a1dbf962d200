#include "shmem/observe/debug_info.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstdlib>
#include <map>
#include <mutex>

#include "common/base/bits.h"
#include "common/system/clock.h"
#include "common/threads/spin_lock.h"

namespace quietus {
namespace {

std::string as_written(const char* symbol) {
    std::string name = symbol == nullptr ? "" : symbol;
    name.resize(std::min(name.find_first_of(".@"), name.size()));  // a local static is "name.0"
    char* demangled = name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr;
    if (demangled != nullptr) name = demangled;
    free(demangled);
    return name;
}

std::string text_attribute(Dwarf_Die* entry, unsigned name) {
    Dwarf_Attribute attribute;
    const char* text = dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
    return text == nullptr ? "" : text;
}

Dwarf_Word number_attribute(Dwarf_Die* entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
    return number;
}

std::string function_name(Dwarf_Die* function) {
    const std::string symbol = text_attribute(function, DW_AT_linkage_name);
    return symbol.empty() ? text_attribute(function, DW_AT_name) : as_written(symbol.c_str());
}

std::string full_path(Dwarf_Die* unit, const char* file) {
    if (file == nullptr) return {};
    return file[0] == '/' ? file : text_attribute(unit, DW_AT_comp_dir) + "/" + file;
}

// Looks where the system keeps debug files, and beside the file. libdw's standard search also asks servers.
int find_debug_file(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base, const char* file,
                    const char* link, GElf_Word checksum, char** found) {
    const int descriptor = dwfl_build_id_find_debuginfo(module, data, name, base, file, link, checksum, found);
    if (descriptor >= 0 || file == nullptr || link == nullptr) return descriptor;
    const std::string directory(file, std::string_view(file).rfind('/') + 1);
    const int beside = open((directory + link).c_str(), O_RDONLY | O_CLOEXEC);
    return beside >= 0 ? beside : open((directory + ".debug/" + link).c_str(), O_RDONLY | O_CLOEXEC);
}

// An executable or a library. It stays open for good.
class ObjectFile {
public:
    explicit ObjectFile(const std::string& path) {
        static constexpr Dwfl_Callbacks callbacks{nullptr, find_debug_file, dwfl_offline_section_address, nullptr};
        const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
        if (descriptor < 0) return;
        session_ = dwfl_begin(&callbacks);
        module_ = dwfl_report_elf(session_, "", path.c_str(), descriptor, 0, true);
        dwfl_report_end(session_, nullptr, nullptr);
        if (module_ == nullptr) close(descriptor);
    }

    const std::vector<SourceFrame>& frames_at(uint64_t address) {
        std::vector<SourceFrame>& frames = frames_[address];
        if (frames.empty()) frames = find_frames(address);
        return frames;
    }

    std::string variable_at(uint64_t address) {
        GElf_Off offset = 0;
        const std::string name = symbol_at(address, STT_OBJECT, offset);
        return name.empty() || offset == 0 ? name : name + "+" + std::to_string(offset);
    }

    // In a static link, only the debug information tells the library's code from the program's.
    void note_code_of_quietus(uint64_t address) {
        if (Dwarf_Die* unit = unit_at(address)) build_directory_ = text_attribute(unit, DW_AT_comp_dir);
    }

private:
    using Functions = std::map<Dwarf_Addr, Dwarf_Die>;  // by the end of each of their ranges

    std::string symbol_at(uint64_t address, int type, GElf_Off& offset) {
        GElf_Sym symbol{};
        const char* name = dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr);
        return GELF_ST_TYPE(symbol.st_info) == type && offset < symbol.st_size ? as_written(name) : "";
    }

    // libdw's own search needs a table that Clang does not write.
    Dwarf_Die* unit_at(uint64_t address) {
        Dwarf_Die* unit = nullptr;
        Dwarf_Addr bias = 0;
        while ((unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr && dwarf_haspc(unit, address) <= 0)
            continue;
        return unit;
    }

    // A lambda, or a procedure that Fortran contains, is listed inside a function whose ranges do not cover it.
    static void list_functions(Dwarf_Die* parent, Functions& functions) {
        Dwarf_Die entry;
        for (int ended = dwarf_child(parent, &entry); ended == 0; ended = dwarf_siblingof(&entry, &entry)) {
            list_functions(&entry, functions);
            if (dwarf_tag(&entry) != DW_TAG_subprogram) continue;
            Dwarf_Addr base = 0;
            Dwarf_Addr start = 0;
            Dwarf_Addr end = 0;
            for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
                if (start != 0) functions[end] = entry;  // the linker moves the copies that it drops to 0
            }
        }
    }

    // Outermost first: the function that holds the address, and those that were inlined there.
    std::vector<Dwarf_Die> functions_at(Dwarf_Die* unit, uint64_t address) {
        const auto [known, is_new] = functions_.try_emplace(dwarf_dieoffset(unit));
        if (is_new) list_functions(unit, known->second);
        const auto holder = known->second.upper_bound(address);
        if (holder == known->second.end() || dwarf_haspc(&holder->second, address) <= 0) return {};
        std::vector<Dwarf_Die> functions{holder->second};
        add_inlined(&holder->second, address, functions);
        return functions;
    }

    static bool add_inlined(Dwarf_Die* parent, uint64_t address, std::vector<Dwarf_Die>& functions) {
        Dwarf_Die entry;
        for (int ended = dwarf_child(parent, &entry); ended == 0; ended = dwarf_siblingof(&entry, &entry)) {
            const int tag = dwarf_tag(&entry);
            if (tag == DW_TAG_lexical_block && add_inlined(&entry, address, functions)) return true;
            if (tag != DW_TAG_inlined_subroutine || dwarf_haspc(&entry, address) <= 0) continue;
            functions.push_back(entry);
            add_inlined(&entry, address, functions);
            return true;
        }
        return false;
    }

    bool is_of_quietus(Dwarf_Die* unit) const {
        if (build_directory_.empty() || text_attribute(unit, DW_AT_comp_dir) != build_directory_) return false;
        const std::string name = "/" + text_attribute(unit, DW_AT_name);
        const auto lies_in = [&](const char* folder) { return name.find(folder) != std::string::npos; };
        return lies_in("/shmem/") || lies_in("/spml/") || lies_in("/common/");
    }

    std::vector<SourceFrame> find_frames(uint64_t address) {
        GElf_Off offset = 0;
        SourceFrame frame{symbol_at(address, STT_FUNC, offset), ""};
        frame.is_main = frame.function == "main";
        Dwarf_Die* unit = unit_at(address);
        if (unit == nullptr) return {frame};
        frame.is_in_quietus = is_of_quietus(unit);
        if (Dwarf_Line* row = dwarf_getsrc_die(unit, address)) {
            int line = 0;
            dwarf_lineno(row, &line);
            frame.file = full_path(unit, dwarf_linesrc(row, nullptr, nullptr));
            frame.line = line;
        }
        std::vector<Dwarf_Die> functions = functions_at(unit, address);
        if (functions.empty()) return {frame};

        Dwarf_Files* files = nullptr;
        dwarf_getsrcfiles(unit, &files, nullptr);
        std::vector<SourceFrame> frames;
        for (; !functions.empty(); functions.pop_back()) {
            Dwarf_Die* function = &functions.back();
            frame.function = function_name(function);
            frame.is_main = frame.function == "main" || dwarf_hasattr_integrate(function, DW_AT_main_subprogram) != 0;
            frames.push_back(frame);
            frame.file =
                full_path(unit, dwarf_filesrc(files, number_attribute(function, DW_AT_call_file), nullptr, nullptr));
            frame.line = number_attribute(function, DW_AT_call_line);
        }
        return frames;
    }

    Dwfl* session_ = nullptr;
    Dwfl_Module* module_ = nullptr;  // libdw takes a null one for a file without symbols
    std::string build_directory_;
    std::map<Dwarf_Off, Functions> functions_;  // by unit
    std::map<uint64_t, std::vector<SourceFrame>> frames_;
};

// libdw takes more stack than a signal handler, an iteration of a loop or a small thread has. One thread at a time.
void on_large_stack(FunctionRef<void()> work) {
    namespace contexts = boost::context::detail;
    constexpr size_t size = 8 * mebibyte;
    static constinit void* stack = nullptr;
    if (stack == nullptr || stack == MAP_FAILED)
        stack = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) return;
    const auto run = [](contexts::transfer_t from) {
        (*static_cast<FunctionRef<void()>*>(from.data))();
        contexts::jump_fcontext(from.fctx, nullptr);
    };
    contexts::jump_fcontext(contexts::make_fcontext(static_cast<char*>(stack) + size, size, run), &work);
}

// libdw serves one thread at a time. That one may have crashed or been stopped for good, so the others give up and
// keep the `answer` that they came with.
template <class Result, class Question>
Result ask_file(const std::string& path, Result answer, const Question& question) {
    static constinit SpinLock lock;
    static constinit std::atomic<bool> seems_stuck{false};
    static constinit std::map<std::string, ObjectFile>* files = nullptr;
    if (path.empty()) return answer;
    const bool has_lock = lock.try_lock() || (!seems_stuck && sleep_until([] { return lock.try_lock(); }, 2 * second));
    seems_stuck = !has_lock;
    if (!has_lock) return answer;
    const std::lock_guard guard(lock, std::adopt_lock);
    if (files == nullptr) files = new std::map<std::string, ObjectFile>;
    on_large_stack([&] {
        const auto [file, is_new] = files->try_emplace(path, path);
        if (is_new) {
            const CodeAddress own = AddressSpace().locate(reinterpret_cast<uintptr_t>(&as_written));
            if (own.file == path) file->second.note_code_of_quietus(own.address);
        }
        answer = question(file->second);
    });
    return answer;
}

}  // namespace

std::vector<SourceFrame> frames_at(const CodeAddress& code) {
    return ask_file(code.file, std::vector<SourceFrame>(1),
                    [&](ObjectFile& file) { return file.frames_at(code.address); });
}

std::string variable_at(const CodeAddress& data) {
    return ask_file(data.file, std::string(), [&](ObjectFile& file) { return file.variable_at(data.address); });
}

}  // namespace quietus
