#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace fles::farm {

/// Faults on request, with which tests and operators rehearse. docs/how-to/run-a-farm.md lists them.
class FaultInjection {
 public:
  /// From the variable FLES_DRILL, such as "crash=3,delay_ms=20". Throws std::invalid_argument.
  FaultInjection();

  /// Call it before a slice is tracked.
  void inject(std::uint64_t slice, std::uint32_t attempt);

 private:
  std::multimap<std::string, std::uint64_t> faults_;
  bool has_frozen_ = false;
};

}  // namespace fles::farm
