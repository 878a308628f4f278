#include "io/text/table_writer.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <future>
#include <string>
#include <utility>

namespace fles::io {

void TableRows::add_text(std::string_view text) {
  const bool quoted = text.find_first_of(",\"\r\n") != std::string_view::npos;
  const auto put_character = [this](char character) { end_cell(make_room(), character); };
  if (quoted) put_character('"');
  for (const char character : text) {
    if (character == '"') put_character('"');
    put_character(character);
  }
  if (quoted) put_character('"');
  put_character(',');
}

void TableWriter::sync() {
  flush();
  file_.sync();
}

void TableWriter::flush() {
  if (!header_.empty()) file_.write(std::exchange(header_, {}) + '\n');
  file_.write(text());
  clear();
}

void TableWriter::add_rows(std::size_t count, const std::function<void(TableRows&, std::size_t)>& format) {
  constexpr std::size_t kRowsPerPart = 4096;
  constexpr int kMostThreads = 8;
  parts_.resize(std::clamp(threads_, 1, kMostThreads));
  const auto format_part = [&](TableRows& rows, std::size_t first) {
    for (std::size_t row = first; row < std::min(first + kRowsPerPart, count); ++row) format(rows, row);
  };
  for (std::size_t first = 0; first < count; first += parts_.size() * kRowsPerPart) {
    std::vector<std::future<void>> others;
    for (std::size_t part = 1; part < parts_.size() && first + part * kRowsPerPart < count; ++part) {
      parts_[part].clear();
      others.push_back(
          std::async(std::launch::async, format_part, std::ref(parts_[part]), first + part * kRowsPerPart));
    }
    format_part(*this, first);
    if (!others.empty() || text().size() >= kBufferBytes) flush();
    for (std::size_t part = 1; part <= others.size(); ++part) {
      others[part - 1].get();
      file_.write(parts_[part].text());
    }
  }
}

// Standard C++ has no std::to_chars for this type.
char* TableRows::format(char* out, Int128 number) {
  if (number == static_cast<std::int64_t>(number)) return format(out, static_cast<std::int64_t>(number));
  out = format(out, number / 10);
  *out = static_cast<char>('0' + std::abs(static_cast<int>(number % 10)));
  return out + 1;
}

}  // namespace fles::io
