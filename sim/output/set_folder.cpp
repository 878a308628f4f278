#include "sim/output/set_folder.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

#include "io/files/file_error.hpp"
#include "io/files/own_files.hpp"
#include "io/flesnet/digi_writer.hpp"
#include "io/setup/setup_writer.hpp"
#include "io/slices/slice_file.hpp"
#include "reco/detector/modules.hpp"
#include "sim/hit_simulation.hpp"
#include "sim/output/description.hpp"
#include "sim/output/truth_tables.hpp"

namespace fles::sim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDescription = "simulation.json";
constexpr const char* kSetup = "setup.toml";
constexpr const char* kField = "field.csv";
constexpr const char* kEvents = "truth_events.csv";
constexpr const char* kParticles = "truth_particles.csv";
constexpr const char* kHits = "hits.csv";
constexpr const char* kLinks = "truth_hits.csv";
constexpr const char* kSlices = "digis.slices";
constexpr const char* kHitSlices = "hits.slices";
constexpr const char* kDownstream = "downstream.slices";
constexpr const char* kArchive = "digis.tsa";
constexpr const char* kMapping = "mapping.toml";
constexpr std::array kContents{kSetup,  kField,     kEvents,  kParticles, kHits,       kLinks,
                               kSlices, kHitSlices, kArchive, kMapping,   kDownstream, kDescription};

constexpr const char* kOwnFilesList = ".fles-set";

/// Those of an earlier simulation. Any other file that has one of their names is refused.
std::vector<std::string> earlier_files(const fs::path& folder, const SetFormats& formats) {
  const io::OwnFiles own(folder, kOwnFilesList);
  const bool is_unlisted_set = !own.has_list() && fs::exists(folder / kDescription);
  const auto refuse = [&](const std::string& name) {
    throw io::FileError(
        folder / name, "it would be replaced, and is not from a simulation, or has been edited; choose another folder");
  };
  std::vector<std::string> names;
  for (const char* const name : kContents) {
    if (!io::is_taken(folder / name)) continue;
    if (!is_unlisted_set && !own.holds(name)) refuse(name);
    names.emplace_back(name);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!io::flesnet::is_name_of_part(name, kArchive)) continue;
    if (own.holds(name)) {
      names.push_back(name);
    } else if (formats.split_tsa.into != io::flesnet::Split::Into::kOneArchive) {
      refuse(name);
    }
  }
  return names;
}

/// Creates it.
const fs::path& prepared(const fs::path& folder, const SetFormats& formats) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw io::FileError::from_errno(folder, "create the folder", error.value());
  static_cast<void>(earlier_files(folder, formats));
  return folder;
}

class SetWriter {
 public:
  SetWriter(const fs::path& folder, const Setup& setup, const SimulationOptions& options, const SetFormats& formats)
      : folder_(prepared(folder, formats)),
        detector_(setup),
        description_(folder / kDescription),
        setup_(folder / kSetup),
        events_(folder / kEvents),
        particles_(folder / kParticles) {
    Setup in_cm = setup;
    in_cm.hit_file_unit = 1;
    setup_.write(io::setup_text(in_cm, kField));
    if (!setup.field.values.empty()) field_.emplace(folder / kField, setup.field);
    const bool has_layers = !setup.downstream.layers.empty();
    const bool as_hits = has_layers && !formats.tsa;
    counts_.has_hits = formats.csv || as_hits;
    if (formats.csv) hits_.emplace(folder / kHits, folder / kLinks);
    if (formats.csv && !as_hits) linker_.emplace(setup, options.threads);
    if (formats.slices && as_hits) hit_slices_.emplace(folder / kHitSlices);
    if (formats.tsa && has_layers) hit_slices_.emplace(folder / kDownstream);
    if (formats.slices && !as_hits) slices_.emplace(folder / kSlices);
    if (formats.tsa) {
      std::vector<std::uint32_t> addresses;
      for (const Module& module : lay_out_modules(setup)) addresses.push_back(module.address);
      archive_.emplace(folder / kArchive, folder / kMapping, addresses,
                       io::flesnet::ArchiveForm{.zstd = formats.zstd_tsa, .legacy = formats.legacy_tsa},
                       io::flesnet::Cutting{}, formats.split_tsa);
    }
  }

