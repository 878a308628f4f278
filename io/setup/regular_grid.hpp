#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "io/text/table_reader.hpp"
#include "io/text/units.hpp"
#include "reco/detector/field_map.hpp"

// Tables with one row for each node of a regular grid, in any order. Faults throw FileError.
namespace fles::io {

struct GridRow {
  std::array<double, 3> position;
  std::array<float, 3> values;
  std::array<std::uint32_t, 3> node;
  std::uint64_t line;
};

template <class Real>
[[nodiscard]] Real finite_cell(const TableReader& table, std::size_t column) {
  const auto value = table.get<Real>(column);
  if (!std::isfinite(value)) table.reject(column, "a finite number");
  return value;
}

/// Finds the first `dimensions` axes, in cm, and sorts the rows so that the last axis runs fastest. A coordinate may be
/// off by `tolerance` steps, as it may have been printed with few digits.
[[nodiscard]] std::vector<FieldMap::Axis> fit_grid(const std::filesystem::path& path, std::vector<GridRow>& rows,
                                                   std::size_t dimensions, Unit length, double tolerance);

}  // namespace fles::io
