#include "io/slices/stream.hpp"

#include <algorithm>

#include "reco/exec/stopwatch.hpp"

namespace fles::io {
namespace {

constexpr std::int64_t kEndNs = Feed<Hits>::kEnd;

std::size_t rows_in(const Epochs& epochs) { return epochs.words; }

template <class Table>
std::size_t rows_in(const Table& table) {
  return table.size();
}

template <class Table>
void fill(Feed<Table>& feed, std::int64_t end_ns, std::size_t rows, Table& table) {
  // A slow input must not keep others waiting for what has been read already.
  constexpr double kLongestSeconds = 0.05;
  constexpr std::size_t kEpochsAtOnce = 64;
  const Stopwatch watch;
  do {
    feed.read_some(end_ns, table, std::is_same_v<Table, Epochs> ? kEpochsAtOnce : rows - table.size());
  } while (feed.complete_until_ns() < end_ns && rows_in(table) < rows && watch.seconds() < kLongestSeconds);
}

template <class Table>
std::shared_ptr<Table> filled(Feed<Table>& feed, std::int64_t end_ns, std::size_t rows, const Recycler<Table>& spares) {
  std::shared_ptr<Table> table = spares.take();
  Table::for_each_column([rows](auto& column) { column.reserve(rows); }, *table);
  fill(feed, end_ns, rows, *table);
  // A few rows must not hold on to the memory of many.
  return table->size() < rows / 2 ? std::make_shared<Table>(*table) : table;
}

}  // namespace

std::shared_ptr<Piece> Stream::read(std::int64_t end_ns, std::size_t rows) {
  // No particle is under way for so long.
  constexpr std::int64_t kLongestDelayNs = 1'000'000;
  if (beside_ && !beside_has_ended_) {
    const std::int64_t main_ns = main_complete_until_ns();
    const std::int64_t until_ns = main_ns == kEndNs ? last_main_ns_ + kLongestDelayNs : main_ns;
    if (beside_->complete_until_ns() < std::min(until_ns, end_ns)) {
      auto hits = std::make_shared<Hits>();
      fill(*beside_, std::min(until_ns, end_ns), rows, *hits);
      return std::make_shared<Piece>(Epochs(), nullptr, std::move(hits));
    }
    beside_has_ended_ = main_ns == kEndNs && beside_->complete_until_ns() >= until_ns;
  }

  Epochs raw;
  std::shared_ptr<Digis> digis;
  std::shared_ptr<Hits> hits;
  if (auto* const of_hits = std::get_if<Feed<Hits>>(&main_)) hits = filled(*of_hits, end_ns, rows, spare_hits_);
  if (auto* const of_digis = std::get_if<Feed<Digis>>(&main_)) digis = filled(*of_digis, end_ns, rows, spare_digis_);
  if (auto* const of_words = std::get_if<Feed<Epochs>>(&main_)) fill(*of_words, end_ns, rows, raw);
  if (!raw.empty()) last_main_ns_ = raw.time_ns.back();
  if (digis && !digis->empty()) last_main_ns_ = digis->time_ns.back();
  if (beside_ && !hits) beside_->read_before(last_main_ns_, *(hits = std::make_shared<Hits>()));
  return std::make_shared<Piece>(std::move(raw), std::move(digis), std::move(hits));
}

std::int64_t Stream::main_complete_until_ns() const {
  return std::visit([](const auto& feed) { return feed.complete_until_ns(); }, main_);
}

std::optional<std::int64_t> Stream::next_time() {
  return std::visit([](auto& feed) { return feed.next_time(); }, main_);
}

std::int64_t Stream::complete_until_ns() const {
  return std::min(main_complete_until_ns(), beside_ && !beside_has_ended_ ? beside_->complete_until_ns() : kEndNs);
}

Losses Stream::losses() const {
  return std::visit([](const auto& feed) { return feed.losses(); }, main_);
}

std::vector<Loss> Stream::take_losses() {
  return std::visit([](auto& feed) { return feed.take_losses(); }, main_);
}

double Stream::sort_seconds() const {
  return std::visit([](const auto& feed) { return feed.sort_seconds(); }, main_);
}

bool Stream::is_sorting() const {
  return std::visit([](const auto& feed) { return feed.is_sorting(); }, main_);
}

InputEvents Stream::input_events(TimeRange range) const {
  return std::visit([range](const auto& feed) { return feed.input_events(range); }, main_);
}

std::string Stream::fault() const {
  const std::string own = std::visit([](const auto& feed) { return feed.fault(); }, main_);
  return own.empty() && beside_ ? beside_->fault() : own;
}

}  // namespace fles::io
