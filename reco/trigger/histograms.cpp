#include "reco/trigger/histograms.hpp"

#include <algorithm>

#include "reco/exec/stage_queue.hpp"

namespace fles {
namespace {

int cells_of(const std::vector<double>& bounds) { return HistogramRow::kSums + static_cast<int>(bounds.size()) + 1; }

Histogram histogram_in(std::span<const std::uint64_t> cells) {
  Histogram histogram{{cells.begin() + HistogramRow::kSums, cells.end()},
                      static_cast<double>(static_cast<std::int64_t>(cells[0])) / FixedSums::kUnitsInOne,
                      static_cast<double>(cells[1]) + static_cast<double>(cells[2]) / FixedSums::kUnitsInOne};
  while (!histogram.counts.empty() && histogram.counts.back() == 0) histogram.counts.pop_back();
  return histogram;
}

}  // namespace

HistogramLayout::HistogramLayout(const Setup& setup, const Menu& menu)
    : target_{setup.target.position[0], setup.target.position[1], setup.target.position[2]} {
  bounds_.emplace_back(kChi2Bounds.begin(), kChi2Bounds.end());
  bounds_.emplace_back(kTrackCountBounds.begin(), kTrackCountBounds.end());
  bounds_.resize(kFirstMass, {kVertexBoundsCm.begin(), kVertexBoundsCm.end()});
  for (const Channel& channel : menu.channels) bounds_.push_back(mass_bounds(mass_window(channel)));
}

void HistogramLayout::read(std::span<const std::uint64_t> cells, Quality& quality) const {
  if (cells.empty()) return;
  std::vector<Histogram> all;
  for (const std::vector<double>& bounds : bounds_) {
    all.push_back(histogram_in(cells.first(cells_of(bounds))));
    cells = cells.subspan(cells_of(bounds));
  }
  while (all.size() > kFirstMass && all.back().counts.empty()) all.pop_back();
  quality.track_chi2_per_ndf = all[kTrackChi2];
  quality.tracks_per_event = all[kTracksPerEvent];
  quality.vertex_x = all[kVertexX];
  quality.vertex_y = all[kVertexY];
  quality.vertex_z = all[kVertexZ];
  quality.masses.assign(all.begin() + kFirstMass, all.end());
}

HistogramFiller::HistogramFiller(Executor& executor, const HistogramLayout& layout)
    : executor_(executor), target_(layout.target_), table_block_(executor), cells_(executor), stop_(executor) {
  histograms_ = TableWriter::fill(executor, table_block_, [&](TableWriter& writer) {
    std::vector<HistogramRow> rows;
    cell_count_ = 0;
    for (const std::vector<double>& bounds : layout.bounds_) {
      rows.push_back({writer.add(bounds), cell_count_});
      cell_count_ += cells_of(bounds);
    }
    return writer.add(rows);
  });
}

std::span<const std::uint64_t> HistogramFiller::run(Table<Track> tracks, const ResidentEvents& events) {
  if (tracks.size() == 0) return {};
  std::uint64_t* const cells = cells_.reserve_device(cell_count_);
  executor_.fill(cells, 0, cell_count_ * sizeof(std::uint64_t));
  const int items =
      std::max({events.events.size(), events.decays.size(), tracks.size() / FillHistograms::kTracksPerShare + 1});
  StageQueue{executor_, stop_.reset()}(
      FillHistograms{histograms_, target_, tracks, events.events, events.decays, cells}, items);
  return cells_.download(cell_count_);
}

}  // namespace fles
