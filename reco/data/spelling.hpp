#pragma once

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// For messages that say what a mistyped name may have meant.
namespace fles {

[[nodiscard]] inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

/// The Levenshtein distance.
[[nodiscard]] inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

/// Of `known`, which are in lower case and at least one. Letters that one name merely has more count half, so that
/// "masked_chan" is nearer to "masked_channels" than to "masked".
template <class Names>
[[nodiscard]] std::string nearest_name(std::string_view name, const Names& known) {
  const std::string lower = lower_case(name);
  return std::string(*std::ranges::min_element(known, {}, [&lower](std::string_view other) {
    return 2 * edit_distance(lower, other) -
           (std::max(lower.size(), other.size()) - std::min(lower.size(), other.size()));
  }));
}

}  // namespace fles
