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

StoredRun::Store::Store(const std::filesystem::path& path)
    : file(path), opening(file.read().opening()), unread(file.position()) {
  if (opening.stores() == 0 || opening.windows().length_ns() <= 0) {
    throw io::FileError(path, "the file has no valid opening record");
  }
}

StoredRun::StoredRun(const std::filesystem::path& folder, bool salvage, std::function<bool()> may_grow)
    : salvage_(salvage), may_grow_(std::move(may_grow)), covered_until_ns_(scheduler::kStartOfTime) {
  do {
    const auto id = static_cast<std::uint32_t>(stores_.size());
    const Store& store = stores_.emplace_back(result_file_path(folder, id));
    if (store.opening.store() != id || store.opening.run() != opening().run() ||
        store.opening.legend().SerializeAsString() != opening().legend().SerializeAsString()) {
      throw io::FileError(store.file.path(), "the file is of another store or another run");
    }
  } while (stores_.size() < opening().stores());
}

const proto::Record* StoredRun::next() {
  check_stop_signals();
  const proto::Record* const record = find_next();
  if (record == nullptr) return nullptr;
  ++taken_;
  const proto::Slice& slice = slice_of(*record);
  const proto::Range& core = slice.core();
  if (slice.since_ns() != covered_until_ns_ || core.begin_ns() < slice.since_ns() || core.end_ns() < core.begin_ns()) {
    place().fail("it does not begin where the one before it ends");
  }
  covered_until_ns_ = core.end_ns();
  return record;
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
  end.lacking = open != stores_.end() ? open->file.path() : stores_.front().file.path().parent_path();
  end.closing.reset();
  return end;
}

/// The one that lags most. So a store that was away for a while is neither read ahead nor waited for.
StoredRun::Store* StoredRun::store_to_read() {
  Store* best = nullptr;
  for (Store& store : stores_) {
    if (!store.unread || (best != nullptr && best->reached <= store.reached)) continue;
    store.file.seek(*store.unread);
    try {
      if (!store.file.at_end()) best = &store;
    } catch (const io::FileError& error) {
      meet_damage(store, error);
    }
  }
  return best;
}

/// Returns whether the files are worth another look.
bool StoredRun::await_records() {
  if (!may_grow_) return false;
  // In this order, so that the last measure is of the finished files.
  if (!may_grow_()) may_grow_ = nullptr;
  for (Store& store : stores_) store.file.measure();
  return true;
}

const proto::Record* StoredRun::read_on(Store& store) {
  try {
    const proto::Record& record = store.file.read();
    store.unread = store.file.position();
    if (record.has_closing()) store.closing = record.closing();
    if (!record.has_result() && !record.has_lost()) return nullptr;
    store.closing.reset();
    store.reached = slice_of(record).number() + 1;
    return &record;
  } catch (const io::FileError& error) {
    meet_damage(store, error);
    return nullptr;
  }
}

void StoredRun::meet_damage(Store& store, const std::exception& error) {
  if (!salvage_) throw;
  if (damage_.empty()) damage_ = error.what();
  store.unread.reset();
}

const proto::Record* StoredRun::find_next() {
  if (const auto early = early_.extract(taken_)) {
    current_ = early.mapped().store;
    current_->file.seek(early.mapped().position);
    return &current_->file.read();
  }
  while (true) {
    check_stop_signals();
    current_ = store_to_read();
    if (current_ == nullptr) {
      if (await_records()) continue;
      return nullptr;
    }
    const std::uint64_t position = current_->file.position();
    const proto::Record* const record = read_on(*current_);
    if (record == nullptr) continue;
    const std::uint64_t slice = slice_of(*record).number();
    if (slice == taken_) return record;
    if (slice < taken_ || !early_.emplace(slice, Early{current_, position}).second)
      throw io::FileError(current_->file.path(), fmt::format("the run has a slice twice, number {}", slice));
  }
}

}  // namespace fles::farm