  /// For a set of hits alone.
  void append(const HitSimulation::Piece& piece, std::uint64_t all_hits_dropped) {
    write(piece.truth);
    write(piece.hits);
    counts_.digis += piece.digis;
    counts_.noise_digis += piece.noise_digis;
    counts_.hits_dropped = all_hits_dropped;
    if (!hit_slices_) return;
    Hits hits;
    for (const FedHit& fed : piece.hits) hits.push_back(fed.hit);
    hit_slices_->append(hits);
  }

  /// For a set with the tracker's digis.
  void append(const Digis& digis, const Truth& truth, std::vector<FedHit> behind, std::int64_t complete_until_ns) {
    write(truth);
    std::ranges::move(behind, std::back_inserter(behind_));
    const std::size_t earlier = held_.size();
    append_fed(digis, counts_.digis, truth.links, held_);
    counts_.digis += digis.size();
    for (std::size_t row = earlier; row < held_.size(); ++row)
      counts_.noise_digis += held_[row].particles.empty() ? 1 : 0;

    if (archive_) {
      // All formats then give the same hits. Digis that are still to come may share the last tick.
      for (std::size_t row = earlier; row < held_.size(); ++row) {
        held_[row].digi.time_ns = on_tick(held_[row].digi.time_ns);
      }
      std::ranges::stable_sort(held_, {}, &FedDigi::digi);
      if (complete_until_ns > 0 && complete_until_ns < kMaxTimeNs) complete_until_ns = on_tick(complete_until_ns);
    }
    const auto end =
        std::ranges::partition_point(held_, [&](const FedDigi& fed) { return fed.digi.time_ns < complete_until_ns; });
    std::vector<FedDigi> ready(std::move_iterator(held_.begin()), std::move_iterator(end));
    held_.erase(held_.begin(), end);
    write(std::move(ready), complete_until_ns);
  }

  [[nodiscard]] const SetCounts& counts() const { return counts_; }

  SetCounts finish(const SimulationOptions& options, const SetFormats& formats) {
    if (linker_) counts_.hits_dropped = linker_->counts().hits_dropped;
    description_.write(describe_set(options, formats, counts_));
    for_each_file([](auto& file) { file.sync(); });
    if (archive_) archive_->sync();
    const std::vector<std::string> earlier = earlier_files(folder_, formats);
    std::vector<std::string> names(kContents.begin(), kContents.end());
    for (const fs::path& archive : archives_of_set(folder_, formats)) names.push_back(archive.filename());
    io::OwnFiles(folder_, kOwnFilesList).enter(names, earlier);
    // An earlier run's hits must not stay beside this run's digis.
    for (const std::string& name : earlier) fs::remove(folder_ / name);
    if (archive_) archive_->publish();
    for_each_file([](auto& file) { file.publish(); });
    io::sync_folder(folder_);
    return counts_;
  }

 private:
  void write(const Truth& truth) {
    for (const TrueEvent& event : truth.events) events_.append(event);
    for (const TrueParticle& particle : truth.particles) particles_.append(particle);
    counts_.collisions += truth.events.size();
    counts_.particles += truth.particles.size();
    counts_.crossings += truth.crossings.size();
  }

  void write(const std::vector<FedHit>& hits) {
    for (const FedHit& fed : hits) {
      if (hits_) hits_->append(fed);
      if (const DownstreamLayer* const layer = detector_.layer_at(fed.hit.station)) {
        ++counts_.layer_hits[static_cast<std::size_t>(layer->detector)];
      } else {
        ++counts_.hits;
        counts_.fake_hits += fed.particles.empty() ? 1 : 0;
      }
    }
  }

