#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace fles::io {

inline constexpr std::uint64_t kChecksumBlockBytes = 1 << 16;

/// Of a whole file that has at most so many blocks, and otherwise of so many that are spread evenly over it. Nothing
/// unless it is a regular file that can be read.
[[nodiscard]] std::optional<std::uint64_t> sampled_checksum(const std::filesystem::path& path, std::uint64_t blocks);

}  // namespace fles::io
