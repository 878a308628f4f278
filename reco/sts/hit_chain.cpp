#include "reco/sts/hit_chain.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <string>

#include "reco/exec/stage_queue.hpp"

namespace fles {
namespace {

int side_bits(const Sensors& sensors) { return bits_for(2 * std::ssize(sensors.modules)); }

/// Raw words can only be those of strips.
std::vector<ModuleEntry> modules_of_asics(const Sensors& sensors, const Cabling& cabling) {
  std::vector<ModuleEntry> entries;
  for (const CabledAsic& asic : cabling.asics) {
    const ModuleEntry& entry = sensors.view().find(asic.address);
    entries.push_back(entry.is_pixels ? ModuleEntry{} : entry);
  }
  return entries;
}

std::vector<PlainAsic<float>> plain_asics(const Cabling& cabling, const std::vector<ModuleEntry>& entries) {
  std::vector<PlainAsic<float>> plain;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const CabledAsic& asic = cabling.asics[i];
    const ModuleEntry& entry = entries[i];
    const bool is_plain = asic.first_response != kNone && entry.module != kNone && entry.first_mask == entry.end_mask;
    plain.push_back(same_bytes<PlainAsic<float>>(
        is_plain ? std::array{2 * entry.module, asic.time_offset_ns, asic.first_response, asic.first_wire}
                 : std::array{kNone, 0, 0, 0}));
  }
  return plain;
}

}  // namespace

std::int64_t longest_digi_span_ns(const Sensors& sensors) {
  return std::int64_t{1} << std::min(64 - StripKeys::kTimeShift - side_bits(sensors),
                                     64 - PixelKeys::kTimeShift - PixelKeys::kStationBits);
}

HitChain::HitChain(Executor& executor, Arena& arena, const Sensors& sensors, const Cabling& cabling,
                   std::int64_t window_ns)
    : executor_(executor),
      sensors_(sensors),
      tables_(executor),
      loader_(executor, cabling),
      arena_(arena),
      tally_(executor),
      found_keys_(executor),
      row_of_cluster_(executor),
      hits_(executor),
      names_(executor),
      crowded_(executor) {
  context_.window_ns = window_ns;
  const std::vector<ModuleEntry> entries = modules_of_asics(sensors, cabling);
  const std::vector<PlainAsic<float>> plain = plain_asics(cabling, entries);
  std::vector<ModuleFrame<float>> frames;
  std::vector<ModuleBounds<float>> bounds;
  for (const PlacedModule& module : sensors.modules) {
    frames.push_back(frame_of(module));
    bounds.push_back(bounds_of(module));
  }
  context_.sensors = TableWriter::fill(executor, tables_, [&](TableWriter& tables) {
    SensorsView view = sensors.view();
    view.modules = tables.add(sensors.modules).first;
    view.sides = tables.add(sensors.sides).first;
    view.entries = tables.add(sensors.entries).first;
    view.masked_channels = tables.add(sensors.masked_channels).first;
    view.first_module = tables.add(sensors.first_module).first;
    context_.frames = tables.add(frames).first;
    context_.bounds = tables.add(bounds).first;
    plain_asics_ = tables.add(plain).first;
    module_of_asic_ = tables.add(entries).first;
    return view;
  });
}

