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

/// Where a slice's record lies.
struct SlicePlace {
  std::filesystem::path file;
  std::uint64_t slice;

  [[noreturn]] void fail(const std::string& cause) const;
};

/// The slices of a run in order of time, from whichever of its stores has each. Failures throw FileError.
class StoredRun {
 public:
  /// With `salvage`, a file ends where it is damaged. `may_grow` is as in ExportOptions.
  StoredRun(const std::filesystem::path& folder, bool salvage, std::function<bool()> may_grow = {});

  [[nodiscard]] const proto::Opening& opening() const { return stores_.front().opening; }

  /// A result or a lost slice, which lasts until the next call. Null if no file has the next one.
  [[nodiscard]] const proto::Record* next();
  [[nodiscard]] std::span<const proto::Bytes> frames() { return current_->file.frames(); }
  [[nodiscard]] SlicePlace place() const { return {current_->file.path(), taken_ - 1}; }

  struct End {
    std::optional<proto::Closing> closing{};  ///< Set if the slices that next() gave are the whole run.
    std::string fault{};                      ///< Otherwise, why they are not.
    std::filesystem::path lacking{};          ///< The file that may lack the next slice, or else the folder.
    std::uint64_t slices_left_out = 0;        ///< Those behind the first that is missing.
    std::string damage{};                     ///< The first that was salvaged.
  };
  /// Call it when next() has returned null.
  [[nodiscard]] End finish();

 private:
  struct Store {
    explicit Store(const std::filesystem::path& path);

    ResultFileReader file;
    proto::Opening opening;
    std::optional<proto::Closing> closing;
    std::optional<std::uint64_t> unread;  ///< Unset behind damage.
    std::uint64_t reached = 0;            ///< One more than the number of the slice that was read last.
  };
  struct Early {
    Store* store;
    std::uint64_t position;
  };

  [[nodiscard]] Store* store_to_read();
  [[nodiscard]] bool await_records();
  [[nodiscard]] const proto::Record* read_on(Store& store);
  [[nodiscard]] const proto::Record* find_next();
  void meet_damage(Store& store, const std::exception& error);

  std::deque<Store> stores_;
  /// A file has its slices in the order of their commits, which is nearly that of their numbers. So only the places
  /// of the few that came early are remembered.
  std::map<std::uint64_t, Early> early_;
  Store* current_ = nullptr;
  bool salvage_;
  std::function<bool()> may_grow_;
  std::string damage_;
  std::uint64_t taken_ = 0;
  std::int64_t covered_until_ns_;
};

}  // namespace fles::farm
