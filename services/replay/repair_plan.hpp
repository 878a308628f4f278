#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "services/replay/span_reader.hpp"
#include "services/store/stored_run.hpp"

namespace fles::farm {

/// What the raw data can do for a run's slices that are failed, dropped or lack some data.
struct RepairPlan {
  /// In this order, so that a repair that dies is taken up again by the next.
  enum class Round {
    kPlain,
    kWithNewData,  ///< Once these are done, nothing tells that the halos of their neighbours were incomplete.
    kRisky,        ///< They have killed workers.
  };

  struct Slice {
    std::uint64_t number = 0;
    std::int64_t since_ns = 0;  ///< As in its record.
    TimeRange span{};
    std::string fate{};  ///< Such as "dropped (overload)". Empty if it lacks nothing.
    Round round = Round::kPlain;
    std::vector<Loss> idle_time{};  ///< It stays no part of the run, whatever the raw data have.
  };

  std::vector<Slice> slices{};   ///< Those to redo, in order.
  std::uint64_t uncovered = 0;   ///< The raw data lack something of these that the run may have had.
  std::uint64_t unimproved = 0;  ///< They lack just what the run did.
  std::uint64_t confirmed = 0;   ///< Slices with as many rows in the raw data as in the run.
};

/// Compares all of the run with the raw data. Throws FileError, which names `folder`, if those are of another run.
[[nodiscard]] RepairPlan plan_repair(const std::filesystem::path& folder, StoredRun& run, const RecordedJob& job,
                                     SpanReader& raw_data);

}  // namespace fles::farm
