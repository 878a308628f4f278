#include "io/setup/field_file.hpp"

#include <algorithm>
#include <string>

#include "io/setup/regular_grid.hpp"

namespace fles::io {

FieldMap read_field_map(const std::filesystem::path& path, Unit length, Unit field) {
  constexpr std::size_t kMaxNodes = std::size_t{1} << 24;
  constexpr double kNodeTolerance = 0.01;
  TableReader table(path, {"x", "y", "z", "bx", "by", "bz"});
  std::vector<GridRow> rows;
  while (table.next_row()) {
    if (rows.size() == kMaxNodes) table.fail("a field map may have at most " + std::to_string(kMaxNodes) + " nodes");
    GridRow& row = rows.emplace_back(GridRow{.position = {}, .values = {}, .node = {}, .line = table.line()});
    for (std::size_t a = 0; a < 3; ++a) row.position[a] = finite_cell<double>(table, a);
    for (std::size_t a = 0; a < 3; ++a) {
      row.values[a] = finite_cell<float>(table, 3 + a);
      if (field.size() != 1) row.values[a] = static_cast<float>(table.get<double>(3 + a) * field.size());
    }
  }
  if (rows.empty()) table.fail("the field map has no rows; for no field, leave [field] out of the setup");

  FieldMap map;
  std::ranges::copy(fit_grid(path, rows, 3, length, kNodeTolerance), map.axes.begin());
  map.values.reserve(rows.size());
  for (const GridRow& row : rows) map.values.push_back(row.values);
  return map;
}

}  // namespace fles::io
