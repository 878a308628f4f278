#include "io/text/cells.hpp"

#include <algorithm>
#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace fles::io {
namespace {

constexpr char kQuote = '"';
constexpr std::size_t kStride = 16;

/// A bit for each of the next kStride characters that is `wanted`. (xsimd 8 cannot turn a comparison into bits.)
std::uint64_t find_all(const char* text, char wanted) {
#ifdef __SSE2__
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text));
  return static_cast<std::uint32_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted))));
#else
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < kStride; ++i) bits |= std::uint64_t{text[i] == wanted} << i;
  return bits;
#endif
}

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
  return (separator != ' ' && split_plain(row, separator)) || split_any(row, separator);
}

bool Cells::split_plain(std::string_view row, char separator) {
  constexpr std::size_t kBlock = 64;
  if (row.size() < kStride) return false;
  std::uint32_t* next = starts_.data() + 1;
  for (std::size_t block = 0; block < row.size(); block += kBlock) {
    std::uint64_t separators = 0;  // A bit for each character of the block.
    for (std::size_t at = block; at < std::min(block + kBlock, row.size()); at += kStride) {
      const std::size_t from = std::min(at, row.size() - kStride);  // The last load steps back into the row.
      if (find_all(row.data() + from, kQuote) != 0) return false;
      separators |= find_all(row.data() + from, separator) >> (at - from) << (at - block);
    }
    for (; separators != 0; separators &= separators - 1) {
      *next++ = static_cast<std::uint32_t>(block + std::countr_zero(separators) + 1);
    }
  }
  *next = static_cast<std::uint32_t>(row.size() + 1);
  text_ = row.data();
  size_ = static_cast<std::size_t>(next - starts_.data());
  return true;
}

bool Cells::split_any(std::string_view row, char separator) {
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