ResidentHits HitChain::run(const SliceInput& slice, TimeRange wanted, TimeRange counted, bool name_clusters) {
  const TimeRange known = sensors_.digis_behind(wanted);
  const TimeRange ranked{HitCuts::id_bin_start(wanted.begin_ns), wanted.end_ns};
  input_ = loader_.load(slice, known);
  counts_ = tally_.reset();
  context_.known = known;
  context_.wanted = ranked;
  context_.counted = counted;
  context_.time_bits = std::max(bits_for(known.end_ns - known.begin_ns), StripKeys::kLeastTimeBits);
  context_.counts = &counts_->signals;
  if (context_.window_ns > 0) {
    context_.crowded = crowded_.reserve_device(counted_windows());
    executor_.fill(context_.crowded, 0, counted_windows());
  }
  arena_.reset();
  join_pixels();
  join_strips();

  const int found = find_hits();
  const std::int64_t ranked_ns = ranked.end_ns - ranked.begin_ns;
  const HitOrder order{sorted(found_keys_.data(), found, 32, 32 + bits_for(ranked_ns)), found,
                       arena_.take<int>(ranked_ns / HitCuts::kIdBinNs + 1)};
  const StageQueue run{executor_, &counts_->stop};
  const WritableHitColumns columns = hits_.reserve(found);
  auto* const ids = name_clusters ? arena_.take<std::int64_t>(found, 0xFF) : nullptr;
  const auto first_time = static_cast<int>(wanted.begin_ns - ranked.begin_ns);
  std::uint64_t* const cluster_pairs = found_keys_.data();  // They are sorted into another array.
  int* const row_of_cluster = row_of_cluster_.reserve(pixel_hit_count_ + strips_.count);
  sharers_ = {cluster_pairs, row_of_cluster};
  run(BoundIdBins{order}, found);
  int* const kept = pairs_.outer;  // The pairs are done with.
  run(ListKeptHits{{nullptr, &counts_->hits, found}, context_, order, first_time, kept}, found);
  run(StoreHits{context_, order, kept, pixel_hits_, pixel_hit_count_, crossings_, clusters_.records, columns,
                cluster_pairs, row_of_cluster, ids},
      &counts_->hits, found);
  if (name_clusters) {
    std::int64_t* const names = names_.reserve_device(input_.digis.items);
    executor_.fill(names, 0xFF, input_.digis.items * sizeof(std::int64_t));
    run(NameClusters{context_, input_.digis, strips_, pixels_, found_of_pixel_, ids, names}, input_.digis.items);
  }

  const Counts counts = tally_.fetch();
  const auto& not_counted = counts.signals.signals_not_counted;
  digi_counts_ = counts.signals.digis;
  digi_counts_.digis += strips_.count + pixels_.count - std::accumulate(not_counted.begin(), not_counted.end(), 0);
  digi_counts_.hits_dropped += counts.dropped;
  hit_count_ = counts.hits;
  return as_resident(columns, hit_count_);
}

std::size_t HitChain::counted_windows() const {
  return (context_.counted.end_ns - context_.counted.begin_ns) / context_.window_ns;
}

std::vector<TimeRange> HitChain::crowded_windows() {
  std::vector<TimeRange> cores;
  if (digi_counts_.hits_dropped == 0) return cores;
  const std::span<const std::uint8_t> marks = crowded_.download(counted_windows());
  executor_.wait();
  for (std::int64_t ns = context_.counted.begin_ns; const std::uint8_t mark : marks) {
    if (mark != 0) cores.push_back({ns, ns + context_.window_ns});
    ns += context_.window_ns;
  }
  return cores;
}

std::span<const std::int64_t> HitChain::clusters() {
  const std::span<const std::int64_t> names = names_.download(input_.digis.items);
  executor_.wait();
  return names;
}

template <class Stage>
int HitChain::list_keys(const Stage& stage, int items) {
  if (items == 0) return 0;
  StageQueue{executor_, &counts_->stop}(stage, items);
  return tally_.fetch().listed;
}

std::uint64_t* HitChain::sorted(std::uint64_t* keys, int count, int low_bit, int end_bit) {
  auto* const result = arena_.take<std::uint64_t>(count);
  StageQueue{executor_, &counts_->stop}(SortKeys{keys, result, low_bit, end_bit}, count);
  return result;
}

Forest HitChain::take_forest(int count) { return {arena_.take<int>(count), arena_.take<int>(count)}; }

void HitChain::join_pixels() {
  if (!sensors_.has_pixels()) return;
  const int items = input_.digis.items;
  auto* const keys = arena_.take<std::uint64_t>(items);
  const int count = list_keys(KeyDigis{{nullptr, &counts_->listed, items}, context_, input_.digis, true, keys}, items);
  const int end_bit = PixelKeys::kTimeShift + context_.time_bits + PixelKeys::kStationBits;
  pixels_ = {sorted(keys, count, 0, end_bit), count, take_forest(count)};
  found_of_pixel_ = arena_.take<int>(count + 1);
  pixel_hits_ = arena_.take<PixelHit>(count);
  const StageQueue run{executor_, &counts_->stop};
  run(SpreadPixels{context_, pixels_}, count);
  run(LinkPixels{context_, pixels_}, count);
  run(ChainMembers{pixels_.forest}, count);
}

