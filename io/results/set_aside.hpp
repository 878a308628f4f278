#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "reco/data/digis.hpp"
#include "reco/data/hits.hpp"

namespace fles::io {

/// The folder `set_aside` of a result, with a slice file for each slice that has failed. It exists only if there is
/// one. Like an OutputFile it has a temporary name until publish(). Failures throw FileError.
class SetAsideFolder {
 public:
  explicit SetAsideFolder(const std::filesystem::path& result_folder);
  ~SetAsideFolder();
  SetAsideFolder(const SetAsideFolder&) = delete;
  SetAsideFolder& operator=(const SetAsideFolder&) = delete;

  /// Of Hits or Digis. The qualifier follows the number in the name. It is on the disk on return.
  template <class Table>
  void add(std::uint64_t slice, const Table& rows, const std::string& qualifier = "");

  /// With the digis of a run that has such. Its hits then came beside them.
  void add_slice(std::uint64_t slice, const Hits& hits, const Digis* digis) {
    if (digis == nullptr) return add(slice, hits);
    add(slice, *digis);
    if (!hits.empty()) add(slice, hits, "-downstream");
  }

  /// Replaces the slice files of an earlier result, and leaves other files alone.
  void publish() const;

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_;
};

}  // namespace fles::io
