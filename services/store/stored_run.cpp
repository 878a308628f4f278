#include "services/store/stored_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/files/file_error.hpp"
#include "scheduler/slice.hpp"
#include "services/runtime/signals.hpp"
#include "services/store/ledger_entry.hpp"

namespace fles::farm {

void SlicePlace::fail(const std::string& cause) const {
  throw io::FileError(file, fmt::format("in slice {}, {}", slice, cause));
}

StoredRun::StoredRun(const std::filesystem::path& folder, bool salvage, std::function<bool()> may_grow)
    : salvage_(salvage), may_grow_(std::move(may_grow)), covered_until_ns_(scheduler::kStartOfTime) {
  do {
    const auto id = static_cast<std::uint32_t>(stores_.size());
    const SeriesReader& files = stores_.emplace_back(Series{folder, id}).files;
    if (files.opening().store() != id || files.opening().run() != opening().run() ||
        files.opening().legend().SerializeAsString() != opening().legend().SerializeAsString()) {
      throw io::FileError(files.path(), "the file is of another store or another run");
    }
  } while (stores_.size() < opening().stores());
  try {
    repairs_.emplace(folder, opening().run());
  } catch (const io::FileError& error) {
    meet_damage(error);
  }
}

const proto::Record* StoredRun::next() {
  check_stop_signals();
  const proto::Record* const record = is_within_slice_ ? &current_->read() : next_slice();
  if (record == nullptr) return nullptr;
  const proto::Slice& slice = slice_of(*record);
  is_within_slice_ = record->result().repair().is_continued();
  if (slice.since_ns() != covered_until_ns_ || !has_valid_times(slice))
    place().fail("it does not begin where the one before it ends");
  covered_until_ns_ = slice.core().end_ns();
  if (!is_within_slice_ && covered_until_ns_ != slice_end_ns_) place().fail("the repair does not end where it did");
  return record;
}

const proto::Record* StoredRun::next_slice() {
  const proto::Record* const record = find_next();
  if (record == nullptr) return nullptr;
  ++taken_;
  slice_end_ns_ = slice_of(*record).core().end_ns();
  SeriesReader* repair = nullptr;
  try {
    if (repairs_) repair = repairs_->find(taken_ - 1);
  } catch (const io::FileError& error) {
    meet_damage(error);
    repairs_.reset();
  }
  if (repair == nullptr) return record;
  current_ = repair;
  return &repair->read();
}

StoredRun::End StoredRun::finish() {
  End end{.slices_left_out = early_.size(), .damage = damage_};
  for (const Store& store : stores_) {
    // A store may have died ahead of its closing, or have had nothing to add since the run was resumed.
    if (store.closing && (!end.closing || store.closing->slices() > end.closing->slices())) end.closing = store.closing;
  }
  if (end.closing && end.closing->slices() == taken_ && end.slices_left_out == 0) return end;
  const bool has_hole = end.closing && end.closing->slices() > taken_;
  end.fault = has_hole ? fmt::format("slice {} of the run is missing", taken_) : "the run was not finished";
  const auto open =
      std::ranges::find_if(stores_, [&](const Store& store) { return !store.closing || stores_.size() == 1; });
  end.lacking = open != stores_.end() ? open->files.path() : stores_.front().files.path().parent_path();
  for (const Store& store : stores_) {
    if (!store.files.cut_file().empty()) end.lacking = store.files.cut_file();
  }
  end.closing.reset();
  return end;
}

/// The one that lags most. So a store that was away for a while is neither read ahead nor waited for.
StoredRun::Store* StoredRun::store_to_read() {
  Store* best = nullptr;
  for (Store& store : stores_) {
    if (!store.unread || (best != nullptr && best->reached <= store.reached)) continue;
    try {
      store.files.seek(*store.unread);
      if (store.files.has_record()) best = &store;
      store.unread = store.files.position();
    } catch (const io::FileError& error) {
      meet_damage(error);
      store.unread.reset();
    }
  }
  return best;
}

/// Returns whether the files are worth another look.
bool StoredRun::await_records() {
  if (!may_grow_) return false;
  // In this order, so that the last measure is of the finished files.
  if (!may_grow_()) may_grow_ = nullptr;
  for (Store& store : stores_) store.files.measure();
  return true;
}

const proto::Record* StoredRun::read_on(Store& store) {
  try {
    const proto::Record& record = store.files.read();
    store.unread = store.files.position();
    if (record.has_closing()) store.closing = record.closing();
    if (!record.has_result() && !record.has_lost()) return nullptr;
    store.closing.reset();
    store.reached = slice_of(record).number() + 1;
    return &record;
  } catch (const io::FileError& error) {
    meet_damage(error);
    store.unread.reset();
    return nullptr;
  }
}

void StoredRun::meet_damage(const std::exception& error) {
  if (!salvage_) throw;
  if (damage_.empty()) damage_ = error.what();
}

const proto::Record* StoredRun::find_next() {
  if (const auto early = early_.extract(taken_)) {
    current_ = early.mapped().files;
    current_->seek(early.mapped().position);
    return &current_->read();
  }
  while (true) {
    check_stop_signals();
    Store* const store = store_to_read();
    if (store == nullptr) {
      if (await_records()) continue;
      return nullptr;
    }
    current_ = &store->files;
    const SeriesReader::Position position = current_->position();
    const proto::Record* const record = read_on(*store);
    if (record == nullptr) continue;
    const std::uint64_t slice = slice_of(*record).number();
    if (slice == taken_) return record;
    if (slice < taken_ || !early_.emplace(slice, Early{current_, position}).second)
      throw io::FileError(current_->path(), fmt::format("the run has a slice twice, number {}", slice));
  }
}

}  // namespace fles::farm
