#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "services/store/result_file.hpp"

namespace fles::farm {

/// The slices of a run in order of time, from the files of all its stores. Failures throw FileError.
class StoredRun {
 public:
  /// With `salvage`, a file ends where it is damaged. `may_grow` is as in ExportOptions.
  StoredRun(const std::filesystem::path& folder, bool salvage, std::function<bool()> may_grow = {});

  [[nodiscard]] const proto::Opening& opening() const { return stores_.front().opening; }

  /// A result or a lost slice, which lasts until the next call. Null if no file has the next one.
  [[nodiscard]] const proto::Record* next();
  [[nodiscard]] std::span<const proto::Bytes> frames() { return store_of(taken_ - 1).file.frames(); }
  /// Names a slice that next() has given, and its file.
  [[noreturn]] void fail(std::uint64_t slice, const std::string& cause);

  struct End {
    std::optional<proto::Closing> closing{};  ///< Set if the slices that next() gave are the whole run.
    std::string fault{};                      ///< Otherwise, why they are not.
    std::filesystem::path lacking{};          ///< The file that lacks the next slice.
    std::uint64_t slices_left_out = 0;        ///< Those behind the first that is missing.
    std::string damage{};                     ///< The first that was salvaged.
  };
  /// Call it when next() has returned null.
  [[nodiscard]] End finish();

 private:
  /// Its file has the slices in the order of their commits, which is nearly that of their numbers. So only the places
  /// of the few that came early are remembered.
  struct Store {
    explicit Store(const std::filesystem::path& path);

    ResultFileReader file;
    proto::Opening opening;
    std::optional<proto::Closing> closing;
    std::optional<std::uint64_t> unread;  ///< Unset at the end.
    std::multimap<std::uint64_t, std::uint64_t> early;
  };

  [[nodiscard]] Store& store_of(std::uint64_t slice) { return stores_[slice % stores_.size()]; }
  [[nodiscard]] bool await_record(ResultFileReader& file) const;
  [[nodiscard]] const proto::Record* read_on(Store& store);
  [[nodiscard]] const proto::Record* find(Store& store, std::uint64_t slice);

  std::deque<Store> stores_;
  bool salvage_;
  std::function<bool()> may_grow_;
  std::string damage_;
  std::uint64_t taken_ = 0;
  std::int64_t covered_until_ns_;
};

}  // namespace fles::farm
