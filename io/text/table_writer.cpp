#include "io/text/table_writer.hpp"

#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>

namespace fles::io {

constexpr std::size_t kBufferBytes = std::size_t{1} << 17;

TableWriter::TableWriter(const std::filesystem::path& path, std::string_view header)
    : file_(path), header_(header), buffer_(kBufferBytes) {}

void TableWriter::add_text(std::string_view text) {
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
  file_.write({buffer_.data(), used_});
  used_ = 0;
}

// Standard C++ has no std::to_chars for this type.
char* TableWriter::format(char* out, Int128 number) {
  if (number == static_cast<std::int64_t>(number)) return format(out, static_cast<std::int64_t>(number));
  out = format(out, number / 10);
  *out = static_cast<char>('0' + std::abs(static_cast<int>(number % 10)));
  return out + 1;
}

}  // namespace fles::io
