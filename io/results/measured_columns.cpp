#include "io/results/measured_columns.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace fles::io {
namespace {

struct Component {
  std::string name, unit;
};

template <class Row>
MeasuredColumn<Row> member(const std::string& name, const char* unit, float Row::*value) {
  return {name, unit, [value](const Row& row) { return row.*value; }};
}

/// Calls `wanted(a, b)` for each cell of the row's lower triangle.
template <class Row, class Wanted>
void add_covariances(const std::vector<Component>& parts, MeasuredColumns<Row>& columns, const Wanted& wanted) {
  for (std::size_t b = 0, cell = 0; b < parts.size(); ++b) {
    for (std::size_t a = 0; a <= b; ++a, ++cell) {
      if (!wanted(a, b)) continue;
      columns.push_back({"cov_" + parts[a].name + '_' + parts[b].name, product_of(parts[a].unit, parts[b].unit),
                         [cell](const Row& row) { return row.covariances[cell]; }});
    }
  }
}

std::string unit_of(Variable variable) {
  const auto is_among = [&](std::initializer_list<Variable> some) { return std::ranges::count(some, variable) > 0; };
  if (is_among({kP, kPt, kMass, kQt})) return "GeV";
  if (is_among({kImpact, kDecayLength, kCtau, kStationDistance})) return "cm";
  if (variable == kDedx) return "MeV/cm";
  return variable == kMass2 ? "GeV^2" : std::string(kNoUnit);
}

template <class Row>
void add_variables(const VariableRange& range, MeasuredColumns<Row>& columns,
                   std::initializer_list<Variable> others = {}) {
  for (int number = range.first; number < range.end; ++number) {
    const auto variable = static_cast<Variable>(number);
    if (std::ranges::count(others, variable) > 0) continue;
    columns.push_back({std::string(name_of(variable)), unit_of(variable),
                       [variable](const Row& row) { return row.values[variable]; }});
  }
}

MeasuredColumns<TrackAtVertex> make_vertex_columns(bool full_covariance) {
  using Row = TrackAtVertex;
  const std::vector<Component> parts{
      {"px", "GeV"}, {"py", "GeV"}, {"pz", "GeV"}, {"impact_x", "cm"}, {"impact_y", "cm"}};
  MeasuredColumns<Row> columns{member("px", "GeV", &Row::px),
                               member("py", "GeV", &Row::py),
                               member("pz", "GeV", &Row::pz),
                               member("impact_x", "cm", &Row::impact_x),
                               member("impact_y", "cm", &Row::impact_y),
                               member("impact", "cm", &Row::impact),
                               member("chi2_primary", "1", &Row::chi2_primary)};
  for (std::size_t i = 0; i < parts.size() && !full_covariance; ++i) {
    columns.push_back({"sigma_" + parts[i].name, parts[i].unit,
                       [i](const Row& row) { return std::sqrt(row.covariances[i * (i + 3) / 2]); }});
  }
  add_covariances(parts, columns, [&](std::size_t a, std::size_t b) { return full_covariance || (a < b && b < 3); });
  return columns;
}

}  // namespace

std::string product_of(std::string_view a, std::string_view b) {
  if (a == kNoUnit || b == kNoUnit) return std::string(a == kNoUnit ? b : a);
  if (a == b) return std::string(a) + "^2";
  if (a.starts_with(kNoUnit)) std::swap(a, b);
  return std::string(a) + (b.starts_with(kNoUnit) ? std::string(b.substr(1)) : ' ' + std::string(b));
}

const MeasuredColumns<TrackAtVertex>& vertex_columns(bool full_covariance) {
  static const std::array kBoth{make_vertex_columns(false), make_vertex_columns(true)};
  return kBoth[full_covariance ? 1 : 0];
}

