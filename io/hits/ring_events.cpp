#include "io/hits/ring_events.hpp"

#include <algorithm>
#include <cmath>

#include "io/files/file_error.hpp"
#include "io/text/numbers.hpp"
#include "reco/detector/hit_limits.hpp"

namespace fles::io {
namespace {

constexpr std::string_view kSeparators = " \t,;";

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(kSeparators));
  text.remove_prefix(word.size());
  return word;
}

}  // namespace

RingEventReader::RingEventReader(const std::filesystem::path& path, const WindowGrid& grid, float pixel_cm)
    : lines_(path), grid_(grid), error_(pixel_cm / std::sqrt(12.0F)) {}

template <class Number>
bool RingEventReader::read_pair(Number& first, Number& second, const char* expected) {
  constexpr std::size_t kLongestQuote = 40;
  while (const auto line = lines_.next()) {
    std::string_view rest = line->substr(0, line->find('#'));
    const std::string_view word = take_word(rest);
    if (word.empty()) continue;
    if (parse_number(word, first) && parse_number(take_word(rest), second) && take_word(rest).empty()) return true;
    throw FileError(
        lines_.path(), lines_.line(),
        std::string("expected ") + expected + ", not '" + std::string(line->substr(0, kLongestQuote)) + "'");
  }
  return false;
}

bool RingEventReader::read(Hits& hits) {
  std::uint64_t number = 0;
  std::uint64_t count = 0;
  const char* const heading = events_ == 0 ? "an event's number and its count of hits (a table of hits needs its setup)"
                                           : "the next event's number and its count of hits";
  if (!read_pair(number, count, heading)) {
    if (events_ == 0) throw FileError(lines_.path(), "it holds no event");
    return false;
  }
  const Time time{grid_.core(++events_).begin_ns + grid_.length_ns / 2, 0};
  for (std::uint64_t read = 0; read < count; ++read) {
    Hit hit{.time = time, .dx = error_, .dy = error_, .dt = 1};
    if (!read_pair(hit.x, hit.y, "a hit's x and y with decimal points")) {
      throw FileError(lines_.path(), lines_.line(),
                      "the file ends after " + std::to_string(read) + " of the " + std::to_string(count) +
                          " hits of event " + std::to_string(number));
    }
    if (!HitLimits::is_coordinate(hit.x) || !HitLimits::is_coordinate(hit.y)) {
      throw FileError(lines_.path(), lines_.line(),
                      "x and y must lie within " + to_text(HitLimits::kLargestCoordinate) + " cm of zero");
    }
    hit.id = lines_.line();
    hits.push_back(hit);
  }
  return true;
}

}  // namespace fles::io
