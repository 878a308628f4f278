#pragma once

#include "proto/slice_output.hpp"
#include "reco/reconstructor.hpp"
#include "reco/selector.hpp"

namespace fles::farm {

/// What `fles reco` and a worker do with a slice: track() and then select(). One thread may track a slice while
/// another selects an earlier one. `hits` are those of the core and its halo, in order of time.
class Processor {
 public:
  Processor(const Setup& setup, const Menu& menu, const Settings& settings, const Resources& resources);

  /// Finds the tracks, and cuts out the hits of flagged windows. Reuses the memory of `output`.
  void track(const Hits& hits, TimeRange core, proto::SliceOutput& output);
  /// Finds events and decays, cuts out the hits of the selected events, and drops what the menu does not keep.
  void select(const Hits& hits, proto::SliceOutput& output);

  [[nodiscard]] const Reconstructor& reconstructor() const { return reconstructor_; }

 private:
  Reconstructor reconstructor_;
  Selector selector_;
  Keep keep_;
};

}  // namespace fles::farm
