#pragma once

#include <filesystem>

#include "io/flesnet/sts_words.hpp"

namespace fles::io::flesnet {

inline constexpr int kMappingFormatVersion = 1;

/// Throws FileError.
[[nodiscard]] Mapping read_mapping(const std::filesystem::path& path);

}  // namespace fles::io::flesnet
