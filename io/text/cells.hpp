#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/numbers.hpp"

namespace fles::io {

/// One row of a table, split into cells.
class Cells {
 public:
  /// Splits `row`, which must outlive the cells. A space as the separator stands for any run of blanks.
  /// False if the row ends inside quotes.
  bool split(std::string_view row, char separator);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// The cell without its quotes, but perhaps with blanks around it.
  [[nodiscard]] std::string_view operator[](std::size_t cell) const {
    return {text_ + starts_[cell], starts_[cell + 1] - starts_[cell] - 1};
  }
  /// Whether all cells from `first` on are blank.
  [[nodiscard]] bool blank_from(std::size_t first) const {
    for (std::size_t cell = first; cell < size_; ++cell) {
      if (!trimmed((*this)[cell]).empty()) return false;
    }
    return true;
  }

 private:
  /// The fast way. It declines a row with quotes, and a very short one.
  bool split_plain(std::string_view row, char separator);
  bool split_any(std::string_view row, char separator);

  const char* text_ = nullptr;         ///< The cells, with one character between neighbours.
  std::vector<std::uint32_t> starts_;  ///< Of each cell in `text_`, and of the one that would follow the last.
  std::size_t size_ = 0;
  std::string unquoted_;
};

}  // namespace fles::io
