#pragma once

#include <cstdint>
#include <optional>

#include "proto/status.pb.h"
#include "services/config/config.hpp"
#include "services/launcher/child.hpp"

namespace fles::farm {

/// Exports a local farm's result. It follows the stores during a replay, so that little is left to do after it. A live
/// run keeps the cores and the disk to itself. So does a resumed one, which may have failed for lack of space.
///
/// The export is a child, because that still removes its unfinished files if the launcher is killed.
class Exporter {
 public:
  Exporter(const Config& config, bool resume);

  /// Starts to follow the stores, once all their files are of this run.
  void keep_up(const proto::Status& status);
  /// Forgets what has been exported, and waits for the end of the run. A store that has died may take records back.
  void put_off();
  /// Call it when the stores have ended. Throws Interrupted, or the cause of the failure.
  void finish();

 private:
  [[nodiscard]] Child::Command command() const;

  Config::Output output_;
  std::uint32_t stores_;
  bool own_group_;
  bool may_follow_;
  Descriptor end_of_run_;  ///< Becomes readable then.
  std::optional<Child> child_;
};

}  // namespace fles::farm
