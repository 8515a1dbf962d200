// shmemx::reduce and shmemx::exchange. None of their buffers need be symmetric.
#ifndef QUIETUS_CXX_COLLECTIVES_H
#define QUIETUS_CXX_COLLECTIVES_H

#include <cstring>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#ifdef __cpp_lib_ranges
#include <ranges>
#endif

#include "cxx_session.h"

namespace shmemx {
namespace detail {

using std::begin;

template <template <class> class Expression, class T, class = void>
struct has : std::false_type {};
template <template <class> class Expression, class T>
struct has<Expression, T, std::void_t<Expression<T>>> : std::true_type {};

template <class Range>
using iterator_of = decltype(begin(std::declval<Range&>()));
template <class Range>
using data_of = decltype(std::data(std::declval<Range&>()) + std::size(std::declval<Range&>()));
template <class Range>
using fixed_size_of = decltype(std::tuple_size<Range>::value);
template <class Range>
using c_string_of = decltype(std::declval<Range&>().c_str());
template <class Range>
using subspan_of = decltype(std::declval<Range&>().subspan(0));

// Spans and views may be trivially copyable, but only point to their elements. A range that is not multi-pass, such as
// a generator, may keep each element only until it makes the next.
#ifdef __cpp_lib_ranges
template <class Range>
struct is_view : std::bool_constant<has<subspan_of, Range>::value || std::ranges::enable_view<Range>> {};
template <class Range>
using element_of = std::remove_cv_t<std::iter_value_t<iterator_of<Range>>>;
template <class Range>
constexpr bool is_multi_pass = std::forward_iterator<iterator_of<Range>>;
#else
template <class Range>
struct is_view : has<subspan_of, Range> {};
template <class Range>
using element_of = std::remove_cv_t<typename std::iterator_traits<iterator_of<Range>>::value_type>;
template <class Range>
using forward_tag_of = decltype(std::forward_iterator_tag(
    std::declval<typename std::iterator_traits<iterator_of<Range>>::iterator_category>()));
template <class Range>
constexpr bool is_multi_pass = has<forward_tag_of, Range>::value;
#endif
template <class T>
struct is_view<std::initializer_list<T>> : std::true_type {};

// std::vector<bool> has no array of elements.
template <class T>
using stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;

template <class T>
std::vector<T> unstored(std::vector<stored<T>>&& elements) {
    if constexpr (std::is_same_v<T, bool>) {
        return std::vector<bool>(elements.begin(), elements.end());
    } else {
        return std::move(elements);
    }
}

template <class Range>
auto copy_of(Range& range) {
    std::vector<stored<element_of<Range>>> copy;
    if constexpr (has<data_of, Range>::value) copy.reserve(static_cast<size_t>(std::size(range)));
    for (auto&& element : range) copy.push_back(element);  // NOLINT(performance-inefficient-vector-operation)
    return copy;
}

// Elements that are about to be overwritten. They need no default constructor.
template <class T>
std::vector<T> blank_vector(size_t count) {
    if constexpr (std::is_default_constructible_v<T>) {
        return std::vector<T>(count);
    } else {
        alignas(T) static unsigned char zeros[sizeof(T)];
        std::vector<T> blank;
        blank.reserve(count);
        while (blank.size() < count) blank.push_back(std::move(*static_cast<T*>(static_cast<void*>(zeros))));
        return blank;
    }
}

// No exception may pass through the library, so this keeps it until the collective is over.
class caught {
public:
    template <class Work>
    bool attempt(const Work& work) noexcept {
#ifdef __cpp_exceptions
        try {
            work();
        } catch (...) {
            exception_ = std::current_exception();
            return false;
        }
#else
        work();
#endif
        return true;
    }

    void rethrow() const {
        if (exception_) std::rethrow_exception(exception_);
    }

private:
    std::exception_ptr exception_;
};

template <class T, class Op>
struct combination {
    Op& op;
    caught failure;