void HitChain::join_strips() {
  const int words = input_.words.items;
  const int digis = input_.digis.items;
  auto* const keys = arena_.take<std::uint64_t>(words + digis);
  int count = list_keys(
      UnpackWords{{nullptr, &counts_->listed, words}, context_, input_.words, plain_asics_, module_of_asic_, keys},
      words);
  count += list_keys(KeyDigis{{nullptr, &counts_->listed, digis}, context_, input_.digis, false, keys + count}, digis);

  constexpr int kMargin = StripSignals::kMargin;
  const int end_bit = StripKeys::kTimeShift + context_.time_bits + side_bits(sensors_);
  strips_ = {sorted(keys, count, StripKeys::kChargeBits, end_bit),
             count,
             take_forest(count),
             arena_.take<int>(kMargin + count) + kMargin,
             arena_.take<float>(kMargin + count) + kMargin,
             arena_.take<int>(count),
             arena_.take<std::uint8_t>(count, 0)};
  // The clusters take over the memory of the unsorted keys.
  clusters_ = {arena_.take<StripCluster<float>>(count),
               keys,
               arena_.take<int>(count),
               arena_.take<float>(count),
               arena_.take<float>(count),
               arena_.take<float>(count)};
  const StageQueue run{executor_, &counts_->stop};
  run(SpreadSignals{context_, strips_}, count);
  run(LinkNearestStrips{context_, strips_}, count);
  run(LinkFurtherStrips{context_, strips_}, count);
  run(ChainMembers{strips_.forest}, count);
  int* const roots = arena_.take<int>(count);
  run(ListClusters{{nullptr, &counts_->clusters, count}, strips_.forest, roots}, count);
  run(MeasureClusters{context_, strips_, roots, clusters_, &counts_->signals_to_count}, &counts_->clusters, count);
  run(CountHotSignals{context_, strips_}, &counts_->signals_to_count, count);
}

int HitChain::find_hits() {
  constexpr int kMostHits = 1 << 27;
  const StageQueue run{executor_, &counts_->stop};
  const Arena::Level level = arena_.level();
  for (room_ = std::clamp(strips_.count + pixels_.count, room_, kMostHits);; room_ = std::min(2 * room_, kMostHits)) {
    std::uint64_t* const keys = found_keys_.reserve(room_);
    pixel_hit_count_ = 0;
    if (pixels_.count > 0) {
      run(MeasurePixels{{found_of_pixel_, &counts_->hits, room_}, context_, pixels_, pixel_hits_, keys}, pixels_.count);
      pixel_hit_count_ = std::min(tally_.fetch().hits, room_);
    }
    arena_.return_to(level);
    pairs_ = {arena_.take<int>(room_), arena_.take<int>(room_)};
    crossings_ = arena_.take<StripCrossing<float>>(room_);
    run(
        PairClusters{
            {nullptr, &counts_->pairs, room_}, context_, clusters_, &counts_->clusters, pairs_, &counts_->dropped},
        &counts_->clusters, strips_.count);
    run(CrossClusters{{nullptr, &counts_->hits, room_ - pixel_hit_count_},
                      context_,
                      clusters_,
                      pairs_,
                      crossings_,
                      keys,
                      pixel_hit_count_},
        &counts_->pairs, room_);
    if (const Counts counts = tally_.fetch(); counts.stop == 0) return pixel_hit_count_ + counts.hits;
    if (room_ == kMostHits) {
      throw std::invalid_argument("the digis between " + std::to_string(context_.known.begin_ns) + " and " +
                                  std::to_string(context_.known.end_ns) + " ns make more than " +
                                  std::to_string(kMostHits) + " hits");
    }
    executor_.fill(&counts_->stop, 0, sizeof counts_->stop);
    executor_.fill(&counts_->dropped, 0, sizeof counts_->dropped);
  }
}

}  // namespace fles
