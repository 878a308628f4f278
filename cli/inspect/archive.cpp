#include <fmt/core.h>

#include <array>
#include <ctime>
#include <map>

#include "cli/inspect/formats.hpp"
#include "io/flesnet/archive_reader.hpp"

namespace fles::inspect {
namespace {

namespace flesnet = io::flesnet;

std::string system_name(std::uint8_t id) {
  static const std::map<std::uint8_t, std::string> names{
      {0x10, "STS"},        {0x20, "MVD"},         {0x30, "RICH"}, {0x40, "TRD"},       {0x48, "TRD2D"},
      {0x50, "MUCH"},       {0x58, "MUST"},        {0x60, "TOF"},  {0x70, "ECAL"},      {0x80, "PSD"},
      {0x81, "FSD"},        {0x90, "BMON"},        {0xE0, "TRB3"}, {0xE1, "hodoscope"}, {0xE2, "Cherenkov"},
      {0xE3, "lead glass"}, {0xF0, "test pattern"}};
  const auto name = names.find(id);
  return name != names.end() ? name->second : "system " + flesnet::hex(id, 2);
}

std::string date_of(std::time_t seconds) {
  std::tm parts{};
  std::array<char, 64> text{};
  if (seconds == 0 || gmtime_r(&seconds, &parts) == nullptr) return "no date";
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T UTC", &parts)};
}

struct ArchiveCounts {
  struct System {
    std::map<std::uint16_t, std::uint64_t> microslices;  ///< By eq_id.
    std::uint64_t bytes = 0;
  };

  void take(const flesnet::Timeslice& timeslice) {
    indices.take(timeslice.index);
    if (timeslice.duration != 0) durations.take(timeslice.duration);
    if (timeslice.num_core != 0) core_microslices.take(timeslice.num_core);
    if (timeslice.start_time != 0 || !timeslice.components.empty()) starts.take(timeslice.start_ns());
    components.take(timeslice.components.size() + timeslice.components_dropped);
    flagged += timeslice.flags != 0 ? 1 : 0;
    dropped += timeslice.components_dropped;
    for (const flesnet::Component& component : timeslice.components) {
      for (const flesnet::Microslice& microslice : component.microslices) take(microslice);
    }
  }

  void take(const flesnet::Microslice& microslice) {
    const flesnet::MicrosliceDescriptor& descriptor = microslice.descriptor;
    System& system = systems[{descriptor.sys_id, descriptor.sys_ver}];
    ++system.microslices[descriptor.eq_id];
    system.bytes += microslice.payload.size();
    ++microslices;
    bytes += microslice.payload.size();
    crc = flesnet::crc32c(microslice.payload, crc);
    bad_crc += crc_holds(microslice) ? 0 : 1;
    flagged_microslices += (descriptor.flags & flesnet::MicrosliceDescriptor::kCutOrFaulty) != 0 ? 1 : 0;
  }

  Extent<std::uint64_t> indices, starts, durations, core_microslices, components;
  std::uint64_t flagged = 0, dropped = 0, microslices = 0, bytes = 0, bad_crc = 0, flagged_microslices = 0;
  std::uint32_t crc = 0;
  std::map<std::pair<std::uint8_t, std::uint8_t>, System> systems;
};

void add_origin(const flesnet::ArchiveInfo& info, Description& description) {
  std::vector<std::string> versions{fmt::format("Boost archive {}", info.boost_version)};
  for (const auto& [type, version] : {std::pair("archive", info.archive_version),
                                      {"timeslice", info.timeslice_version},
                                      {"component", info.component_version}}) {
    if (version) versions.push_back(fmt::format("{} descriptor {}", type, *version));
  }
  description.add("versions", listed(versions));
  if (info.kind == flesnet::Kind::kMessage) return;
  description.add("compression", info.zstd ? "zstd" : "none");
  description.add("created", fmt::format("{}, by {} on {}", date_of(info.created), info.user, info.host));
}

void add_systems(const ArchiveCounts& contents, Description& description) {
  constexpr std::size_t kMostListed = 16;
  for (const auto& [id, system] : contents.systems) {
    std::vector<std::string> eq_ids;
    std::uint64_t microslices = 0;
    for (const auto& [eq_id, count] : system.microslices) {
      eq_ids.push_back(flesnet::hex(eq_id, 4));
      microslices += count;
    }
    const std::string channels = eq_ids.size() <= kMostListed
                                     ? "eq_id " + listed(eq_ids)
                                     : fmt::format("{} eq_ids from {} to {}", eq_ids.size(), eq_ids[0], eq_ids.back());
    description.add(fmt::format("{}, format {}", system_name(id.first), flesnet::hex(id.second, 2)),
                    fmt::format("{} microslices, {} bytes, {}", microslices, system.bytes, channels));
  }
}

}  // namespace

void describe_archive(const File& file, Description& description) {
  if (!file.head.starts_with(flesnet::kSignature)) return;
  description.set_kind("flesnet archive");
  flesnet::ArchiveReader reader(file.path);
  ArchiveCounts contents;
  read_whole_part(description, [&] {
    const flesnet::Timeslice* timeslice = reader.next();
    if (timeslice != nullptr) contents.take(*timeslice);
    return timeslice != nullptr;
  });

  const flesnet::Kind kind = reader.info().kind;
  if (kind == flesnet::Kind::kMicroslices) {
    description.set_kind("flesnet microslice archive");
    description.add("microslices", contents.microslices);
    contents.starts.add_to(description, "idx");
    description.add("bad records dropped", contents.dropped);
  } else {
    description.set_kind(kind == flesnet::Kind::kMessage ? "message of a flesnet publisher"
                                                         : "flesnet timeslice archive");
    description.add("timeslices", reader.records());
    contents.indices.add_to(description, "index");
    contents.starts.add_to(description, "start (ns)");
    contents.durations.add_to(description, "duration (ns)");
    contents.core_microslices.add_to(description, "core microslices");
    contents.components.add_to(description, "components each");
    description.add("timeslices flagged", contents.flagged);
    description.add("components dropped", contents.dropped);
    description.add("microslices", contents.microslices);
  }
  description.add("microslices flagged", contents.flagged_microslices);
  description.add("bad CRCs", contents.bad_crc);
  description.add("payload", fmt::format("{} bytes, CRC-32C {:08X}", contents.bytes, contents.crc));
  add_systems(contents, description);
  add_origin(reader.info(), description);
}

}  // namespace fles::inspect
