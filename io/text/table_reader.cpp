#include "io/text/table_reader.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <tuple>
#include <utility>

#include "io/files/file_error.hpp"
#include "reco/data/spelling.hpp"

namespace fles::io {
namespace {

constexpr std::string_view kSeparators = ",;\t| ";
constexpr int kMaxTitleLines = 100;
/// Each line above the header is tried as one, which is slow.
constexpr std::uint64_t kMaxLinesAboveHeader = 10'000;

bool is_comment(std::string_view text) {
  text = trimmed(text);
  if (!text.starts_with('#')) return false;
  // A row that starts with a spreadsheet's error value must be reported, not skipped.
  constexpr std::array<std::string_view, 6> kErrorValues{"#N/A", "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"};
  return std::ranges::none_of(kErrorValues, [text](std::string_view value) { return text.starts_with(value); });
}

bool is_named(std::string_view cell, std::string_view name) {
  return std::ranges::equal(trimmed(cell), name,
                            [](unsigned char a, char b) { return (a == ' ' ? '_' : std::tolower(a)) == b; });
}

/// The runs of letters in a column's name, in lower case.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char character : lower_case(name)) {
    if (character >= 'a' && character <= 'z') {
      words.back() += character;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

/// Whether `cell` is `name` with other punctuation, with something behind it, as in "t [ns]" or "eventId", or, if the
/// name is long enough to tell, with a wrong letter.
bool resembles(std::string_view cell, std::string_view name) {
  constexpr std::size_t kLongName = 5;
  const auto letters_of = [](const std::vector<std::string>& words) {
    return std::accumulate(words.begin(), words.end(), std::string());
  };
  const std::vector<std::string> words = words_of(cell);
  const std::string letters = letters_of(words);
  const std::string wanted = letters_of(words_of(name));
  return letters == wanted || words.front() == wanted ||
         (wanted.size() >= kLongName && (letters.starts_with(wanted) || edit_distance(letters, wanted) <= 1));
}

/// More liberal, for a header that is refused in any case: "pos_x" or "staiton".
bool may_mean(std::string_view cell, std::string_view name) {
  const std::vector<std::string> words = words_of(cell);
  return resembles(cell, name) || std::ranges::count(words, name) > 0 ||
         3 * edit_distance(lower_case(cell), name) <= name.size();
}

std::string listed(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  return list;
}

/// A cell for a message: short, and with '?' for every byte that is not printable ASCII.
std::string excerpt(std::string_view cell) {
  constexpr std::size_t kLongest = 40;
  std::string text(cell.substr(0, kLongest));
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isprint(c) == 0; }, '?');
  return '"' + text + (cell.size() > kLongest ? "...\"" : "\"");
}

/// What is wrong with a number, where that is hard to see.
const char* hint(std::string_view cell, char point) {
  if (std::ranges::any_of(cell, [](unsigned char c) { return c > '~'; })) {
    return "; it has a character that is not ASCII, such as a typographic minus or space";
  }
  if (cell.find(point == '.' ? ',' : '.') != std::string_view::npos || may_be_grouped(cell, point)) {
    return "; use one decimal mark throughout, and no mark between thousands";
  }
  return "";
}

}  // namespace

TableReader::TableReader(const std::filesystem::path& path, std::vector<std::string> names,
                         const std::vector<std::string>& optional_names)
    : lines_(path), names_(std::move(names)), required_(names_.size()) {
  const std::string needed = "a header with the columns " + listed(names_);
  names_.insert(names_.end(), optional_names.begin(), optional_names.end());
  find_header();
  line_ = header_.line;
  if (line_ == 0) throw FileError(path, "the file is empty; it needs " + needed);
  if (header_.found == 0) fail("expected " + needed);
  if (!header_.missing.empty()) fail_for_missing(header_.missing, "");
  if (!header_.repeated.empty()) fail("the header has the column " + header_.repeated + " twice");
}

const std::vector<std::string>& TableReader::take_all_columns() {
  names_.assign(header_.cells.begin(), header_.cells.begin() + static_cast<std::ptrdiff_t>(header_.named_width));
  header_.places.resize(names_.size());
  std::iota(header_.places.begin(), header_.places.end(), 0);
  return names_;
}

void TableReader::require(std::size_t column, const std::string& reason) const {
  if (!has(column)) fail_for_missing({names_[column]}, reason);
}

void TableReader::fail_for_missing(const std::vector<std::string>& names, const std::string& reason) const {
  std::string message =
      (names.size() == 1 ? "the header lacks the column " : "the header lacks the columns ") + listed(names) + reason;
  for (const std::string& name : names) {
    const auto near = std::ranges::find_if(header_.others, [&](const auto& cell) { return may_mean(cell, name); });
    if (near != header_.others.end()) message += "; is " + excerpt(*near) + " meant as " + name + "?";
  }
  fail(message);
}

void TableReader::refuse_misspelt(std::size_t column, std::initializer_list<std::string_view> synonyms) const {
  if (has(column)) return;
  const std::string& name = names_[column];
  const auto near = std::ranges::find_if(header_.others, [&](const std::string& cell) {
    return resembles(cell, name) || std::ranges::any_of(synonyms, [&](auto other) { return resembles(cell, other); });
  });
  if (near == header_.others.end()) return;
  fail("the header has no column " + name + ", but " + excerpt(*near) + "; name that " + name +
       ", or something unlike it to have it ignored");
}

