#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/slices/feed.hpp"

// What the names of an input stand for. Each is a file, a folder or a publisher's address. Failures throw FileError.
namespace fles::io {

enum class InputKind { kHitTable, kHitSlices, kDigiSlices, kFlesnet, kSimulation };
[[nodiscard]] inline bool holds_digis(InputKind kind) { return kind >= InputKind::kDigiSlices; }

[[nodiscard]] bool is_folder(const std::string& name);

/// With the input that each folder holds in its place.
[[nodiscard]] std::vector<std::string> files_of_input(const std::vector<std::string>& names);

/// Of at least one name. A file is recognised by its content, and a pipe by its suffix.
[[nodiscard]] InputKind kind_of_input(const std::vector<std::string>& names);

[[nodiscard]] std::filesystem::path mapping_beside(const std::string& name);
/// Empty if there is none.
[[nodiscard]] std::filesystem::path downstream_beside(const std::string& name);

/// A table or a slice file.
[[nodiscard]] Feed<Hits> open_hits(const std::string& file, const Setup& setup, Ordering order, StationMask stations,
                                   int threads);
/// The same for hits that go beside digis.
[[nodiscard]] Feed<Hits> open_hits_beside(const std::string& file, const Setup& setup, StationMask stations,
                                          int threads);

}  // namespace fles::io
