#include "services/store/stored_run.hpp"

#include <fmt/core.h>

#include "io/files/file_error.hpp"
#include "scheduler/slice.hpp"
#include "services/runtime/signals.hpp"
#include "services/store/ledger_entry.hpp"

namespace fles::farm {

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
  const proto::Record* const record = find(store_of(taken_), taken_);
  if (record == nullptr) return nullptr;
  ++taken_;
  const proto::Slice& slice = slice_of(*record);
  const proto::Range& core = slice.core();
  if (slice.since_ns() != covered_until_ns_ || core.begin_ns() < slice.since_ns() || core.end_ns() < core.begin_ns()) {
    fail(taken_ - 1, "it does not begin where the one before it ends");
  }
  covered_until_ns_ = core.end_ns();
  return record;
}

void StoredRun::fail(std::uint64_t slice, const std::string& cause) {
  throw io::FileError(store_of(slice).file.path(), fmt::format("in slice {}, {}", slice, cause));
}

StoredRun::End StoredRun::finish() {
  End end;
  for (Store& store : stores_) {
    // It reads to the end, or finds a slice that belongs to another store.
    const bool has_stray = find(store, taken_) != nullptr;
    if (has_stray || (!store.early.empty() && store.early.begin()->first < taken_)) {
      throw io::FileError(store.file.path(), "the file holds a slice twice, or one that is not of the run");
    }
    end.slices_left_out += store.early.size();
    // A store may have died ahead of its closing, or have had nothing to add since the run was resumed.
    if (store.closing && (!end.closing || store.closing->slices() > end.closing->slices())) end.closing = store.closing;
  }
  end.damage = damage_;
  if (end.closing && end.closing->slices() == taken_ && end.slices_left_out == 0) return end;
  const bool has_hole = end.closing && end.closing->slices() > taken_;
  end.fault = has_hole ? fmt::format("slice {} of the run is missing", taken_) : "the run was not finished";
  end.lacking = store_of(taken_).file.path();
  end.closing.reset();
  return end;
}

bool StoredRun::await_record(ResultFileReader& file) const {
  for (bool is_growing = may_grow_ != nullptr; is_growing && file.at_end();) {
    // In this order, so that the last measure is of the finished file.
    is_growing = may_grow_();
    check_stop_signals();
    file.measure();
  }
  return !file.at_end();
}

const proto::Record* StoredRun::read_on(Store& store) {
  if (!store.unread) return nullptr;
  store.file.seek(*std::exchange(store.unread, std::nullopt));
  try {
    if (!await_record(store.file)) return nullptr;
    const proto::Record& record = store.file.read();
    store.unread = store.file.position();
    return &record;
  } catch (const io::FileError& error) {
    if (!salvage_) throw;
    if (damage_.empty()) damage_ = error.what();
    return nullptr;
  }
}

const proto::Record* StoredRun::find(Store& store, std::uint64_t slice) {
  if (const auto place = store.early.extract(slice)) {
    store.file.seek(place.mapped());
    return &store.file.read();
  }
  while (true) {
    check_stop_signals();
    const std::uint64_t place = store.unread.value_or(0);
    const proto::Record* const record = read_on(store);
    if (record == nullptr) return nullptr;
    if (record->has_closing()) store.closing = record->closing();
    if (!record->has_result() && !record->has_lost()) continue;
    store.closing.reset();
    if (slice_of(*record).number() == slice) return record;
    store.early.emplace(slice_of(*record).number(), place);
  }
}

}  // namespace fles::farm
