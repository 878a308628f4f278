#include "io/flesnet/digi_table.hpp"

#include "io/flesnet/unpacker.hpp"
#include "io/text/table_writer.hpp"

namespace fles::io::flesnet {
namespace {

void end_row_with(TableWriter& table, const Digi& digi, std::uint64_t zero_ns) {
  table.add_text(hex(digi.address, 8));
  table.add(digi.channel, Int128{digi.time_ns} - zero_ns, digi.charge);
  table.end_row();
}

/// Only a fault of the input may leave a table, so `read` alone is guarded.
template <class Read>
auto unless_damaged(TableOutcome& outcome, const Read& read) -> decltype(read()) {
  try {
    return read();
  } catch (const FileError& error) {
    outcome.damage = error;
    return {};
  }
}

}  // namespace

TableOutcome write_digis_by_timeslice(TimesliceSource& source, const Mapping& mapping, const Ending& ending,
                                      const std::filesystem::path& path) {
  TableWriter table(path, "timeslice,address,channel,time_ns,charge");
  TableOutcome outcome;
  Losses losses;
  const Cabling cabling(mapping);
  std::vector<Digi> digis;
  std::string payload;
  for (std::uint64_t records = 0; !outcome.damage && !source.ended() && !ending.reached(records);) {
    const Timeslice* timeslice = unless_damaged(outcome, [&] { return source.next(losses); });
    if (timeslice == nullptr) continue;
    for (const Component& component : timeslice->components) {
      for (const Microslice& microslice : component.microslices) {
        digis.clear();
        unless_damaged(outcome, [&] {
          unpack(microslice.loaded(payload), cabling, digis, losses);
          return true;
        });
        outcome.digis += digis.size();
        for (const Digi& digi : digis) {
          table.add(source.of_microslices() ? records : timeslice->index);
          end_row_with(table, digi, source.of_microslices() ? 0 : timeslice->start_ns());
        }
      }
    }
    ++records;
  }
  table.sync();
  table.publish();
  outcome.losses = losses.by_name();
  return outcome;
}

TableOutcome write_digi_stream(DigiSource& source, const std::filesystem::path& path) {
  TableWriter table(path, "address,channel,time_ns,charge");
  TableOutcome outcome;
  Digis digis;
  while (unless_damaged(outcome, [&] { return source.read(digis) != SourceState::kEnded; })) {
    for (std::size_t row = 0; row < digis.size(); ++row) end_row_with(table, digis[row], 0);
    outcome.digis += digis.size();
    digis.clear();
  }
  table.sync();
  table.publish();
  outcome.losses = source.losses();
  return outcome;
}

}  // namespace fles::io::flesnet
