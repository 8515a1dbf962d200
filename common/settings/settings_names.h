// What to say about a SHMEM_ variable that is not a setting.
#pragma once

#include <span>
#include <string_view>

namespace quietus {

// Whether another OpenSHMEM library, or its usual build scripts, give this name a meaning.
bool belongs_to_another_library(std::string_view name);

// The one of `candidates`, which is not empty, that `name` was most likely meant to be.
std::string_view nearest_name(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace quietus
