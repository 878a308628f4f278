#pragma once

#include <functional>
#include <span>
#include <vector>

#include "calib/sample.hpp"
#include "calib/v0s.hpp"

namespace fles::calib {

/// A record without its local parameters.
struct ReducedRecord {
  std::vector<int> parts;
  Eigen::MatrixXd global;
  Eigen::MatrixXd weight;
  Eigen::VectorXd weighted_residuals;
};

[[nodiscard]] ReducedRecord reduced(const Record& record);

/// Of the positions of one track, which owes nothing to others.
[[nodiscard]] Record record_of(const Trajectory& track);
/// Of the times of tracks that began together. It has no parts if there is nothing to compare.
[[nodiscard]] Record time_record_of(std::span<const Trajectory* const> tracks);

/// What the records of a sample are made with.
struct RecordSettings {
  Widening widening{};
  double chi2_scale = 1;  ///< The usual chi2 for a degree of freedom. Tracks far above it are left out.
  bool with_times = false;
};

struct Records {
  std::vector<Record> positions{}, times{};
  std::size_t tracks = 0, vertices = 0, decays = 0;
  std::vector<double> chi2s{};  ///< For a degree of freedom; also of those left out.
};

/// Groups the tracks: the primaries of a collision by a common vertex, the daughters of a V0 by its vertex and mass,
/// and the rest alone. It calls `take` for a few collisions at a time, in an order that does not depend on the threads.
class RecordStream {
 public:
  RecordStream(const Geometry& geometry, RecordSettings settings, std::function<void(const Records&)> take)
      : geometry_(geometry), settings_(std::move(settings)), take_(std::move(take)) {}

  void add(const Sample& sample);
  /// Candidates for V0s wait until there are enough to tell the real ones. This hands those on, and must end a stream.
  void flush();

 private:
  const Geometry& geometry_;
  RecordSettings settings_;
  std::function<void(const Records&)> take_;
  std::vector<V0> candidates_;
};

}  // namespace fles::calib
