#include "sim/physics/species.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>
#include <string>

namespace fles::sim {
namespace {

struct Entry {
  double mass;
  int charge;
  double ctau = std::numeric_limits<double>::infinity();
  std::vector<DecayMode> modes{};
};

// Shares are in per cent. Modes below about 1% are left out. For charm and hypernuclei, the last mode stands for all
// the others. Resonances have no width. Muons count as stable, as they fly hundreds of metres.
std::map<int, Entry> particles() {
  return {
      {11, {kElectronMass, -1}},
      {12, {0, 0}},
      {13, {0.105658, -1}},
      {14, {0, 0}},
      {16, {0, 0}},
      {22, {0, 0}},
      {111, {0.134977, 0, 0, {{98.82, {22, 22}}, {1.17, {22, 11, -11}}}}},
      {113, {0.77526, 0, 0, {{100, {211, -211}}}}},
      {130,
       {0.497611,
        0,
        1534,
        {{20.28, {211, 11, -12}},
         {20.28, {-211, -11, 12}},
         {13.52, {211, 13, -14}},
         {13.52, {-211, -13, 14}},
         {19.52, {111, 111, 111}},
         {12.54, {211, -211, 111}}}}},
      {211, {0.139570, 1, 780.45, {{100, {-13, 14}}}}},
      {213, {0.77511, 1, 0, {{100, {211, 111}}}}},
      {221,
       {0.547862,
        0,
        0,
        {{39.36, {22, 22}},
         {32.57, {111, 111, 111}},
         {23.02, {211, -211, 111}},
         {4.28, {211, -211, 22}},
         {0.69, {22, 11, -11}}}}},
      {223, {0.78266, 0, 0, {{89.2, {211, -211, 111}}, {8.35, {111, 22}}, {1.53, {211, -211}}}}},
      {310, {0.497611, 0, 2.6844, {{69.2, {211, -211}}, {30.69, {111, 111}}}}},
      {311, {0.497611, 0}},  // The transport makes it a K0S or a K0L.
      {313, {0.89555, 0, 0, {{66.6, {321, -211}}, {33.3, {311, 111}}}}},
      {321,
       {0.493677,
        1,
        371.1,
        {{63.56, {-13, 14}},
         {20.67, {211, 111}},
         {5.58, {211, 211, -211}},
         {5.07, {111, -11, 12}},
         {3.35, {111, -13, 14}},
         {1.76, {211, 111, 111}}}}},
      {323, {0.89167, 1, 0, {{66.6, {311, 211}}, {33.3, {321, 111}}}}},
      {331,
       {0.95778,
        0,
        0,
        {{42.5, {211, -211, 221}}, {29.5, {113, 22}}, {22.4, {111, 111, 221}}, {2.5, {223, 22}}, {2.3, {22, 22}}}}},
      {333, {1.019461, 0, 0, {{49.1, {321, -321}}, {33.9, {310, 130}}, {15.4, {211, -211, 111}}, {1.3, {221, 22}}}}},
      {411, {1.86966, 1, 0.03098, {{9.38, {-321, 211, 211}}, {90.62, {-311, 211, 111}}}}},
      {413, {2.01026, 1, 0, {{67.7, {421, 211}}, {30.7, {411, 111}}, {1.6, {411, 22}}}}},
      {421, {1.86484, 0, 0.01230, {{3.95, {-321, 211}}, {8.22, {-321, 211, 211, -211}}, {87.83, {-321, 211, 111}}}}},
      {423, {2.00685, 0, 0, {{64.7, {421, 111}}, {35.3, {421, 22}}}}},
      {431, {1.96835, 1, 0.01503, {{5.37, {-321, 321, 211}}, {94.63, {221, 211, 111}}}}},
      {433, {2.1122, 1, 0, {{93.6, {431, 22}}, {5.8, {431, 111}}}}},
      {441, {2.9841, 0, 0, {{100, {321, -321, 111}}}}},
      {443, {3.0969, 0, 0, {{5.96, {13, -13}}, {5.97, {11, -11}}, {88.07, {211, -211, 111}}}}},
      {445, {3.55617, 0, 0, {{19.5, {443, 22}}, {80.5, {211, -211, 211, -211}}}}},
      {1114, {1.232, -1, 0, {{100, {2112, -211}}}}},
      {2112, {0.939565, 0}},
      {2114, {1.232, 0, 0, {{66.7, {2112, 111}}, {33.3, {2212, -211}}}}},
      {2212, {0.938272, 1}},
      {2214, {1.232, 1, 0, {{66.7, {2212, 111}}, {33.3, {2112, 211}}}}},
      {2224, {1.232, 2, 0, {{100, {2212, 211}}}}},
      {3112, {1.197449, -1, 4.434, {{100, {2112, -211}}}}},
      {3114, {1.3872, -1, 0, {{87, {3122, -211}}, {5.85, {3112, 111}}, {5.85, {3212, -211}}}}},
      {3122, {1.115683, 0, 7.845, {{64.1, {2212, -211}}, {35.9, {2112, 111}}}}},
      {3212, {1.192642, 0, 0, {{100, {3122, 22}}}}},
      {3214, {1.3837, 0, 0, {{87, {3122, 111}}, {5.85, {3222, -211}}, {5.85, {3112, 211}}}}},
      {3222, {1.18937, 1, 2.404, {{51.57, {2212, 111}}, {48.31, {2112, 211}}}}},
      {3224, {1.3828, 1, 0, {{87, {3122, 211}}, {5.85, {3222, 111}}, {5.85, {3212, 211}}}}},
      {3312, {1.32171, -1, 4.91, {{100, {3122, -211}}}}},
      {3314, {1.535, -1, 0, {{66.7, {3322, -211}}, {33.3, {3312, 111}}}}},
      {3322, {1.31486, 0, 8.71, {{100, {3122, 111}}}}},
      {3324, {1.5318, 0, 0, {{66.7, {3312, 211}}, {33.3, {3322, 111}}}}},
      {3334, {1.67245, -1, 2.461, {{67.8, {3122, -321}}, {23.6, {3322, -211}}, {8.6, {3312, 111}}}}},
      {4112, {2.45375, 0, 0, {{100, {4122, -211}}}}},
      {4122, {2.28646, 1, 0.00607, {{6.26, {-321, 2212, 211}}, {93.74, {3122, 211, 111}}}}},
      {4212, {2.45265, 1, 0, {{100, {4122, 111}}}}},
      {4222, {2.45397, 2, 0, {{100, {4122, 211}}}}},
      {10441, {3.41471, 0, 0, {{1.4, {443, 22}}, {98.6, {211, -211, 211, -211}}}}},
      {20443, {3.51067, 0, 0, {{34.3, {443, 22}}, {65.7, {211, -211, 211, -211}}}}},
      {100443,
       {3.6861,
        0,
        0,
        {{34.7, {443, 211, -211}},
         {18.2, {443, 111, 111}},
         {0.8, {13, -13}},
         {0.8, {11, -11}},
         {45.5, {211, -211, 111}}}}},
  };
}

std::map<int, Entry> light_nuclei() {
  return {
      {1000010020, {1.875613, 1}},
      {1000010030, {2.808921, 1}},
      {1000020030, {2.808391, 2}},
      {1000020040, {3.727379, 2}},
      {1010010030,
       {2.99117,
        1,
        7.1,
        {{25, {1000020030, -211}},
         {12.5, {1000010030, 111}},
         {41.7, {1000010020, 2212, -211}},
         {20.8, {1000010020, 2112, 111}}}}},
      {1010010040,
       {3.9225, 1, 6.2, {{50, {1000020040, -211}}, {23, {1000010030, 2212, -211}}, {27, {1000010030, 2112, 111}}}}},
      {1010020040, {3.9217, 2, 7.5, {{32, {1000020030, 2212, -211}}, {68, {1000020040, 111}}}}},
      {1010020050, {4.8399, 2, 8.3, {{63, {1000020040, 2212, -211}}, {37, {1000020040, 2112, 111}}}}},
  };
}

std::map<int, Entry> make_table() {
  std::map<int, Entry> table = particles();
  table.merge(light_nuclei());
  return table;
}

/// The digits of a code 10LZZZAAAI.
struct Nucleus {
  explicit Nucleus(int pdg)
      : lambdas(std::abs(pdg) / 10'000'000 - 100),
        protons(std::abs(pdg) / 10'000 % 1000),
        nucleons(std::abs(pdg) / 10 % 1000) {}

  int lambdas, protons, nucleons;
};

// NOLINTBEGIN(misc-no-recursion): a hypernucleus weighs a little more than its products, which have a Lambda less.
std::optional<Species> find_nucleus(int pdg) {
  constexpr double kMassUnit = 0.931494;
  constexpr double kReleased = 0.038;  // In the decay of a Lambda.
  constexpr double kCtau = 6.5;
  const auto [lambdas, protons, nucleons] = Nucleus(pdg);
  if (lambdas < 0 || lambdas > 9 || nucleons == 0 || protons + lambdas > nucleons) return std::nullopt;
  Species species{pdg, nucleons * kMassUnit, pdg < 0 ? -protons : protons};
  if (lambdas == 0) return species;
  species.ctau = kCtau / lambdas;
  species.mass = kReleased;
  for (const int product : hypernuclear_products(pdg)) species.mass += species_of(product).mass;
  return species;
}

}  // namespace

std::vector<int> hypernuclear_products(int pdg) {
  const auto [lambdas, protons, nucleons] = Nucleus(pdg);
  return {(100 + lambdas - 1) * 10'000'000 + (protons + 1) * 10'000 + nucleons * 10, -211};
}

int conjugate_code(int pdg) {
  constexpr std::array kOwnConjugates{22, 111, 113, 130, 221, 223, 310, 331, 333, 441, 443, 445, 10441, 20443, 100443};
  return std::ranges::binary_search(kOwnConjugates, pdg) ? pdg : -pdg;
}

std::optional<Species> find_species(int pdg) {
  static const std::map<int, Entry> kTable = make_table();
  if (pdg == std::numeric_limits<int>::min() || (pdg < 0 && conjugate_code(-pdg) != pdg)) return std::nullopt;
  const auto found = kTable.find(std::abs(pdg));
  if (found == kTable.end()) return find_nucleus(pdg);
  const Entry& entry = found->second;
  return Species{pdg, entry.mass, pdg < 0 ? -entry.charge : entry.charge, entry.ctau, entry.modes};
}

Species species_of(int pdg) {
  if (const std::optional<Species> species = find_species(pdg)) return *species;
  throw std::invalid_argument("the particle code " + std::to_string(pdg) + " is not known");
}
// NOLINTEND(misc-no-recursion)

}  // namespace fles::sim
