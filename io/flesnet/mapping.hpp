#pragma once

#include <filesystem>

#include "io/flesnet/sts_words.hpp"

namespace fles::io::flesnet {

inline constexpr int kMappingFormatVersion = 1;

/// Throws FileError.
[[nodiscard]] Mapping read_mapping(const std::filesystem::path& path);

/// The same for the text of a file.
[[nodiscard]] Mapping parse_mapping(std::string_view text, const std::filesystem::path& origin);

/// The text of a file that reads back as `mapping`.
[[nodiscard]] std::string mapping_text(const Mapping& mapping);

}  // namespace fles::io::flesnet
