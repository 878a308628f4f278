#include "calib/weak_modes.hpp"

#include <cmath>
#include <functional>
#include <numeric>

#include "reco/math/lanes.hpp"

namespace fles::calib {

std::vector<WeakMode> weak_modes(const Setup& setup, const Parts& parts, const Constants& motions) {
  const std::size_t stations = setup.stations.size();
  double middle = 0, variance = 0;
  for (const Station& station : setup.stations) middle += station.z / static_cast<double>(stations);
  for (const Station& station : setup.stations) variance += square(station.z - middle) / static_cast<double>(stations);

  // A mode moves each station as a whole, in one way and by a function of z.
  const auto mode = [&](const char* name, std::size_t kind, const std::function<double(double)>& shape) -> WeakMode {
    const double radius = kind < 3 ? 1 : setup.stations[stations / 2].half_size[0];
    std::vector<double> direction(motions.values.size());
    double norm = 0;
    for (std::size_t s = 0; s < stations; ++s) {
      Motion unit{};
      unit[kind] = 1;
      double weight = 0;
      const double size = shape(setup.z_of(s) - middle);
      std::vector<std::pair<int, double>> terms;
      for (const int leaf : parts.leaves_of(s)) {
        const Motion own = carried(unit, parts[static_cast<int>(s)].centre, parts[leaf].centre);
        for (int k = 0; k < kMotions; ++k) {
          // A sensor's own rotation counts little beside its shift on the station.
          const double factor = k < 3 || parts[leaf].sensor == nullptr ? 1 : square(parts[leaf].sensor->half_size[0]);
          terms.emplace_back(leaf * kMotions + k, own[k] * factor);
          weight += square(own[k]) * factor;
        }
      }
      for (const auto& [constant, term] : terms) direction[constant] = size * term / weight;
      norm += square(size);
    }
    const auto size_in = [&](const std::vector<double>& constants) {
      return radius * std::inner_product(constants.begin(), constants.end(), direction.begin(), 0.0) /
             std::sqrt(norm * static_cast<double>(stations));
    };
    const auto spread = [&](const std::vector<std::vector<double>>& draws) {
      double squares = 0;
      for (const std::vector<double>& draw : draws) squares += square(size_in(draw));
      return std::sqrt(squares / static_cast<double>(draws.size()));
    };
    const double error = spread(motions.draws);
    return {name, size_in(motions.values), error, 2 * error < spread(motions.survey_draws)};
  };
  const auto even = [](double /*z*/) { return 1.0; };
  const auto linear = [](double z) { return z; };
  const auto bowed = [&](double z) { return z * z - variance; };
  return {mode("shift in x", 0, even),     mode("shift in y", 1, even),   mode("shift in z", 2, even),
          mode("shear in x", 0, linear),   mode("shear in y", 1, linear), mode("stretch in z", 2, linear),
          mode("bow in x", 0, bowed),      mode("bow in y", 1, bowed),    mode("rotation about z", 5, even),
          mode("twist about z", 5, linear)};
}

}  // namespace fles::calib
