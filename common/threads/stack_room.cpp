#include "common/threads/stack_room.h"

#include <link.h>
#include <pthread.h>

#include <span>

#include "common/base/bits.h"
#include "common/system/descriptor.h"

namespace quietus {
namespace {

size_t size_of_thread_local_data() {
    size_t total = 0;
    const auto add = [](dl_phdr_info* object, size_t, void* sum) {
        for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
            if (header.p_type == PT_TLS) *static_cast<size_t*>(sum) += header.p_memsz + header.p_align;
        }
        return 0;
    };
    dl_iterate_phdr(add, &total);
    return round_up(total, page_size());
}

// Returns the size as it was.
template <class Change>
size_t change_default_stack(Change change) {
    pthread_attr_t attributes;
    size_t size = 0;
    if (pthread_getattr_default_np(&attributes) != 0) return 0;
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_setstacksize(&attributes, change(size));
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    return size;
}

}  // namespace

StackRoom::StackRoom()
    : usual_size_(change_default_stack([](size_t usual) {
          static const size_t data =
              size_of_thread_local_data();  // a library that is loaded later keeps its own elsewhere
          return usual + data;
      })) {}

StackRoom::~StackRoom() {
    change_default_stack([this](size_t) { return usual_size_; });
}

}  // namespace quietus
