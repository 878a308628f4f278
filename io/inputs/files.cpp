#include "io/inputs/files.hpp"

#include <algorithm>
#include <array>

#include "io/files/file_error.hpp"
#include "io/flesnet/inputs.hpp"
#include "io/results/result_folder.hpp"
#include "io/slices/slice_file.hpp"

namespace fles::io {
namespace {

namespace fs = std::filesystem;

/// The first of these that a folder has is its input.
constexpr std::array kInFolder{"hits.csv", "hits.csv.zst", "hits.csv.gz", "hits.slices", "digis.slices", "digis.tsa"};

std::string file_of(const std::string& name) {
  if (!is_folder(name)) return name;
  std::string expected;
  for (const std::string_view file : kInFolder) {
    if (file == "hits.csv" && holds_result_from_digis(name)) continue;
    if (fs::exists(fs::path(name) / file)) return fs::path(name) / file;
    expected.append(expected.empty() ? "" : ", ").append(file);
  }
  throw FileError(name, "the folder has none of " + expected);
}

InputKind kind_of_file(const std::string& name) {
  if (flesnet::is_flesnet_input(name)) return InputKind::kFlesnet;
  // A pipe cannot be looked into without using it up.
  if (std::error_code ignored; fs::is_other(name, ignored)) return InputKind::kHitTable;
  const std::optional<Content> content = slice_content(name);
  if (!content) return InputKind::kHitTable;
  return content == Content::kDigis ? InputKind::kDigiSlices : InputKind::kHitSlices;
}

/// Empty if there is none.
fs::path file_beside(const std::string& name, const char* other) {
  const std::string first = file_of(name);
  const fs::path beside = fs::path(first).parent_path() / other;
  return !flesnet::is_publisher(first) && fs::exists(beside) ? beside : fs::path();
}

}  // namespace

bool is_folder(const std::string& name) {
  std::error_code ignored;
  return fs::is_directory(name, ignored);
}

std::vector<std::string> files_of_input(const std::vector<std::string>& names) {
  std::vector<std::string> files(names.size());
  std::ranges::transform(names, files.begin(), file_of);
  return files;
}

InputKind kind_of_input(const std::vector<std::string>& names) {
  if (names.size() == 1) return kind_of_file(file_of(names.front()));
  for (const std::string& file : files_of_input(names)) {
    if (kind_of_file(file) == InputKind::kFlesnet) continue;
    throw FileError(file, "only flesnet's archives can be one of several inputs");
  }
  return InputKind::kFlesnet;
}

fs::path mapping_beside(const std::string& name) {
  if (fs::path file = file_beside(name, "mapping.toml"); !file.empty()) return file;
  throw FileError(file_of(name), "flesnet's data need a mapping; name one with --mapping, or with input.mapping");
}

fs::path downstream_beside(const std::string& name) { return file_beside(name, "downstream.slices"); }

Feed<Hits> open_hits(const std::string& file, const Setup& setup, Ordering order, StationMask stations, int threads) {
  if (kind_of_file(file) == InputKind::kHitTable)
    return Feed<Hits>(std::make_unique<TextHits>(file, setup, order, stations));
  return Feed<Hits>(std::make_unique<SliceReader<Hits>>(file, stations, threads), OnFault::kEnd);
}

Feed<Hits> open_hits_beside(const std::string& file, const Setup& setup, StationMask stations, int threads) {
  Feed<Hits> feed = open_hits(file, setup, Ordering::kCheckFirst, stations, threads);
  if (feed.input_events({}).in_use()) throw FileError(file, "hits beside digis need times, in the columns t and dt");
  return feed;
}

}  // namespace fles::io
