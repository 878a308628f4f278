#include "qa/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace fles::qa {
namespace {

struct Style {
  const char* unit;
  double scale;
  const char* json_digits;  ///< Those of the reference sets' scorer.
};

Style look_of(Quantity quantity) {
  switch (quantity) {
    case Quantity::kShare:
      return {" %", 100, "{:.4f}"};
    case Quantity::kResolution:
      return {" %", 100, "{:.4g}"};
    case Quantity::kBias:
      return {" %", 100, "{:.5f}"};
    case Quantity::kLength:
      return {" µm", 1e4, "{:.6f}"};
    case Quantity::kTime:
      return {" ns", 1, "{:.6f}"};
    case Quantity::kMassWidth:
      return {" MeV", 1e3, "{:.4g}"};
    case Quantity::kMassBias:
    case Quantity::kMass:
      return {" MeV", 1e3, "{:.5f}"};
    case Quantity::kMassSquared:
      return {" GeV²", 1, "{:.4g}"};
    case Quantity::kMean:
    case Quantity::kPull:
    case Quantity::kFactor:
      return {"", 1, "{:.4g}"};
    case Quantity::kCount:
      break;
  }
  return {"", 1, "{:.0f}"};
}

/// Enough for two digits of an error that starts with 1 or 2, and one of any other.
int decimals_for(double error) {
  constexpr double kMost = 4;
  return error > 0 ? static_cast<int>(std::clamp(-std::floor(std::log10(error / 3)), 0.0, kMost)) : 2;
}

std::string wrapped(std::string_view text) {
  constexpr std::size_t kWidth = 100;
  std::string lines;
  while (text.size() > kWidth) {
    const std::size_t space = text.rfind(' ', kWidth);
    if (space == std::string_view::npos) break;
    lines.append(text.substr(0, space)).append("\n");
    text.remove_prefix(space + 1);
  }
  return lines.append(text).append("\n");
}

}  // namespace

Row row_of(const Figure& figure) {
  const Style look = look_of(figure.quantity);
  const double value = look.scale * figure.estimate.value;
  if (figure.quantity == Quantity::kCount) return {figure.label, fmt::format("{:.0f}", value), "", ""};

  Row row{figure.label, "-", "", fmt::format("{} {}", figure.whole, figure.denominator)};
  if (figure.part) row.basis = fmt::format("{} of {}", *figure.part, row.basis);
  if (!std::isnan(figure.lower_limit)) {
    row.value = fmt::format("> {:.1f}", std::floor(10 * figure.lower_limit) / 10);
    row.error = "95% CL";
  }
  if (std::isnan(value)) return row;

  const double up = std::abs(look.scale * figure.estimate.high - value);
  const double down = std::abs(value - look.scale * figure.estimate.low);
  const int decimals = decimals_for(std::max(up, down));
  const auto text = [&](double number) { return fmt::format("{:.{}f}", number, decimals); };
  row.value = text(value) + look.unit;
  if (std::isnan(up)) return row;
  constexpr double kNearlyEven = 1.3;
  const auto [less, more] = std::minmax(up, down);
  row.error = more <= kNearlyEven * less ? "± " + text(more) : "+" + text(up) + " -" + text(down);
  return row;
}

double rounded(const Figure& figure) {
  const std::string text = fmt::format(fmt::runtime(look_of(figure.quantity).json_digits), figure.estimate.value);
  double value = kUnknown;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::string to_table(const Report& report) {
  std::string table = report.verdict.empty() ? "" : report.verdict + "\n\n";
  for (const Section& section : report.sections) {
    table += section.title + "\n";
    for (const Figure& figure : section.figures) {
      const Row row = row_of(figure);
      const std::string line =
          fmt::format("  {:<{}}{:>11}  {:<16}{}", row.label, section.kind == Section::Kind::kLosses ? 48 : 29,
                      row.value, row.error, row.basis);
      table.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
    }
  }
  for (const std::string& note : report.notes) table += "\n" + wrapped(note);
  return table;
}

}  // namespace fles::qa
