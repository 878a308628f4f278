#pragma once

#include <filesystem>

#include "qa/result.hpp"

// What an analysis needs to correct its yields. docs/reference/qa.md has the columns.
namespace fles::qa {

/// Writes which particle or collision each track, candidate and event is, and the efficiency maps. It replaces only its
/// own earlier files. Throws FileError.
void write_matches(const Truth& truth, const Result& result, const std::filesystem::path& folder);

}  // namespace fles::qa
