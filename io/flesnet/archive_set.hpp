#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "io/flesnet/archive_writer.hpp"
#include "reco/detector/mapping.hpp"

namespace fles::io::flesnet {

/// Each is an open file, and a process may have 1024 by default.
inline constexpr std::uint32_t kMaxArchiveParts = 512;

/// How the timeslices of a run are divided among archives.
struct Split {
  enum class Into {
    kOneArchive,
    kLinkGroups,  ///< Each has all timeslices, with the links that sources_of_links() gives to its number.
    kBuildNodes,  ///< Each has the whole timeslices whose index, modulo `parts`, is its number.
  };
  Into into = Into::kOneArchive;
  std::uint32_t parts = 1;
};

/// "digis.tsa" itself, or "digis-0.tsa", "digis-1.tsa" and so on.
[[nodiscard]] std::vector<std::filesystem::path> names_of_parts(const std::filesystem::path& whole, Split split);
[[nodiscard]] bool is_name_of_part(const std::string& name, const std::filesystem::path& whole);

/// Writes the archives of a Split, as ArchiveWriter does. Failures throw FileError.
class ArchiveSet {
 public:
  ArchiveSet(const std::filesystem::path& whole, ArchiveForm form, Split split, const Mapping& mapping);

  [[nodiscard]] const std::filesystem::path& path() const { return whole_; }

  /// Each component must have a microslice.
  void write(Timeslice timeslice);
  void sync();
  void publish();

 private:
  std::filesystem::path whole_;
  Split split_;
  std::vector<std::uint32_t> group_of_link_;
  std::deque<ArchiveWriter> parts_;
};

}  // namespace fles::io::flesnet
