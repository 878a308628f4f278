#include "io/setup/field_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/text/table_reader.hpp"

namespace fles::io {
namespace {

constexpr std::array<const char*, 3> kAxisNames{"x", "y", "z"};
/// In steps. It allows for coordinates that were printed with few digits.
constexpr double kNodeTolerance = 0.01;
constexpr double kMaxNodesOnAxis = 1e6;
constexpr std::size_t kMaxNodes = std::size_t{1} << 24;

using Node = std::array<std::uint32_t, 3>;

struct Row {
  std::array<double, 3> position;
  std::array<float, 3> field;
  Node node;
  std::uint64_t line;
};

template <class Real>
Real finite_cell(const TableReader& table, std::size_t column) {
  const auto value = table.get<Real>(column);
  if (!std::isfinite(value)) table.reject(column, "a finite number");
  return value;
}

std::vector<Row> read_rows(const std::filesystem::path& path, double field_unit) {
  TableReader table(path, {"x", "y", "z", "bx", "by", "bz"});
  std::vector<Row> rows;
  while (table.next_row()) {
    if (rows.size() == kMaxNodes) table.fail("a field map may have at most " + std::to_string(kMaxNodes) + " nodes");
    Row& row = rows.emplace_back(Row{.position = {}, .field = {}, .node = {}, .line = table.line()});
    for (std::size_t a = 0; a < 3; ++a) row.position[a] = finite_cell<double>(table, a);
    for (std::size_t a = 0; a < 3; ++a) {
      row.field[a] = finite_cell<float>(table, 3 + a);
      if (field_unit != 1) row.field[a] = static_cast<float>(table.get<double>(3 + a) * field_unit);
    }
  }
  if (rows.empty()) table.fail("the field map has no rows; for no field, leave [field] out of the setup");
  return rows;
}

/// The coordinates along an axis that many rows share, in rising order. Leaving out the rare ones keeps a mistyped
/// row from bending the grid, so that the error names that row and not a sound one.
std::vector<double> common_coordinates(const std::vector<Row>& rows, std::size_t axis) {
  std::map<double, std::size_t> counts;
  std::size_t most = 0;
  for (const Row& row : rows) most = std::max(most, ++counts[row.position[axis]]);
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
double step_of(const std::vector<double>& coordinates) {
  const double gap = median_gap(coordinates);
  const double length = coordinates.back() - coordinates.front();
  const double even_step = length / std::round(length / gap);
  return std::abs(even_step - gap) <= kNodeTolerance * gap ? even_step : gap;
}

/// Finds the grid along one axis, and each row's node on it.
FieldMap::Axis fit_axis(const std::filesystem::path& path, std::vector<Row>& rows, std::size_t axis) {
  const std::string name = kAxisNames[axis];
  const std::vector<double> common = common_coordinates(rows, axis);
  if (common.size() < 2) {
    throw FileError(path, rows.front().line,
                    "every row has " + name + " = " + to_text(common.front()) + ", but an axis needs two nodes");
  }
  const double step = step_of(common);
  double first = common.front();
  for (const Row& row : rows) {
    const double place = (row.position[axis] - common.front()) / step;
    if (!(std::abs(place - std::round(place)) <= kNodeTolerance && std::abs(place) < kMaxNodesOnAxis)) {
      throw FileError(path, row.line,
                      name + " = " + to_text(row.position[axis]) + " is off the regular grid, which runs from " +
                          to_text(common.front()) + " in steps of " + to_text(step));
    }
    first = std::min(first, row.position[axis]);
  }
  std::uint32_t last = 0;
  for (Row& row : rows) {
    row.node[axis] = static_cast<std::uint32_t>(std::lround((row.position[axis] - first) / step));
    last = std::max(last, row.node[axis]);
  }
  return {first, step, std::size_t{last} + 1};
}

std::string describe(const FieldMap& map, const Node& node) {
  std::string text;
  for (std::size_t a = 0; a < 3; ++a) {
    text += (a == 0 ? "(" : ", ") + to_text(map.axes[a].first + map.axes[a].step * node[a]);
  }
  return text + ")";
}

/// The node after `node` in the order of FieldMap::values, if there is one.
std::optional<Node> next_node(const FieldMap& map, Node node) {
  for (std::size_t a = 3; a-- > 0;) {
    if (++node[a] < map.axes[a].nodes) return node;
    node[a] = 0;
  }
  return std::nullopt;
}

}  // namespace

FieldMap read_field_map(const std::filesystem::path& path, Unit length, Unit field) {
  std::vector<Row> rows = read_rows(path, field.size());
  FieldMap map;
  for (std::size_t a = 0; a < 3; ++a) map.axes[a] = fit_axis(path, rows, a);
  if (!std::ranges::is_sorted(rows, {}, &Row::node)) std::ranges::stable_sort(rows, {}, &Row::node);

  if (const auto twin = std::ranges::adjacent_find(rows, {}, &Row::node); twin != rows.end()) {
    throw FileError(path, std::next(twin)->line,
                    "the node " + describe(map, twin->node) + " is already on line " + std::to_string(twin->line));
  }
  const auto missing = [&](const Node& node, const Row& neighbour) {
    return FileError(path, neighbour.line,
                     "the grid lacks the node " + describe(map, node) + ", which belongs next to this row");
  };
  map.values.reserve(rows.size());
  std::optional<Node> expected = Node{};
  for (const Row& row : rows) {
    if (row.node != expected) throw missing(expected.value(), row);
    map.values.push_back(row.field);
    expected = next_node(map, row.node);
  }
  if (expected) throw missing(*expected, rows.back());
  // Only now, so that the messages above have the file's own numbers.
  for (FieldMap::Axis& axis : map.axes) axis = {length(axis.first), length(axis.step), axis.nodes};
  return map;
}

}  // namespace fles::io
