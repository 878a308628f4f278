#include "sim/collisions/word_reader.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "io/files/file_error.hpp"
#include "io/text/numbers.hpp"
#include "sim/physics/species.hpp"

namespace fles::sim {

void WordReader::advance() {
  words_.clear();
  while (words_.empty()) {
    const std::optional<std::string_view> line = lines_.next();
    if (!line) return;
    text_ = io::trimmed(*line);
    std::string_view rest = text_.substr(0, text_.starts_with('#') ? 0 : text_.find(" #"));
    while (!(rest = io::trimmed(rest)).empty()) {
      words_.push_back(rest.substr(0, rest.find_first_of(" \t")));
      rest.remove_prefix(words_.back().size());
    }
  }
}

bool WordReader::starts_with(std::string_view prefix) const {
  return !ended() && std::ranges::equal(words_.front().substr(0, prefix.size()), prefix,
                                        [](unsigned char a, char b) { return std::tolower(a) == b; });
}

double WordReader::number(std::size_t index, const std::string& name) const {
  constexpr std::size_t kLongestQuote = 40;
  if (index >= words_.size()) fail(name + " is missing");
  const std::string_view word = words_[index];
  double value = 0;
  if (!io::parse_number(word, value) || !std::isfinite(value)) {
    fail(name + " = '" + std::string(word.substr(0, kLongestQuote)) + "' is not a finite number" +
         (word.find(',') == std::string_view::npos ? "" : "; use decimal points, and spaces between numbers"));
  }
  return value;
}

int WordReader::integer(std::size_t index, const std::string& name, std::int64_t low, std::int64_t high) const {
  const double value = number(index, name);
  if (value != std::floor(value) || value < static_cast<double>(low) || value > static_cast<double>(high)) {
    fail(name + " = " + io::to_text(value) + " is not a whole number from " + std::to_string(low) + " to " +
         std::to_string(high));
  }
  return static_cast<int>(value);
}

void WordReader::check(const Generated& particle, std::uint64_t line) const {
  constexpr double kLargestMomentum = 1e5;
  if (!find_species(particle.pdg)) {
    fail(line, "the particle code " + std::to_string(particle.pdg) + " is not known; let the generator decay it");
  }
  if (!(length(particle.momentum) < kLargestMomentum)) {
    fail(line, "a momentum of " + io::to_text(length(particle.momentum)) + " is not below " +
                   io::to_text(kLargestMomentum) + " GeV");
  }
  if (!std::isfinite(length(particle.offset)) || !(particle.delay_ns >= 0)) {
    fail(line, "a particle starts at no finite place, or before its collision");
  }
}

void WordReader::fail(std::uint64_t line, const std::string& cause) const {
  throw io::FileError(lines_.path(), line, cause);
}

}  // namespace fles::sim
