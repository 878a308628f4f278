#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

// What becomes of the stores' files in a folder that a new run writes to. Failures throw FileError.
namespace fles::farm {

/// The folder that clear_earlier_run() would move them to. Nothing if there are none.
[[nodiscard]] std::optional<std::filesystem::path> place_for_earlier_run(const std::filesystem::path& folder);

/// Refuses a folder to which a farm is writing.
void check_no_farm_writes(const std::filesystem::path& folder);

/// Moves them aside, and returns where to; or with `overwrite` removes them. Of several stores that share a folder,
/// each clears the files whose number is its own modulo `stores`, and the first those of repairs.
std::optional<std::filesystem::path> clear_earlier_run(const std::filesystem::path& folder, bool overwrite,
                                                       std::uint32_t store = 0, std::uint32_t stores = 1);

}  // namespace fles::farm