// Leaves the line with most of the names in `header_`. Titles above it are skipped, but a row of numbers never is.
// A header behind '#', as numpy writes it, counts if no plain one follows.
void TableReader::find_header() {
  for (int titles = 0; titles < kMaxTitleLines;) {
    const std::optional<std::string_view> text = lines_.next();
    if (!text) return;
    if (lines_.line() > kMaxLinesAboveHeader && (header_.line == 0 || !header_.missing.empty())) {
      throw FileError(lines_.path(),
                      "there is no header in the first " + std::to_string(kMaxLinesAboveHeader) + " lines");
    }
    if (trimmed(*text).empty()) continue;
    const bool comment = is_comment(*text);
    if (comment && lines_.line() > kMaxLinesAboveHeader) continue;
    const Header candidate = as_header(comment ? trimmed(*text).substr(1) : *text);
    if (header_.line == 0 || candidate.found > header_.found ||
        (candidate.missing.empty() && (!comment || candidate.found == header_.found))) {
      header_ = candidate;
    }
    if (comment) continue;
    if (candidate.missing.empty()) return;
    if (header_.missing.empty() || candidate.numbers >= required_ ||
        2 * candidate.numbers > std::max(required_, candidate.width)) {
      row_read_ahead_ = text;
      return;
    }
    ++titles;
  }
}

TableReader::Header TableReader::as_header(std::string_view text) {
  Header best = as_header(text, kSeparators.front());
  for (const char separator : kSeparators.substr(1)) {
    Header other = as_header(text, separator);
    if (std::tuple(other.found, other.numbers) > std::tuple(best.found, best.numbers)) {
      best = std::move(other);
    }
  }
  return best;
}

TableReader::Header TableReader::as_header(std::string_view text, char separator) {
  Header header{.line = lines_.line(), .separator = separator};
  cells_.split(text, separator);
  header.places.assign(names_.size(), kAbsent);
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
    const auto name = std::ranges::find_if(names_, [&](const auto& known) { return is_named(cells_[cell], known); });
    if (name == names_.end()) {
      header.others.emplace_back(trimmed(cells_[cell]));
    } else if (std::exchange(header.places[name - names_.begin()], cell) == kAbsent) {
      ++header.found;
    } else {
      header.repeated = *name;
    }
    header.cells.emplace_back(trimmed(cells_[cell]));
    double number = 0;
    if (parse_number(cells_[cell], number) || parse_number(cells_[cell], number, ',')) ++header.numbers;
    if (!trimmed(cells_[cell]).empty()) header.named_width = cell + 1;
  }
  for (std::size_t column = 0; column < required_; ++column) {
    if (header.places[column] == kAbsent) header.missing.push_back(names_[column]);
  }
  header.width = cells_.size();
  return header;
}

bool TableReader::next_row() {
  while (true) {
    const std::optional<std::string_view> text = row_read_ahead_ ? std::exchange(row_read_ahead_, {}) : lines_.next();
    if (!text) return false;
    if (is_comment(*text)) continue;
    line_ = lines_.line();
    split_row(*text);
    if (!cells_.blank_from(0)) break;
  }
  ++rows_;
  if (cells_.size() < header_.named_width || !cells_.blank_from(header_.width)) {
    fail("the row has " + std::to_string(cells_.size()) + (cells_.size() == 1 ? " cell" : " cells") +
         ", but the header has " + std::to_string(header_.width));
  }
  if (!point_known_) learn_decimal_mark();
  return true;
}

void TableReader::split_row(std::string_view text) {
  if (cells_.split(text, header_.separator)) return;
  joined_lines_ = text;
  while (joined_lines_.size() < LineReader::kMaxLineBytes) {
    const std::optional<std::string_view> more = lines_.next();
    if (!more) break;
    joined_lines_.append("\n").append(*more);
    if (more->find('"') != std::string_view::npos && cells_.split(joined_lines_, header_.separator)) return;
  }
  fail("a quote is not closed");
}

// The first mark holds for the whole file, so that a mix of decimal marks and digit grouping fails to parse.
void TableReader::learn_decimal_mark() {
  for (std::size_t column = 0; column < names_.size() && !point_known_; ++column) {
    if (!has(column)) continue;
    const std::size_t mark = text(column).find_last_of(".,");
    point_known_ = mark != std::string_view::npos;
    if (point_known_) point_ = text(column)[mark];
  }
}

void TableReader::ignore(std::size_t column) { header_.places[column] = kAbsent; }

void TableReader::fail(const std::string& cause) const {
  throw FileError(lines_.path(), line_, rows_ == 0 ? cause : why_no_data().value_or(cause));
}

/// A row that a spreadsheet's author has added fails for some cell, which is not the cause.
std::optional<std::string> TableReader::why_no_data() const {
  bool has_number = false;
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
    const std::string word = words_of(cells_[cell]).front();
    if (word == "total" || word == "totals" || word == "sum") return "this is a row of totals; remove it";
    double number = 0;
    has_number |= parse_number(cells_[cell], number) || parse_number(cells_[cell], number, ',');
  }
  if (rows_ > 1 || has_number || cells_.size() < 2) return std::nullopt;
  return "the row below the header has no number, like a row of units; remove it, and give the values in the "
         "documented units";
}

void TableReader::reject(std::size_t column, std::string_view expected) const {
  const std::string_view cell = text(column);
  if (cell.empty()) fail(names_[column] + " is empty");
  fail(names_[column] + " = " + excerpt(cell) + " is not " + std::string(expected) + hint(cell, point_));
}

}  // namespace fles::io
