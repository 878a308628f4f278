#pragma once

#include <string_view>

#include "reco/exec/stopwatch.hpp"
#include "reco/profile.hpp"

namespace fles {

/// Does the work, and adds its time to `profile` unless that is null.
template <class Work>
void timed(Profile* profile, std::string_view name, const Work& work) {
  if (profile == nullptr) return work();
  const Stopwatch watch;
  work();
  profile->add(name, watch.seconds());
}

}  // namespace fles