  void write(std::vector<FedDigi> ready, std::int64_t complete_until_ns) {
    if (slices_ || archive_) {
      Digis digis;
      for (const FedDigi& fed : ready) digis.push_back(fed.digi);
      if (slices_) slices_->append(digis);
      if (archive_) archive_->write(digis);
    }
    std::vector<FedHit> hits;
    if (linker_) hits = linker_->add(std::move(ready), complete_until_ns);
    if (linker_ && complete_until_ns < kMaxTimeNs) complete_until_ns -= linker_->halo_ns();
    if (hit_slices_) add_hits_behind(complete_until_ns, hits);
    write(hits);
  }

  void add_hits_behind(std::int64_t end_ns, std::vector<FedHit>& hits) {
    const auto of_tracker = std::ssize(hits);
    move_hits_before(end_ns, behind_, hits);
    Hits table;
    for (FedHit& fed : std::span(hits).subspan(of_tracker)) {
      fed.hit.id = next_id_behind_++;
      table.push_back(fed.hit);
    }
    hit_slices_.value().append(table);
    std::inplace_merge(hits.begin(), hits.begin() + of_tracker, hits.end(),
                       [](const FedHit& a, const FedHit& b) { return a.hit.time.ns < b.hit.time.ns; });
  }

  template <class Visit>
  void for_each_file(Visit visit) {
    visit(setup_);
    if (field_) visit(*field_);
    visit(events_);
    visit(particles_);
    if (hits_) visit(hits_->hits);
    if (hits_) visit(hits_->links);
    if (slices_) visit(*slices_);
    if (hit_slices_) visit(*hit_slices_);
    visit(description_);
  }

  fs::path folder_;
  const Setup& detector_;
  io::OutputFile description_, setup_;
  EventTable events_;
  ParticleTable particles_;
  std::optional<io::FieldWriter> field_;
  std::optional<HitLinker> linker_;
  std::optional<HitTables> hits_;
  std::optional<io::SliceWriter<Digis>> slices_;
  std::optional<io::SliceWriter<Hits>> hit_slices_;
  std::optional<io::flesnet::DigiWriter> archive_;
  std::vector<FedDigi> held_;
  std::vector<FedHit> behind_;
  std::uint64_t next_id_behind_ = std::uint64_t{1} << 63;  ///< The hit finder's ids are lower.
  SetCounts counts_;
};

}  // namespace

std::vector<fs::path> archives_of_set(const fs::path& folder, const SetFormats& formats) {
  return io::flesnet::names_of_parts(folder / kArchive, formats.split_tsa);
}

SetCounts write_set(const fs::path& folder, const Setup& setup, const SimulationOptions& options,
                    const SetFormats& formats, const std::function<void(const SetCounts&)>& progress) {
  if (!options.events && options.collisions.is_built_in()) {
    throw std::invalid_argument("--events is needed, as the built-in collisions have no end");
  }
  if (formats.tsa && std::ranges::count(setup.stations, Sensor::kPixels, &Station::sensor) > 0) {
    throw std::invalid_argument("--format tsa holds only strips, and the setup has pixels; use --format slices");
  }
  if (!setup.downstream.layers.empty() && !formats.tsa) {
    HitSimulation simulation(setup, options);
    SetWriter writer(folder, simulation.setup(), options, formats);
    while (const auto piece = simulation.read_with_truth()) {
      writer.append(*piece, simulation.hits_dropped());
      if (progress) progress(writer.counts());
    }
    return writer.finish(options, formats);
  }
  Simulation simulation(setup, options);
  SetWriter writer(folder, simulation.setup(), options, formats);
  while (true) {
    Digis digis;
    Truth truth;
    LayerOutput layers;
    if (simulation.read(digis, &truth, layers) == Simulation::State::kEnded) return writer.finish(options, formats);
    writer.append(digis, truth, std::move(layers.hits), simulation.complete_until_ns());
    if (progress) progress(writer.counts());
  }
}

}  // namespace fles::sim
