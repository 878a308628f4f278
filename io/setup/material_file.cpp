#include "io/setup/material_file.hpp"

#include "io/files/file_error.hpp"
#include "io/setup/regular_grid.hpp"

namespace fles::io {

void read_material_maps(const std::filesystem::path& path, Unit length, std::vector<Station>& stations) {
  // Nothing is interpolated, so a rough centre does no harm.
  constexpr double kCentreTolerance = 0.1;
  TableReader table(path, {"station", "x", "y", "radiation_lengths"});
  std::vector<std::vector<GridRow>> rows(stations.size());
  if (!table.next_row()) table.fail("the material map has no rows");
  do {
    const auto station = table.get<std::int64_t>(0);
    if (station < 0 || station >= std::ssize(stations))
      table.reject(0, "a station of the tracker, from 0 to " + std::to_string(stations.size() - 1));
    const auto thickness = finite_cell<float>(table, 3);
    if (thickness < 0 || thickness > 100) table.reject(3, "a thickness from 0 to 100 radiation lengths");
    if (rows[station].size() == kMostMaterialCells)
      table.fail("a station's map may have at most " + std::to_string(kMostMaterialCells) + " cells");
    rows[station].push_back(
        {{finite_cell<double>(table, 1), finite_cell<double>(table, 2), 0}, {thickness, 0, 0}, {}, table.line()});
  } while (table.next_row());
  for (std::size_t s = 0; s < stations.size(); ++s) {
    if (rows[s].empty()) continue;
    const std::vector<FieldMap::Axis> axes = fit_grid(path, rows[s], 2, length, kCentreTolerance);
    stations[s].material = {{axes[0], axes[1]}, {}};
    for (const GridRow& row : rows[s]) stations[s].material.values.push_back(row.values[0]);
  }
}

}  // namespace fles::io
