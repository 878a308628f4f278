#include "io/setup/regular_grid.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "io/files/file_error.hpp"

namespace fles::io {
namespace {

constexpr std::array<const char*, 3> kAxisNames{"x", "y", "z"};
constexpr double kMaxNodesOnAxis = 1e6;

using Node = std::array<std::uint32_t, 3>;
using Axes = std::vector<FieldMap::Axis>;

/// The coordinates along an axis that many rows share, in rising order. Leaving out the rare ones keeps a mistyped
/// row from bending the grid, so that the error names that row and not a sound one.
std::vector<double> common_coordinates(const std::vector<GridRow>& rows, std::size_t axis) {
  std::map<double, std::size_t> counts;
  std::size_t most = 0;
  for (const GridRow& row : rows) most = std::max(most, ++counts[row.position[axis]]);
  std::vector<double> common;
  std::vector<double> all;
  for (const auto& [coordinate, count] : counts) {
    all.push_back(coordinate);
    if (2 * count > most) common.push_back(coordinate);
  }
  return common.size() >= 2 ? common : all;
}

double median_gap(const std::vector<double>& coordinates) {
  std::vector<double> gaps;
  for (std::size_t i = 1; i < coordinates.size(); ++i) gaps.push_back(coordinates[i] - coordinates[i - 1]);
  std::ranges::sort(gaps);
  return gaps[(gaps.size() - 1) / 2];
}

/// The typical gap, evened out over the whole axis if that holds a whole number of them.
double step_of(const std::vector<double>& coordinates, double tolerance) {
  const double gap = median_gap(coordinates);
  const double length = coordinates.back() - coordinates.front();
  const double even_step = length / std::round(length / gap);
  return std::abs(even_step - gap) <= tolerance * gap ? even_step : gap;
}

/// Finds the grid along one axis, and each row's node on it.
FieldMap::Axis fit_axis(const std::filesystem::path& path, std::vector<GridRow>& rows, std::size_t axis,
                        double tolerance) {
  const std::string name = kAxisNames[axis];
  const std::vector<double> common = common_coordinates(rows, axis);
  if (common.size() < 2) {
    throw FileError(path, rows.front().line,
                    "every row has " + name + " = " + to_text(common.front()) + ", but an axis needs two nodes");
  }
  const double step = step_of(common, tolerance);
  double first = common.front();
  for (const GridRow& row : rows) {
    const double place = (row.position[axis] - common.front()) / step;
    if (!(std::abs(place - std::round(place)) <= tolerance && std::abs(place) < kMaxNodesOnAxis)) {
      throw FileError(path, row.line,
                      name + " = " + to_text(row.position[axis]) + " is off the regular grid, which runs from " +
                          to_text(common.front()) + " in steps of " + to_text(step));
    }
    first = std::min(first, row.position[axis]);
  }
  std::uint32_t last = 0;
  for (GridRow& row : rows) {
    row.node[axis] = static_cast<std::uint32_t>(std::lround((row.position[axis] - first) / step));
    last = std::max(last, row.node[axis]);
  }
  return {first, step, std::size_t{last} + 1};
}

std::string describe(const Axes& axes, const Node& node) {
  std::string text;
  for (std::size_t a = 0; a < axes.size(); ++a)
    text += (a == 0 ? "(" : ", ") + to_text(axes[a].first + axes[a].step * node[a]);
  return text + ")";
}

std::optional<Node> next_node(const Axes& axes, Node node) {
  for (std::size_t a = axes.size(); a-- > 0;) {
    if (++node[a] < axes[a].nodes) return node;
    node[a] = 0;
  }
  return std::nullopt;
}

}  // namespace

Axes fit_grid(const std::filesystem::path& path, std::vector<GridRow>& rows, std::size_t dimensions, Unit length,
              double tolerance) {
  Axes axes;
  for (std::size_t a = 0; a < dimensions; ++a) axes.push_back(fit_axis(path, rows, a, tolerance));
  if (!std::ranges::is_sorted(rows, {}, &GridRow::node)) std::ranges::stable_sort(rows, {}, &GridRow::node);

  if (const auto twin = std::ranges::adjacent_find(rows, {}, &GridRow::node); twin != rows.end()) {
    throw FileError(path, std::next(twin)->line,
                    "the node " + describe(axes, twin->node) + " is already on line " + std::to_string(twin->line));
  }
  const auto missing = [&](const Node& node, const GridRow& neighbour) {
    return FileError(path, neighbour.line,
                     "the grid lacks the node " + describe(axes, node) + ", which belongs next to this row");
  };
  std::optional<Node> expected = Node{};
  for (const GridRow& row : rows) {
    if (row.node != expected) throw missing(expected.value(), row);
    expected = next_node(axes, row.node);
  }
  if (expected) throw missing(*expected, rows.back());
  // Only now, so that the messages above have the file's own numbers.
  for (FieldMap::Axis& axis : axes) axis = {length(axis.first), length(axis.step), axis.nodes};
  return axes;
}

}  // namespace fles::io
