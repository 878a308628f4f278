#include "io/text/typed_toml.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "io/files/file_error.hpp"
#include "io/text/numbers.hpp"

namespace fles::io {
namespace {

/// The place behind the string that starts at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const bool multiline = text.substr(at, 3) == std::string(3, quote);
  const std::string closing(multiline ? 3 : 1, quote);
  for (at += closing.size(); at < text.size(); ++at) {
    if (quote == '"' && text[at] == '\\') {
      ++at;
    } else if (text.substr(at).starts_with(closing)) {
      return multiline ? text.find_first_not_of(quote, at) : at + 1;
    }
  }
  return text.size();
}

/// `at` is behind an equals sign that is in no list or inline table, where a comma would separate.
void mend_decimal_comma(std::string& text, std::size_t at) {
  const std::string_view rest = std::string_view(text).substr(at);
  const std::string_view value = trimmed(rest.substr(0, rest.find_first_of("#=\n")));
  double number = 0;
  const std::size_t comma = value.find(',');
  if (comma == std::string_view::npos || may_be_grouped(value, ',') || !parse_number(value, number, ',')) return;
  text[at + rest.find(',')] = '.';
}

/// Calls `visit(place)` for each character outside strings and comments.
template <class Visit>
void for_each_bare(std::string_view text, const Visit& visit) {
  for (std::size_t at = 0; at < text.size();) {
    if (text[at] == '"' || text[at] == '\'') {
      at = end_of_string(text, at);
    } else if (text[at] == '#') {
      at = text.find('\n', at);
    } else {
      visit(at++);
    }
  }
}

}  // namespace

std::string as_strict_toml(std::string text) {
  int depth = 0;
  for_each_bare(text, [&](std::size_t at) {
    const char character = text[at] = static_cast<char>(std::tolower(static_cast<unsigned char>(text[at])));
    if (character == '[' || character == '{') ++depth;
    if (character == ']' || character == '}') --depth;
    if (character == '=' && depth == 0) mend_decimal_comma(text, at + 1);
  });
  return text;
}

void check_key_depth(std::string_view text, const std::filesystem::path& origin) {
  constexpr int kMostParts = 16;
  int parts = 1;
  for_each_bare(text, [&](std::size_t at) {
    if (text[at] == '=' || text[at] == ',' || text[at] == '\n') parts = 1;
    if (text[at] != '.' || ++parts <= kMostParts) return;
    throw FileError(origin, 1 + std::ranges::count(text.substr(0, at), '\n'),
                    "a key may have at most " + std::to_string(kMostParts) + " parts");
  });
}

}  // namespace fles::io
