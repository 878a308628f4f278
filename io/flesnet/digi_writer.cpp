#include "io/flesnet/digi_writer.hpp"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/flesnet/mapping.hpp"
#include "reco/data/time.hpp"

namespace fles::io::flesnet {
namespace {

constexpr std::uint32_t kModuleLinks = 2 * kAsicsPerSide;
constexpr std::uint32_t kModulesPerEquipment = kLinks / kModuleLinks;
constexpr std::uint32_t kFirstEqId = 0x1000;
constexpr std::size_t kMaxModules = (0x10000 - kFirstEqId) * kModulesPerEquipment;
/// The time that the unpacker needs around a digi.
constexpr std::int64_t kLatestNs = kMaxTimeNs - kCycleNs;
/// A pause of more timeslices than this becomes one long timeslice, since each takes room for every link.
constexpr std::int64_t kLongestFilledPause = 8;

std::string mapping_text(const std::vector<std::uint32_t>& addresses) {
  std::string text = "# The cabling of a simulated STS: four modules on each eq_id.\nformat_version = " +
                     std::to_string(kMappingFormatVersion) + "\nchannel_map = \"2025\"\n\nboard = [\n";
  for (std::uint32_t board = 0; board < 2 * addresses.size(); ++board) {
    text += "  {eq_id = " + hex(kFirstEqId + board / 2 / kModulesPerEquipment, 4) +
            ", address = " + hex(addresses[board / 2], 8) + ", side = \"" + "np"[board % 2] + "\", links = [";
    for (std::uint32_t asic = 0; asic < kAsicsPerSide; ++asic) {
      text += std::to_string(board * kAsicsPerSide % kLinks + asic) + (asic + 1 < kAsicsPerSide ? ", " : "]},\n");
    }
  }
  return text + "]\n";
}

std::size_t equipment_for(const std::vector<std::uint32_t>& addresses) {
  return (addresses.size() + kModulesPerEquipment - 1) / kModulesPerEquipment;
}

/// The mapping's eq_ids, without their boards.
Mapping links_of(const std::vector<std::uint32_t>& addresses) {
  Mapping mapping;
  for (std::size_t equipment = 0; equipment < equipment_for(addresses); ++equipment)
    mapping.equipment.try_emplace(static_cast<std::uint16_t>(kFirstEqId + equipment));
  return mapping;
}

Word epoch_word(Word::Kind kind, std::int64_t epoch) {
  return Word::of(kind, static_cast<std::uint32_t>(epoch % kCycleEpochs));
}

}  // namespace

DigiWriter::DigiWriter(const std::filesystem::path& archive, const std::filesystem::path& mapping,
                       const std::vector<std::uint32_t>& addresses, ArchiveForm form, Cutting cutting, Split split)
    : form_(form),
      cutting_(cutting),
      archive_(archive, form, split, links_of(addresses)),
      mapping_(mapping),
      equipment_(equipment_for(addresses)) {
  if (cutting.microslice_epochs == 0 || cutting.core_microslices == 0) {
    throw FileError(archive, "microslices and timeslices need a length");
  }
  if (addresses.empty() || addresses.size() > kMaxModules) {
    throw FileError(archive, "an archive needs 1 to " + std::to_string(kMaxModules) + " strip modules");
  }
  for (const std::uint32_t address : addresses) {
    if (!is_strip_module(address)) {
      throw FileError(archive, "module " + hex(address, 8) + " has no strips, and the format cannot hold pixels");
    }
    if (!modules_.try_emplace(address, modules_.size()).second) {
      throw FileError(archive, "module " + hex(address, 8) + " is listed twice");
    }
  }
  mapping_.write(mapping_text(addresses));
}

void DigiWriter::write(const Digis& digis) {
  for (std::size_t row = 0; row < digis.size(); ++row) add(digis[row]);
}

void DigiWriter::add(const Digi& digi) {
  if (!is_strip_module(digi.address)) refuse(digi, "the format cannot hold pixels");
  const auto module = modules_.find(digi.address);
  if (module == modules_.end()) refuse(digi, "its module is not in the mapping");
  if (digi.channel >= kModuleChannels) refuse(digi, "the format holds channels from 0 to 2047");
  if (digi.charge < 1 || digi.charge > kMaxAdc) refuse(digi, "the format holds charges from 1 to 31");
  if (digi.time_ns < 0) refuse(digi, "the format cannot hold negative times");
  if (digi.time_ns > kLatestNs) refuse(digi, "its time is too close to 2^62 ns");
  if (digi.time_ns < last_ns_) refuse(digi, "it is out of order");
  last_ns_ = digi.time_ns;

  const std::int64_t tick = nearest_tick(digi.time_ns);
  const std::int64_t epoch = tick / kEpochTicks;
  const std::int64_t microslice = epoch / cutting_.microslice_epochs;
  if (microslices_.empty() || microslices_.rbegin()->first != microslice) {
    write_timeslices_before(microslice);
    microslices_[microslice].resize(equipment_);
  }
  Payload& payload = microslices_.rbegin()->second[module->second / kModulesPerEquipment];
  if (payload.words.empty()) open(payload, microslice);
  if (std::exchange(payload.epoch, epoch) != epoch) payload.words.push_back(epoch_word(Word::kTsMsb, epoch));
  const std::uint32_t wire = wire_of_channel(digi.channel, ChannelMap::k2025);
  const std::uint32_t link = module->second % kModulesPerEquipment * kModuleLinks + wire / kAsicChannels;
  payload.words.push_back(Word::hit(link, wire % kAsicChannels, digi.charge, tick % kEpochTicks));
}

void DigiWriter::refuse(const Digi& digi, const char* cause) const {
  throw FileError(archive_.path(), "cannot write the digi of module " + hex(digi.address, 8) + ", channel " +
                                       std::to_string(digi.channel) + ", time " + std::to_string(digi.time_ns) +
                                       " ns and charge " + std::to_string(digi.charge) + ": " + cause);
}

void DigiWriter::open(Payload& payload, std::int64_t microslice) const {
  payload.epoch = microslice * cutting_.microslice_epochs;
  payload.words = {epoch_word(Word::kEpoch, payload.epoch), epoch_word(Word::kTsMsb, payload.epoch)};
}

std::int64_t DigiWriter::first_microslice(std::int64_t timeslice) const {
  return std::max<std::int64_t>(0, timeslice * cutting_.core_microslices - (form_.legacy ? 0 : 1));
}

/// Writes the timeslices whose overlap ends before `microslice`, which is the next with a digi.
void DigiWriter::write_timeslices_before(std::int64_t microslice) {
  const std::int64_t core = cutting_.core_microslices;
  if (!next_timeslice_) {
    next_timeslice_ = microslice / core;
    written_ = form_.legacy ? 0 : *next_timeslice_;
  }
  for (std::int64_t& next = *next_timeslice_; (next + 1) * core < microslice;) {
    // The timeslice ahead of that microslice's may have it in its overlap.
    const std::int64_t last_empty = (microslice - 1) / core - 1;
    if (microslices_.empty() && form_.legacy) {
      next = microslice / core;
    } else if (microslices_.empty() && last_empty - next >= kLongestFilledPause) {
      write_timeslice(next, last_empty + 1 - next);
      next = last_empty + 1;
    } else {
      write_timeslice(next++);
    }
  }
}

void DigiWriter::write_timeslice(std::int64_t number, std::int64_t cores) {
  const std::int64_t microslice_ns = cutting_.microslice_epochs * kEpochNs;
  const std::int64_t core = cutting_.core_microslices;
  Timeslice timeslice{.index = written_++, .num_core = cutting_.core_microslices};
  if (!form_.legacy) {
    const auto duration = static_cast<std::uint64_t>(core * microslice_ns);
    timeslice = {.index = timeslice.index, .start_time = number * duration, .duration = cores * duration};
  }
  const std::int64_t first = cores > 1 ? number * core : first_microslice(number);
  const std::int64_t last = cores > 1 ? first : (number + 1) * core;
  std::deque<Payload> payloads;
  for (std::size_t equipment = 0; equipment < equipment_; ++equipment) {
    Component& component = timeslice.components.emplace_back();
    for (std::int64_t microslice = first; microslice <= last; ++microslice) {
      const auto filled = microslices_.find(microslice);
      Payload& payload = payloads.emplace_back(filled != microslices_.end() ? filled->second[equipment] : Payload{});
      if (payload.words.empty()) open(payload, microslice);
      payload.words.push_back(Word::of(Word::kEndOrEmpty));
      const std::string_view bytes(reinterpret_cast<const char*>(payload.words.data()),
                                   payload.words.size() * sizeof(Word));
      component.microslices.push_back({{.eq_id = static_cast<std::uint16_t>(kFirstEqId + equipment),
                                        .flags = MicrosliceDescriptor::kCrcValid,
                                        .sys_id = kStsSystem,
                                        .sys_ver = kStsFormat,
                                        .idx = static_cast<std::uint64_t>(microslice * microslice_ns),
                                        .crc = crc32c(bytes)},
                                       bytes});
    }
  }
  archive_.write(std::move(timeslice));
  microslices_.erase(microslices_.begin(), microslices_.lower_bound(first_microslice(number + 1)));
}

void DigiWriter::sync() {
  if (!microslices_.empty()) {
    const std::int64_t last = microslices_.rbegin()->first / cutting_.core_microslices;
    while (*next_timeslice_ <= last) write_timeslice((*next_timeslice_)++);
  }
  mapping_.sync();
  archive_.sync();
}

void DigiWriter::publish() {
  archive_.publish();
  mapping_.publish();
}

}  // namespace fles::io::flesnet
