#include "reco/detector/setup_checks.hpp"
#include "reco/menu.hpp"
#include "reco/pid/rich/keys.hpp"

namespace fles {

void validate(const RingSettings& settings) {
  for_each_ring_key(settings, [](const std::string& name, float value, float least, float most) {
    if (value >= least && value <= most) return;
    throw MenuError("rings." + name, checks::text(value, " is not between ", least, " and ", most));
  });
  if (settings.min_radius >= settings.max_radius) {
    throw MenuError("rings.min_radius", checks::text(settings.min_radius, " is not below max_radius"));
  }
}

}  // namespace fles
