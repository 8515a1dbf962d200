// A callable passed down without a copy or an allocation. It must not outlive what it refers to.
#pragma once

#include <type_traits>

namespace quietus {

template <class Signature>
class FunctionRef;

template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
public:
    template <class Callable>
    requires(!std::is_same_v<Callable, FunctionRef>) FunctionRef(const Callable& callable)
        : object_(&callable), call_([](const void* object, Arguments... arguments) -> Result {
              return (*static_cast<const Callable*>(object))(arguments...);
          }) {}

    Result operator()(Arguments... arguments) const { return call_(object_, arguments...); }

private:
    const void* object_;
    Result (*call_)(const void*, Arguments...);
};

}  // namespace quietus