const MeasuredColumns<Event>& q_vector_columns() {
  static const auto kColumns = [] {
    MeasuredColumns<Event> columns;
    for (const auto& [side, sums] : {std::pair{"backward_", &Event::backward}, {"forward_", &Event::forward}}) {
      for (const auto& [name, sum] : {std::pair{"tracks", &QVectors::tracks},
                                      {"q1x", &QVectors::q1x},
                                      {"q1y", &QVectors::q1y},
                                      {"q2x", &QVectors::q2x},
                                      {"q2y", &QVectors::q2y}}) {
        columns.push_back(
            {std::string(side) + name, "1", [own = sums, part = sum](const Event& event) { return event.*own.*part; }});
      }
    }
    return columns;
  }();
  return kColumns;
}

const MeasuredColumns<Decay>& candidate_columns() {
  static const auto kColumns = [] {
    MeasuredColumns<Decay> columns{
        member("energy", "GeV", &Decay::energy), member("primary_px", "GeV", &Decay::primary_px),
        member("primary_py", "GeV", &Decay::primary_py), member("primary_pz", "GeV", &Decay::primary_pz)};
    add_variables(kOfCandidate, columns, {kMass, kChi2Primary, kDecayLength, kCtau});
    add_covariances(
        {{"x", "cm"}, {"y", "cm"}, {"z", "cm"}, {"px", "GeV"}, {"py", "GeV"}, {"pz", "GeV"}, {"energy", "GeV"}},
        columns, [](std::size_t /*a*/, std::size_t /*b*/) { return true; });
    return columns;
  }();
  return kColumns;
}

const MeasuredColumns<DecayDaughter>& daughter_columns() {
  static const auto kColumns = [] {
    MeasuredColumns<DecayDaughter> columns{member("px", "GeV", &DecayDaughter::px),
                                           member("py", "GeV", &DecayDaughter::py),
                                           member("pz", "GeV", &DecayDaughter::pz)};
    add_variables(kOfDaughter, columns);
    return columns;
  }();
  return kColumns;
}

std::vector<std::string> UserTable::names(const Legend& legend) const {
  std::vector<std::string> all = legend.analysis ? (*legend.analysis).*declared : std::vector<std::string>();
  for (std::string& name : all) name.insert(0, "user_");
  return all;
}

std::span<const double> UserTable::row(const Legend& legend, const SliceOutput& slice, std::size_t number) const {
  const std::size_t width = legend.analysis ? ((*legend.analysis).*declared).size() : 0;
  return std::span(slice.user.*cells).subspan(number * width, width);
}

std::vector<std::string> counter_names(const Legend& legend) {
  std::vector<std::string> names{"events"};
  for (const Legend::Line& line : legend.lines)
    names.insert(names.end(), {"seen_" + line.name, "accepted_" + line.name});
  return names;
}

std::vector<std::uint64_t> counters_of(const Legend& legend, const SelectionCounts* counts) {
  std::vector<std::uint64_t> counters;
  if (counts != nullptr) {
    counters.push_back(counts->events);
    for (const auto [seen, accepted] : counts->lines) counters.insert(counters.end(), {seen, accepted});
  }
  counters.resize(1 + 2 * legend.lines.size());
  return counters;
}

std::vector<HistogramBin> bins_of(const Legend& legend, const std::vector<Histogram>& histograms) {
  constexpr double kBeyond = std::numeric_limits<double>::infinity();
  std::vector<HistogramBin> all;
  for (std::size_t h = 0; legend.analysis && h < legend.analysis->histograms.size(); ++h) {
    const auto& [name, bins, min, max] = legend.analysis->histograms[h];
    std::vector<std::uint64_t> counts = h < histograms.size() ? histograms[h].counts : std::vector<std::uint64_t>();
    counts.resize(bins + 2);
    for (int bin = 0; bin <= bins + 1; ++bin) {
      const double low = bin == 0 ? -kBeyond : all.back().high;
      all.push_back({name, low, bin > bins ? kBeyond : (min * (bins - bin) + max * bin) / bins, counts[bin]});
    }
  }
  return all;
}

}  // namespace fles::io
