#include "io/hits/unique_ids.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

namespace fles::io {

/// Sorted runs: first those in memory, then those that are still in the file.
struct UniqueIds::Batch {
  std::vector<Run> runs;
  std::size_t next = 0;
  std::size_t file_begin = 0;
  std::size_t file_end = 0;
};

void UniqueIds::sort_runs() { std::ranges::stable_sort(runs_, {}, &Run::first_id); }

void UniqueIds::spill() {
  if (!file_) file_.emplace("hit ids");
  sort_runs();
  file_->append(std::as_bytes(std::span(runs_)));
  ++batches_in_file_;
  runs_.clear();
}

bool UniqueIds::load(Batch& batch, std::size_t runs) {
  runs = std::min(runs, batch.file_end - batch.file_begin);
  if (runs == 0) return false;
  batch.runs.resize(runs);
  file_.value().read_at(batch.file_begin * sizeof(Run), std::as_writable_bytes(std::span(batch.runs)));
  batch.file_begin += runs;
  batch.next = 0;
  return true;
}

std::optional<UniqueIds::Repeat> UniqueIds::find_repeat() {
  if (runs_.empty()) return std::nullopt;
  sort_runs();
  std::vector<Batch> batches(batches_in_file_ + 1);
  batches.back().runs = std::exchange(runs_, {});
  const std::size_t share = runs_in_memory_ / batches.size() + 1;
  for (std::size_t b = 0; b < batches_in_file_; ++b) {
    batches[b].file_begin = b * runs_in_memory_;
    batches[b].file_end = (b + 1) * runs_in_memory_;
    load(batches[b], share);
  }

  using Head = std::pair<std::uint64_t, std::size_t>;  // A batch's lowest id, and the batch.
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  for (std::size_t b = 0; b < batches.size(); ++b) heads.emplace(batches[b].runs.front().first_id, b);

  std::optional<Run> previous;
  while (!heads.empty()) {
    const auto [id, b] = heads.top();
    heads.pop();
    Batch& batch = batches[b];
    const Run run = batch.runs[batch.next++];
    if (previous && id <= previous->last_id) {
      const std::uint64_t other_line = previous->line_of(id);
      return Repeat{id, std::min(other_line, run.first_line), std::max(other_line, run.first_line)};
    }
    previous = run;
    if (batch.next < batch.runs.size() || load(batch, share)) heads.emplace(batch.runs[batch.next].first_id, b);
  }
  return std::nullopt;
}

}  // namespace fles::io
