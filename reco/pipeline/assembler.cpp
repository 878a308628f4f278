#include "reco/pipeline/assembler.hpp"

#include <algorithm>

namespace fles {
namespace {

void clear(Tracks& all) {
  all.tracks.clear();
  all.hit_ids.clear();
  all.seeds.clear();
  all.flagged.clear();
  all.windows = all.hits = all.hits_masked = 0;
}

template <class T>
T take_last(std::vector<T>& all) {
  T last = std::move(all.back());
  all.pop_back();
  return last;
}

}  // namespace

void Assembler::start(Tracks& result, std::size_t hits) {
  clear(result);
  result_ = &result;
  tracks_ = result.tracks.data();
  hit_ids_ = result.hit_ids.data();
  expected_hits_ = hits;
  next_ = 0;
  // A call that failed may have left some.
  early_.clear();
  placed_.clear();
}

Tracks Assembler::blank() {
  const std::scoped_lock lock(mutex_);
  return spare_.empty() ? Tracks{} : take_last(spare_);
}

void Assembler::deliver(std::size_t number, Tracks piece) {
  {
    const std::scoped_lock lock(mutex_);
    early_.emplace(number, std::move(piece));
    for (; early_.contains(next_); ++next_) place(std::move(early_.extract(next_).mapped()));
  }
  // One more than it brought, so that a backlog shrinks without stalling any one thread.
  if (copy_one()) copy_one();
}

void Assembler::place(Tracks piece) {
  Tracks& result = *result_;
  result.flagged.insert(result.flagged.end(), piece.flagged.begin(), piece.flagged.end());
  result.seeds.insert(result.seeds.end(), piece.seeds.begin(), piece.seeds.end());
  result.hits += piece.hits;
  result.hits_masked += piece.hits_masked;
  const std::size_t first_track = result.tracks.size();
  const std::size_t first_hit_id = result.hit_ids.size();
  extend(result.tracks, tracks_, piece.tracks.size());
  extend(result.hit_ids, hit_ids_, piece.hit_ids.size());
  placed_.push_back({std::move(piece), first_track, first_hit_id});
}

template <class T>
void Assembler::extend(Column<T>& column, T*& data, std::size_t more) {
  const std::size_t size = column.size() + more;
  if (size > column.capacity()) {
    constexpr double kMostAhead = 32;
    // Room for the whole call if it goes on like this, and to spare. Pages that stay untouched cost nothing.
    const double whole = static_cast<double>(expected_hits_) / static_cast<double>(result_->hits);
    const std::unique_lock lock(memory_);
    column.reserve(static_cast<std::size_t>(1.5 * std::clamp(whole, 1.0, kMostAhead) * static_cast<double>(size)));
    data = column.data();
  }
  column.resize(size);
}

bool Assembler::copy_one() {
  std::unique_lock lock(mutex_);
  if (placed_.empty()) return false;
  auto [piece, first_track, first_hit_id] = take_last(placed_);
  lock.unlock();
  {
    const std::shared_lock memory(memory_);
    std::ranges::copy(piece.hit_ids, hit_ids_ + first_hit_id);
    for (Track& track : piece.tracks) track.first_hit += first_hit_id;
    std::ranges::copy(piece.tracks, tracks_ + first_track);
  }
  clear(piece);
  lock.lock();
  spare_.push_back(std::move(piece));
  return true;
}

}  // namespace fles
