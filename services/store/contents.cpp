#include "services/store/contents.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/files/file_error.hpp"
#include "io/files/own_files.hpp"
#include "proto/time.hpp"
#include "services/monitor/totals.hpp"
#include "services/store/ledger_entry.hpp"
#include "services/store/manifest.hpp"
#include "services/store/result_file.hpp"
#include "services/transport/ledger_messages.hpp"

namespace fles::farm {
namespace {

template <class Body>
void add_slice(Contents& contents, const Body& body, scheduler::Reason reason) {
  const proto::Slice& slice = body.slice();
  contents.holdings.add({slice.number(), {slice.since_ns(), slice.core().end_ns()}, reason, body.attempt()},
                        decode(body.settled()));
  contents.run_has_ended = false;
}

void note_slice(proto::ClosedFile& file, const proto::Record& record) {
  const std::uint64_t number = slice_of(record).number();
  const TimeRange span = span_of(slice_of(record));
  const bool is_first = file.slices() == 0 && !file.has_time();
  if (is_first || number < file.first_slice()) {
    file.set_first_slice(number);
    file.mutable_time()->set_begin_ns(span.begin_ns);
  }
  if (is_first || number >= file.last_slice()) {
    file.set_last_slice(number);
    file.mutable_time()->set_end_ns(span.end_ns);
  }
  if (!record.result().repair().is_continued()) file.set_slices(file.slices() + 1);
}

Contents read_checkpoint(const std::filesystem::path& path) {
  ResultFileReader file(path);
  Contents contents;
  contents.opening = file.read().opening();
  const proto::Checkpoint& checkpoint = file.read().checkpoint();
  proto::Holdings holdings;
  if (checkpoint.files().empty() || !holdings.ParseFromString(checkpoint.holdings()) ||
      !contents.totals.ParseFromString(holdings.summary()))
    throw io::FileError(path, "this is not a store's checkpoint");
  contents.holdings = decode(holdings);
  contents.run_has_ended = holdings.closed();
  contents.handover = holdings.handover();
  contents.closed_files.assign(checkpoint.files().begin(), checkpoint.files().end());
  return contents;
}

/// Returns whether it is closed.
bool add_file(Contents& contents, const std::filesystem::path& path) {
  // Its writer may have died between writing and flushing, and the scheduler will rely on every record.
  if (const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC); file >= 0)
    ::fdatasync(Descriptor(file, path.string()).number());
  bool is_closed = false;
  scan_result_file(path, [&](const proto::Record& record) {
    if (record.has_opening() && contents.opening && record.opening().run() != contents.opening->run())
      throw io::FileError(path, "the file is of another run than those before it");
    contents.add(record);
    is_closed = record.has_file_end();
  });
  if (is_closed) contents.close_file(io::tape_checksums_of(path));
  return is_closed;
}

/// The run of a series whose beginning cannot be read.
std::optional<proto::Opening> last_opening_of(const SeriesFiles& present) {
  try {
    if (!present.files.empty()) return ResultFileReader(present.files.rbegin()->second).read().opening();
  } catch (const io::FileError&) {
  }
  return std::nullopt;
}

}  // namespace

void Contents::add(const proto::Record& record) {
  const scheduler::Reason reason = record.has_lost() ? decode(record.lost().reason()) : scheduler::Reason::kNone;
  farm::add(totals, record);
  if (record.has_opening()) opening = record.opening();
  if (record.has_result()) add_slice(*this, record.result(), reason);
  if (record.has_lost()) add_slice(*this, record.lost(), reason);
  if (record.has_result() || record.has_lost()) note_slice(open_file, record);
  if (record.has_handover()) handover = record.handover();
  if (record.has_closing()) run_has_ended = true;
}

void Contents::close_file(const io::TapeChecksums& checksums) {
  open_file.set_bytes(checksums.bytes);
  open_file.set_adler32(checksums.adler32);
  open_file.set_crc32(checksums.crc32);
  closed_files.push_back(std::exchange(open_file, {}));
}

proto::Holdings Contents::state() const {
  proto::Holdings state = encode(holdings);
  *state.mutable_handover() = handover;
  state.set_summary(totals.SerializeAsString());
  state.set_closed(run_has_ended);
  return state;
}

proto::Opening Contents::short_opening() const {
  proto::Opening copy = opening.value();
  if (copy.has_provenance()) copy.mutable_provenance()->clear_field();
  return copy;
}

EarlierFiles read_earlier_files(const Series& series) {
  const SeriesFiles present = series_in(series.folder)[series];
  EarlierFiles earlier;
  Contents& all = earlier.all;
  try {
    if (present.has_checkpoint) earlier.closed = all = read_checkpoint(series.checkpoint());
    while (present.files.contains(all.open_index()) && add_file(all, series.file(all.open_index())))
      earlier.closed = all;
    if (!all.opening) all.opening = last_opening_of(present);
    const std::uint32_t listed = all.opening ? count_listed_files(series, all.opening->run()) : 0;
    if (all.open_index() + 1 < present.end() || all.open_index() < listed) {
      throw io::FileError(series.file(all.open_index()),
                          fmt::format("the file is {}, and {} does not stand in for it",
                                      present.files.contains(all.open_index()) ? "cut short" : "missing",
                                      series.checkpoint().filename().string()));
    }
  } catch (const std::runtime_error& error) {
    earlier.fault = error.what();
    if (!all.opening) all.opening = last_opening_of(present);
  }
  return earlier;
}

}  // namespace fles::farm
