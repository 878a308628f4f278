#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

#include "services/store/result_file.hpp"
#include "services/store/stored_slices.hpp"

namespace fles::farm {

/// The slices of one file, whichever those are.
class StoredFile final : public StoredSlices {
 public:
  /// With `salvage`, the file ends where it is damaged.
  StoredFile(const std::filesystem::path& path, bool salvage);

  [[nodiscard]] const proto::Opening& opening() const override { return opening_; }
  [[nodiscard]] const proto::Record* next() override;
  [[nodiscard]] std::span<const proto::Bytes> frames() override { return file_.frames(); }
  [[nodiscard]] SlicePlace place() const override { return {file_.path(), slice_}; }
  [[nodiscard]] End finish() override { return end_; }

 private:
  void find_slices();

  ResultFileReader file_;
  proto::Opening opening_;
  std::map<std::uint64_t, std::uint64_t> positions_;  ///< Of the slices to come, by their number.
  End end_{.fault = "the file was not closed"};
  std::uint64_t slice_ = 0;
  bool is_within_slice_ = false;
  std::int64_t covered_until_ns_;
};

}  // namespace fles::farm
