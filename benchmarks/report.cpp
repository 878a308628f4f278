#include "benchmarks/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace fles::bench {
namespace {

using Json = nlohmann::ordered_json;

/// Names of files and devices must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

struct CellText {
  std::string operator()(const std::string& text) const { return printable(text); }
  std::string operator()(std::int64_t number) const { return std::to_string(number); }
  std::string operator()(bool flag) const { return flag ? "yes" : "no"; }
  std::string operator()(double number) const {
    const double size = std::abs(number);
    return size >= 1000 && size < 1e6 ? fmt::format("{:.0f}", number) : fmt::format("{:.3g}", number);
  }
};

Json json_of(const Table& table) {
  Json rows = Json::array();
  for (const std::vector<Cell>& cells : table.rows) {
    Json& row = rows.emplace_back();
    for (std::size_t c = 0; c < cells.size(); ++c) {
      row[table.columns[c]] = std::visit([](const auto& value) { return Json(value); }, cells[c]);
    }
  }
  return {{"title", table.title}, {"rows", rows}, {"notes", table.notes}};
}

}  // namespace

std::string heading_text(const Report& report) {
  return fmt::format("Processor: {}, {} logical cores\nInput: {}, {} hits of {} collisions\nFinder: {}\n",
                     printable(report.processor), report.logical_cores, printable(report.input), report.hits,
                     report.collisions, report.finder);
}

std::string to_text(const Table& table) {
  std::vector<std::vector<std::string>> lines;
  if (!table.rows.empty()) lines.push_back(table.columns);
  for (const std::vector<Cell>& row : table.rows) {
    std::vector<std::string>& line = lines.emplace_back();
    for (const Cell& cell : row) line.push_back(std::visit(CellText{}, cell));
  }
  std::vector<std::size_t> widths(table.columns.size());
  for (const auto& line : lines) {
    for (std::size_t c = 0; c < line.size(); ++c) widths[c] = std::max(widths[c], line[c].size());
  }

  std::string text = printable(table.title) + '\n';
  for (const auto& line : lines) {
    for (std::size_t c = 0; c < line.size(); ++c) {
      const std::string padding(widths[c] - line[c].size(), ' ');
      text += "  " + (std::holds_alternative<std::string>(table.rows[0][c]) ? line[c] + padding : padding + line[c]);
    }
    text += '\n';
  }
  for (const std::string& note : table.notes) text += "  Note: " + printable(note) + '\n';
  return text;
}

std::string to_json(const Report& report) {
  Json tables = Json::object();
  for (const Table& table : report.tables) tables[table.key] = json_of(table);
  const Json all{
      {"format_version", kReportFormatVersion}, {"program_version", FLES_VERSION}, {"processor", report.processor},
      {"logical_cores", report.logical_cores},  {"input", report.input},           {"hits", report.hits},
      {"collisions", report.collisions},        {"finder", report.finder},         {"tables", tables}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace fles::bench
