#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace fles::bench {

inline constexpr int kReportFormatVersion = 1;

using Cell = std::variant<std::string, std::int64_t, double, bool>;

struct Table {
  std::string key;
  std::string title;
  std::vector<std::string> columns;  ///< They are both the headings and the keys in JSON.
  std::vector<std::vector<Cell>> rows{};
  std::vector<std::string> notes{};  ///< Among them, why something could not be measured.
};

struct Report {
  std::string processor;
  int logical_cores;
  std::string input;
  std::int64_t hits, collisions;
  std::string finder{};  ///< That of all sections which name none.
  std::vector<Table> tables{};
};

/// The machine and the input, without the tables.
[[nodiscard]] std::string heading_text(const Report& report);
[[nodiscard]] std::string to_text(const Table& table);
[[nodiscard]] std::string to_json(const Report& report);

}  // namespace fles::bench