    static int run(void* left, const void* right, size_t count, void* argument) noexcept {
        combination& self = *static_cast<combination*>(argument);
        return !self.failure.attempt([&] {
            T* const a = static_cast<T*>(left);
            const T* const b = static_cast<const T*>(right);
            for (size_t i = 0; i < count; i++) {
                const T result = static_cast<T>(self.op(std::as_const(a[i]), b[i]));
                std::memcpy(static_cast<void*>(a + i), std::addressof(result), sizeof(T));
            }
        });
    }
};

template <class T, class Op>
[[gnu::always_inline]] inline void reduce_as(shmem_team_t team, void* dest, const void* source, size_t count, Op& op) {
    static_assert(std::is_trivially_copyable_v<T>, "OpenSHMEM moves only trivially copyable types");
    constexpr bool fits = std::is_invocable_v<Op&, const T&, const T&>;
    static_assert(fits || !std::is_trivially_copyable_v<T>, "the operation must take two elements and return one");
    if constexpr (fits && std::is_trivially_copyable_v<T>) {
        combination<T, Op> combine{op, {}};
        if (shmemx_reducemem(team, dest, source, count, sizeof(T), combination<T, Op>::run, &combine) == 0) return;
        combine.failure.rethrow();
#ifdef __cpp_exceptions
        throw std::runtime_error("shmemx::reduce: the operation has thrown an exception on another member");
#endif
    }
}

template <class T>
constexpr bool is_std_array = std::conjunction_v<has<fixed_size_of, T>, has<data_of, T>, std::negation<is_view<T>>>;

// Whether `op` is meant for a T as a whole, rather than for its elements. Asking about the wrong one of the two may be
// a compile error inside a generic lambda, so the likelier comes first.
template <class T, class Op>
constexpr bool is_one_value() {
    if constexpr (!has<iterator_of, T>::value || has<c_string_of, T>::value) {
        return true;
    } else if constexpr (is_std_array<T>) {
        return !std::is_invocable_v<Op&, const element_of<T>&, const element_of<T>&>;
    } else if constexpr (std::is_trivially_copyable_v<T> && !std::is_array_v<T> && !is_view<T>::value) {
        return std::is_invocable_v<Op&, const T&, const T&>;
    } else {
        return false;
    }
}

template <class T>
struct arrivals {
    std::vector<T> elements;
    caught failure;

    static void* make_room(size_t count, void* argument) noexcept {
        arrivals& self = *static_cast<arrivals*>(argument);
        return self.failure.attempt([&] { self.elements = blank_vector<T>(count); }) ? self.elements.data() : nullptr;
    }
};

}  // namespace detail

// dest[i] becomes the members' source[i], combined by `op` from left to right. `dest` may be `source`.
template <class T, class Op>
[[gnu::always_inline]] inline void reduce(shmem_team_t team, T* dest, const T* source, size_t count, Op op) {
    detail::reduce_as<T>(team, dest, source, count, op);
}

// The same for one value, or for each element of a range. That gives a std::vector, and a std::array its own type.
template <class Own, class Op>
[[gnu::always_inline]] inline auto reduce(shmem_team_t team, Own&& own, Op op) {
    using T = std::remove_cv_t<std::remove_reference_t<Own>>;
    if constexpr (detail::is_one_value<T, Op>()) {
        T all(std::forward<Own>(own));
        detail::reduce_as<T>(team, std::addressof(all), std::addressof(all), 1, op);
        return all;
    } else if constexpr (detail::is_std_array<T>) {
        T all(std::forward<Own>(own));
        detail::reduce_as<detail::element_of<T>>(team, all.data(), all.data(), all.size(), op);
        return all;
    } else {
        using Element = detail::element_of<std::remove_reference_t<Own>>;
        auto all = detail::copy_of(own);
        detail::reduce_as<Element>(team, all.data(), all.data(), all.size(), op);
        return detail::unstored<Element>(std::move(all));
    }
}

// Sends the range parts[i] to member i. It returns what arrives, in the members' order, and `received` gets the count
// from each. If any member has no memory for that, all throw std::bad_alloc.
template <class Parts>
[[gnu::always_inline]] inline auto exchange(shmem_team_t team, Parts&& parts, std::vector<size_t>* received = nullptr) {
    using Reference = decltype(*std::declval<detail::iterator_of<Parts>&>());
    using Part = std::remove_reference_t<Reference>;
    using T = detail::element_of<Part>;
    static_assert(std::is_trivially_copyable_v<T>, "OpenSHMEM moves only trivially copyable types");
    // A part that is made on the way is gone by the time of the call, unless it is only a span.
    constexpr bool is_sent_in_place =
        detail::is_multi_pass<Parts> && detail::has<detail::data_of, Part>::value &&
        (std::is_lvalue_reference_v<Reference> || detail::has<detail::subspan_of, Part>::value);

    std::vector<const void*> starts;
    std::vector<size_t> counts;
    std::vector<std::vector<detail::stored<T>>> copies;
    const auto add = [&](auto& part) {
        starts.push_back(std::data(part));
        counts.push_back(static_cast<size_t>(std::size(part)));
    };
    for (auto&& part : parts) {
        if constexpr (is_sent_in_place) {
            add(part);
        } else {
            add(copies.emplace_back(detail::copy_of(part)));
        }
    }

    detail::arrivals<detail::stored<T>> mine;
    if (shmemx_exchange_parts(team, starts.data(), counts.data(), counts.size(), sizeof(T), mine.make_room, &mine) !=
        0) {
        mine.failure.rethrow();
        detail::out_of_memory("shmemx::exchange");
    }
    if (received != nullptr) *received = std::move(counts);
    return detail::unstored<T>(std::move(mine.elements));
}

}  // namespace shmemx

#endif
