#include <fmt/core.h>

#include "cli/inspect/formats.hpp"
#include "proto/result.hpp"
#include "services/store/result_file.hpp"

namespace fles::inspect {

void describe_store_file(const File& file, Description& description) {
  if (!file.head.starts_with("FLESRES\n")) return;
  description.set_kind("file of a farm's store");
  farm::ResultFileReader reader(file.path);
  const proto::Opening opening = reader.read().opening();
  if (opening.stores() == 0) throw io::FileError(file.path, "the file has no valid opening record");

  std::uint64_t slices = 0, tracks = 0, events = 0, selected = 0, dropped = 0, failed = 0;
  Extent<std::int64_t> times;
  bool closed = false;
  std::uint64_t torn_bytes = 0;
  SliceOutput output;
  read_whole_part(description, [&] {
    if (reader.at_end()) {
      torn_bytes = reader.bytes_left();
      return false;
    }
    const proto::Record& record = reader.read();
    if (!record.has_handover()) closed = record.has_closing();
    if (record.has_lost()) ++(record.lost().outcome() == proto::OUTCOME_FAILED ? failed : dropped);
    if (!record.has_result()) return true;
    const proto::SliceResult& result = record.result();
    try {
      proto::read_result(result, reader.frames(), opening.legend(), output);
    } catch (const proto::FormatError& error) {
      throw io::FileError(file.path, fmt::format("in slice {}, {}", result.slice().number(), error.what()));
    }
    ++slices;
    tracks += result.counts().tracks();
    events += result.counts().events();
    selected += result.counts().events_selected();
    times.take(result.slice().core().begin_ns());
    times.take(result.slice().core().end_ns());
    return true;
  });
  description.add("slices", slices);
  if (dropped > 0) description.add("slices dropped", dropped);
  if (failed > 0) description.add("slices failed", failed);
  times.add_to(description, "time (ns)");
  description.add("tracks", tracks);
  description.add("events", events);
  description.add("events selected", selected);
  description.add("store", fmt::format("number {} of {} stores", opening.store(), opening.stores()));
  description.add("run", fmt::format("{:016x}, {}", opening.run(), closed ? "finished" : "not finished"));
  if (opening.has_number()) description.add("run number", opening.number());
  description.add("written by", "fles " + opening.program_version());
  description.add("format version", reader.version());
  if (opening.has_provenance()) {
    const proto::Provenance& made_from = opening.provenance();
    description.add("setup",
                    fmt::format("{:016x}, field {:016x}", made_from.setup_checksum(), made_from.field_checksum()));
    for (const proto::Provenance::Input& input : made_from.inputs()) {
      description.add("input", fmt::format("{}, {} bytes, {:016x}", input.name(), input.bytes(), input.checksum()));
    }
  }
  if (torn_bytes > 0) {
    description.add_fault(fmt::format("{}: its last {} bytes are not a whole record", file.path.string(), torn_bytes));
  }
}

}  // namespace fles::inspect
