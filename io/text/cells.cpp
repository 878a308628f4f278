#include "io/text/cells.hpp"

#include <algorithm>

#include "io/text/numbers.hpp"

namespace fles::io {
namespace {

constexpr char kQuote = '"';

/// Moves what stands between the quotes at the start of `row` to `cell`; false if the closing one is missing.
bool take_quoted(std::string_view& row, std::string& cell) {
  while (true) {
    const std::size_t closing = row.find(kQuote, 1);
    if (closing == std::string_view::npos) return false;
    cell += row.substr(1, closing - 1);
    row.remove_prefix(closing + 1);
    if (!row.starts_with(kQuote)) return true;
    cell += kQuote;
  }
}

}  // namespace

bool Cells::split(std::string_view row, char separator) {
  if (starts_.size() < row.size() + 2) starts_.resize(row.size() + 2);
  if (separator == ' ' || row.find(kQuote) != std::string_view::npos) return split_quoted(row, separator);
  split_plain(row, separator);
  return true;
}

bool Cells::blank_from(std::size_t first) const {
  for (std::size_t cell = first; cell < size_; ++cell) {
    if (!trimmed((*this)[cell]).empty()) return false;
  }
  return true;
}

void Cells::split_plain(std::string_view row, char separator) {
  // Without a branch: cells vary in length, so one on the separator would often be mispredicted.
  std::uint32_t* next = starts_.data() + 1;
  std::uint32_t position = 0;
#pragma GCC unroll 4
  for (const char character : row) {
    *next = ++position;
    next += character == separator ? 1 : 0;
  }
  *next = position + 1;
  text_ = row.data();
  size_ = static_cast<std::size_t>(next - starts_.data());
}

bool Cells::split_quoted(std::string_view row, char separator) {
  const std::string_view separators = separator == ' ' ? " \t" : std::string_view(&separator, 1);
  const std::string_view padding = separator == '\t' ? " " : " \t";
  if (separator == ' ') row = trimmed(row);
  unquoted_.clear();
  size_ = 0;
  for (bool more = true; more;) {
    row.remove_prefix(std::min(row.find_first_not_of(padding), row.size()));
    if (row.starts_with(kQuote) && !take_quoted(row, unquoted_)) {
      size_ = 0;
      return false;
    }
    const std::size_t end = row.find_first_of(separators);
    unquoted_ += row.substr(0, end);
    unquoted_ += separator;
    starts_[++size_] = static_cast<std::uint32_t>(unquoted_.size());
    more = end != std::string_view::npos;
    if (more) row.remove_prefix(end + 1);
  }
  text_ = unquoted_.data();
  return true;
}

}  // namespace fles::io
