#include <fmt/core.h>

#include "cli/inspect/formats.hpp"
#include "proto/result.hpp"
#include "services/store/ledger_entry.hpp"
#include "services/store/series_reader.hpp"

namespace fles::inspect {
namespace {

void describe_run(const proto::Opening& opening, const char* state, Description& description) {
  description.add("run", fmt::format("{:016x}{}", opening.run(), state));
  if (opening.has_number()) description.add("run number", opening.number());
  description.add("written by", "fles " + opening.program_version());
  if (opening.has_provenance()) {
    const proto::Provenance& made_from = opening.provenance();
    description.add("setup",
                    fmt::format("{:016x}, field {:016x}", made_from.setup_checksum(), made_from.field_checksum()));
    for (const proto::Provenance::Input& input : made_from.inputs()) {
      description.add("input", fmt::format("{}, {} bytes, {:016x}", input.name(), input.bytes(), input.checksum()));
    }
  }
}

}  // namespace

void describe_store_file(const File& file, Description& description) {
  if (!file.head.starts_with("FLESRES\n")) return;
  description.set_kind("file of a farm's store");
  farm::ResultFileReader reader(file.path);
  const proto::Opening opening = farm::read_opening(reader);

  std::uint64_t slices = 0, tracks = 0, events = 0, selected = 0, dropped = 0, failed = 0;
  Extent<std::int64_t> times;
  Extent<std::uint64_t> numbers;
  std::uint64_t covered_ns = 0;
  std::optional<int> closed_files;
  bool run_has_ended = false, is_closed = false, is_repair = false;
  std::uint64_t torn_bytes = 0;
  SliceOutput output;
  read_whole_part(description, [&] {
    if (reader.at_end()) {
      torn_bytes = reader.bytes_left();
      return false;
    }
    const proto::Record& record = reader.read();
    if (record.has_checkpoint()) closed_files = record.checkpoint().files_size();
    is_closed = record.has_file_end();
    run_has_ended |= record.has_closing();
    if (!record.has_result() && !record.has_lost()) return true;
    run_has_ended = false;
    const TimeRange span = farm::span_of(farm::slice_of(record));
    numbers.take(farm::slice_of(record).number());
    times.take(span.begin_ns);
    times.take(span.end_ns);
    covered_ns += static_cast<std::uint64_t>(span.end_ns) - static_cast<std::uint64_t>(span.begin_ns);
    if (record.has_lost()) ++(record.lost().outcome() == proto::OUTCOME_FAILED ? failed : dropped);
    if (!record.has_result()) return true;
    const proto::SliceResult& result = record.result();
    try {
      proto::read_result(result, reader.frames(), opening.legend(), output);
    } catch (const proto::FormatError& error) {
      throw io::FileError(file.path, fmt::format("in slice {}, {}", result.slice().number(), error.what()));
    }
    is_repair = result.has_repair();
    if (!result.repair().is_continued()) ++slices;
    tracks += result.counts().tracks();
    events += result.counts().events();
    selected += result.counts().events_selected();
    return true;
  });
  if (closed_files) {
    description.set_kind("checkpoint of a farm's store");
    description.add("closed files", *closed_files);
    return describe_run(opening, "", description);
  }
  if (is_repair) description.set_kind("file of a repair");
  description.add("slices", slices);
  if (dropped > 0) description.add("slices dropped", dropped);
  if (failed > 0) description.add("slices failed", failed);
  numbers.add_to(description, "slice numbers");
  times.add_to(description, "time (ns)");
  description.add("of that in this file (ns)", covered_ns);
  description.add("tracks", tracks);
  description.add("events", events);
  description.add("events selected", selected);
  if (!is_repair) description.add("store", fmt::format("number {} of {} stores", opening.store(), opening.stores()));
  description.add("file", fmt::format("number {}, {}", opening.file(), is_closed ? "closed" : "not closed"));
  description.add("format version", reader.version());
  // A closed file cannot know how the run went on.
  describe_run(opening, run_has_ended ? ", finished" : is_closed || is_repair ? "" : ", not finished", description);
  if (torn_bytes > 0) {
    description.add_fault(fmt::format("{}: its last {} bytes are not a whole record", file.path.string(), torn_bytes));
  }
}

}  // namespace fles::inspect
