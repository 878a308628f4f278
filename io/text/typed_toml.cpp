#include "io/text/typed_toml.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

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

}  // namespace

std::string as_strict_toml(std::string text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char character = text[at];
    if (character == '"' || character == '\'') {
      at = end_of_string(text, at);
    } else if (character == '#') {
      at = text.find('\n', at);
    } else {
      text[at++] = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
      if (character == '[' || character == '{') ++depth;
      if (character == ']' || character == '}') --depth;
      if (character == '=' && depth == 0) mend_decimal_comma(text, at);
    }
  }
  return text;
}

}  // namespace fles::io
