#include "io/hits/hit_sorter.hpp"

#include <algorithm>
#include <functional>
#include <span>

namespace fles::io {

void HitSorter::add(const Hits& hits) {
  if (hits.empty()) return;
  if (!runs_.empty()) spill(runs_.back());
  std::vector<Hit>& sorted = runs_.emplace_back().hits;
  const Hits by_time = sorted_by_time(hits);
  sorted.reserve(hits.size());
  for (std::size_t row = 0; row < by_time.size(); ++row) sorted.push_back(by_time[row]);
  if (packer_ == nullptr) return;
  std::ranges::stable_sort(sorted, {}, [this](const Hit& hit) { return packer_->events().number_at(hit.time.ns); });
}

void HitSorter::spill(Run& run) {
  if (!file_) file_.emplace("sorted hits");
  run.file_begin = file_->size() / sizeof(Hit);
  run.file_end = run.file_begin + run.hits.size();
  file_->append(std::as_bytes(std::span(run.hits)));
  run.hits = std::vector<Hit>();
}

void HitSorter::finish() {
  if (runs_.size() > 1) spill(runs_.back());
  if (packer_ != nullptr) packer_->renumber();
  for (std::size_t number = 0; number < runs_.size(); ++number) offer(number);
}

void HitSorter::offer(std::size_t number) {
  constexpr std::size_t kLeastRowsARead = 16;
  Run& run = runs_[number];
  if (run.next == run.hits.size()) {
    run.hits.resize(std::min(run.file_end - run.file_begin, std::max(kRunRows / runs_.size(), kLeastRowsARead)));
    run.next = 0;
    if (run.hits.empty()) return;
    file_.value().read_at(run.file_begin * sizeof(Hit), std::as_writable_bytes(std::span(run.hits)));
    run.file_begin += run.hits.size();
  }
  if (packer_ != nullptr) packer_->move_to_new_index(run.hits[run.next]);
  heads_.push_back({run.hits[run.next].time.ns, number});
  std::ranges::push_heap(heads_, std::greater());
}

std::size_t HitSorter::take(Hits& hits, std::size_t rows) {
  std::size_t count = 0;
  for (; count < rows && !heads_.empty(); ++count) {
    std::ranges::pop_heap(heads_, std::greater());
    const std::size_t number = heads_.back().run;
    heads_.pop_back();
    hits.push_back(runs_[number].hits[runs_[number].next++]);
    offer(number);
  }
  return count;
}

}  // namespace fles::io
