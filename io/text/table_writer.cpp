#include "io/text/table_writer.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

namespace fles::io {
namespace {

template <class Number>
char* format_number(char* out, Number number) {
  return std::to_chars(out, out + kMaxNumberLength, number).ptr;
}

/// Standard C++ has no std::to_chars for this type.
char* format_wide(char* out, Int128 number) {
  if (number == static_cast<std::int64_t>(number)) return format_number(out, static_cast<std::int64_t>(number));
  out = format_wide(out, number / 10);
  *out = static_cast<char>('0' + std::abs(static_cast<int>(number % 10)));
  return out + 1;
}

}  // namespace

[[gnu::flatten]] void TableRows::put(float number, char separator) {
  constexpr unsigned kHashBits = 12;
  if (recent_floats_.empty()) recent_floats_.resize(1U << kHashBits);
  const auto bits = std::bit_cast<std::uint32_t>(number);
  FloatText& recent = recent_floats_[bits * 0x9E3779B1U >> (32 - kHashBits)];
  if (recent.bits != bits) {
    const char* const end = std::to_chars(recent.text.data(), recent.text.data() + recent.text.size(), number).ptr;
    recent.bits = bits;
    recent.length = static_cast<std::uint32_t>(end - recent.text.data());
  }
  char* const out = make_room();
  std::memcpy(out, recent.text.data(), recent.text.size());
  end_cell(out + recent.length, separator);
}

void TableRows::put(double number, char separator) { end_cell(format_number(make_room(), number), separator); }
void TableRows::put(Int128 number, char separator) { end_cell(format_wide(make_room(), number), separator); }
[[gnu::flatten]] void TableRows::put(Time time, char separator) { end_cell(format_time(make_room(), time), separator); }

[[gnu::flatten]] void TableRows::put(std::int64_t number, char separator) {
  end_cell(format_number(make_room(), number), separator);
}

[[gnu::flatten]] void TableRows::put(std::uint64_t number, char separator) {
  end_cell(format_number(make_room(), number), separator);
}

[[gnu::flatten]] void TableRows::add_text(std::string_view text) {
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

}  // namespace fles::io
