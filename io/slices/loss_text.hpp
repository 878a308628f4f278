#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "reco/data/losses.hpp"

// Losses as text, a line for each: in a record of a slice file, or in a file beside a table of hits.
namespace fles::io {

[[nodiscard]] std::string loss_text(const Loss& loss);

/// Throws DamagedRecord.
[[nodiscard]] std::vector<Loss> parse_losses(std::string_view text);

/// Those that are kept beside a table, if any. These two throw FileError.
[[nodiscard]] std::vector<Loss> read_losses_of(const std::filesystem::path& table);
/// Without any, it removes an earlier table's.
void write_losses_of(const std::filesystem::path& table, const std::vector<Loss>& losses);

}  // namespace fles::io
