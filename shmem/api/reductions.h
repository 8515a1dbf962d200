// A reduction over an active set, for bindings whose language has types that C lacks.
#pragma once

#include <cstddef>

namespace quietus {

// `element_size` is a power of two. `fold` sets out[i] = a[i] op b[i], where `out` may be `a` or `b`.
void reduce_to_all(void* dest, const void* source, int count, size_t element_size,
                   void (*fold)(void* out, const void* a, const void* b, size_t count), int start, int log_stride,
                   int size, const void* sync);

}  // namespace quietus
