#include "io/text/table_writer.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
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
  if (count < kRowsPerPart) {
    for (std::size_t row = 0; row < count; ++row) format(*this, row);
    if (text().size() >= kBufferBytes) flush();
    return;
  }
  flush();
  for_each_on_threads((count + kRowsPerPart - 1) / kRowsPerPart, threads_,
                      [&](std::size_t part, int thread) {
                        TableRows& rows = parts_.at(thread).rows;
                        rows.clear();
                        for (std::size_t row = part * kRowsPerPart; row < std::min((part + 1) * kRowsPerPart, count);
                             ++row)
                          format(rows, row);
                      },
                      [&](std::size_t /*part*/, int thread) { file_.write(parts_.at(thread).rows.text()); });
}

// Standard C++ has no std::to_chars for this type.
char* TableRows::format(char* out, Int128 number) {
  if (number == static_cast<std::int64_t>(number)) return format(out, static_cast<std::int64_t>(number));
  out = format(out, number / 10);
  *out = static_cast<char>('0' + std::abs(static_cast<int>(number % 10)));
  return out + 1;
}

}  // namespace fles::io
