#include "cli/inspect/description.hpp"

#include <fmt/core.h>

#include <array>

#include "io/text/numbers.hpp"

namespace fles::inspect {
namespace {

/// A terminal would obey the control characters of ASCII, and those from U+0080 to U+009F.
std::string harmless(const std::string& text) {
  std::string shown;
  unsigned char before = 0;
  for (const unsigned char byte : text) {
    if (std::exchange(before, byte) == 0xC2 && byte >= 0x80 && byte < 0xA0) {
      shown.back() = '?';
    } else {
      shown += byte < ' ' || byte == 0x7F ? '?' : static_cast<char>(byte);
    }
  }
  return shown;
}

}  // namespace

void Description::add_fault(const std::string& fault) {
  if (std::string line = harmless(fault); std::ranges::find(faults_, line) == faults_.end()) faults_.push_back(line);
}

std::string Description::headline() const {
  return facts_.empty() ? kind_ : kind_ + " (" + facts_[0].first + ": " + facts_[0].second + ")";
}

std::string Description::text() const {
  constexpr std::size_t kWidestColumn = 32;
  std::size_t width = 0;
  for (const auto& [name, value] : facts_) width = std::max(width, std::min(name.size() + 1, kWidestColumn));
  std::string text = harmless(name_ + ": " + kind_) + "\n";
  for (const auto& [name, value] : facts_) {
    std::string line = name + ":";
    line.resize(std::max(width, line.size()), ' ');
    text += "  " + harmless(line.append(" ").append(value)) + "\n";
  }
  return text;
}

std::string text_of(double number) { return fmt::format("{:.6g}", number); }

std::string text_of(Time time) {
  std::array<char, io::kMaxNumberLength> text{};
  return {text.data(), io::format_time(text.data(), time)};
}

std::string listed(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return items.empty() ? "none" : text;
}

}  // namespace fles::inspect
