#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/io_threads.hpp"
#include "io/files/output_file.hpp"
#include "io/text/numbers.hpp"

namespace fles::io {

/// For differences of 64-bit numbers.
__extension__ using Int128 = __int128;

/// Rows of a CSV table in memory, with each number in the shortest form that reads back the same.
class TableRows {
 public:
  /// Adds a cell for each of the integers, floats and Times.
  template <class... Numbers>
  [[gnu::always_inline]] void add(Numbers... numbers) {
    (put(numbers, ','), ...);
  }

  /// Adds one cell that lists the numbers with spaces between them.
  template <class Number>
  void add_list(std::span<const Number> numbers) {
    for (const Number number : numbers) put(number, ' ');
    if (numbers.empty()) end_cell(make_room(), ' ');
    buffer_[used_ - 1] = ',';
  }

  /// Adds a cell of text, in quotes if it needs them.
  void add_text(std::string_view text);

  /// Ends a row of at least one cell.
  void end_row() { buffer_[used_ - 1] = '\n'; }

  [[nodiscard]] std::string_view text() const { return {buffer_.data(), used_}; }
  void clear() { used_ = 0; }

 private:
  /// Hits repeat their places, errors and deposits, and finding a float's shortest form takes far longer than a copy.
  struct FloatText {
    std::uint32_t bits = 0;
    std::uint32_t length = 1;
    std::array<char, 16> text{'0'};
  };

  // Not inline, or else the linker might take them from a file that is not optimised.
  void put(float number, char separator);
  void put(double number, char separator);
  void put(Time time, char separator);
  void put(Int128 number, char separator);
  void put(std::int64_t number, char separator);
  void put(std::uint64_t number, char separator);
  template <std::integral Integer>
  [[gnu::always_inline]] void put(Integer number, char separator) {
    put(static_cast<std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>>(number), separator);
  }

  char* make_room() {
    if (buffer_.size() - used_ <= kMaxNumberLength) buffer_.resize(2 * buffer_.size() + kMaxNumberLength + 1);
    return buffer_.data() + used_;
  }
  void end_cell(char* end, char separator) {
    *end = separator;
    used_ = static_cast<std::size_t>(end + 1 - buffer_.data());
  }
  std::vector<char> buffer_;
  std::size_t used_ = 0;
  std::vector<FloatText> recent_floats_;  ///< By a hash of their bits.
};

/// Writes such rows to a file.
class TableWriter : public TableRows {
 public:
  /// `header` is the first line, without its end.
  TableWriter(const std::filesystem::path& path, std::string_view header) : file_(path), header_(header) {}

  /// Replaces the header. Call it before the first row.
  void set_header(std::string_view header) { header_ = header; }

  /// For add_rows().
  void set_threads(int threads) { threads_ = threads; }

  /// Ends a row of at least one cell.
  void end_row() {  // NOLINT(bugprone-derived-method-shadowing-base-method): add_rows() must not flush.
    TableRows::end_row();
    if (text().size() >= kBufferBytes) flush();
  }

  /// Calls `format(rows, row)` for each `row` below `count`, to add and end it. Many are shared out among the threads.
  void add_rows(std::size_t count, const std::function<void(TableRows&, std::size_t)>& format);

  /// Puts all rows on the disk.
  void sync();

  /// Gives the synced file its name.
  void publish() { file_.publish(); }

 private:
  static constexpr std::size_t kBufferBytes = std::size_t{1} << 17;

  void flush();

  OutputFile file_;
  std::string header_;  ///< Until it is written.
  int threads_ = 1;
  /// Each has a cache line of its own, because its thread writes to it for every cell.
  struct alignas(64) Part {
    TableRows rows;
  };
  std::vector<Part> parts_ = std::vector<Part>(kMostIoThreads);
};

}  // namespace fles::io
