#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "proto/bytes.hpp"
#include "proto/results.pb.h"

namespace fles::farm {

/// Where a slice's record lies.
struct SlicePlace {
  std::filesystem::path file;
  std::uint64_t slice;

  [[noreturn]] void fail(const std::string& cause) const;
};

/// Slices from the stores' files, in order of time. Failures throw FileError.
class StoredSlices {
 public:
  StoredSlices() = default;
  StoredSlices(const StoredSlices&) = delete;
  StoredSlices& operator=(const StoredSlices&) = delete;
  virtual ~StoredSlices() = default;

  [[nodiscard]] virtual const proto::Opening& opening() const = 0;

  /// A result, a piece of a repaired one or a lost slice, which lasts until the next call. Null at the end.
  [[nodiscard]] virtual const proto::Record* next() = 0;
  // Of that record.
  [[nodiscard]] virtual std::span<const proto::Bytes> frames() = 0;
  [[nodiscard]] virtual SlicePlace place() const = 0;

  struct End {
    std::optional<proto::Closing> closing{};  ///< Set if the slices that next() gave are the whole run.
    std::string fault{};                      ///< Why they are not all that was asked for, if they are not.
    std::filesystem::path lacking{};          ///< The file that may lack the next slice, or else the folder.
    std::uint64_t slices_left_out = 0;        ///< Those behind the first that is missing.
    std::string damage{};                     ///< The first that was salvaged.
  };
  /// Call it when next() has returned null.
  [[nodiscard]] virtual End finish() = 0;
};

}  // namespace fles::farm
