#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "services/store/series_reader.hpp"
#include "services/store/stored_repairs.hpp"
#include "services/store/stored_slices.hpp"

namespace fles::farm {

/// The slices of a run, from whichever of its stores has each, up to the first that none has. A slice's repair stands
/// in for it.
class StoredRun final : public StoredSlices {
 public:
  /// With `salvage`, a store's files end where they are damaged. `may_grow` is as in ExportOptions.
  StoredRun(const std::filesystem::path& folder, bool salvage, std::function<bool()> may_grow = {});

  [[nodiscard]] const proto::Opening& opening() const override { return stores_.front().files.opening(); }
  [[nodiscard]] const proto::Record* next() override;
  [[nodiscard]] std::span<const proto::Bytes> frames() override { return current_->frames(); }
  [[nodiscard]] SlicePlace place() const override { return {current_->path(), taken_ - 1}; }
  [[nodiscard]] End finish() override;

 private:
  struct Store {
    explicit Store(const Series& series) : files(series), unread(files.position()) {}

    SeriesReader files;
    std::optional<proto::Closing> closing;
    std::optional<SeriesReader::Position> unread;  ///< Unset behind damage.
    std::uint64_t reached = 0;                     ///< One more than the number of the slice that was read last.
  };
  struct Early {
    SeriesReader* files;
    SeriesReader::Position position;
  };

  [[nodiscard]] Store* store_to_read();
  [[nodiscard]] bool await_records();
  [[nodiscard]] const proto::Record* read_on(Store& store);
  [[nodiscard]] const proto::Record* find_next();
  [[nodiscard]] const proto::Record* next_slice();
  /// Call it while `error` is being handled.
  void meet_damage(const std::exception& error);

  std::deque<Store> stores_;
  std::optional<StoredRepairs> repairs_;
  /// A store has its slices in the order of their commits, which is nearly that of their numbers. So only the places
  /// of the few that came early are remembered.
  std::map<std::uint64_t, Early> early_;
  SeriesReader* current_ = nullptr;
  bool salvage_;
  std::function<bool()> may_grow_;
  std::string damage_;
  std::uint64_t taken_ = 0;
  bool is_within_slice_ = false;
  std::int64_t slice_end_ns_ = 0;
  std::int64_t covered_until_ns_;
};

}  // namespace fles::farm
