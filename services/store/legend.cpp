#include "services/store/legend.hpp"

#include "proto/bytes.hpp"

namespace fles::farm {

proto::Legend encode(const io::Legend& legend) {
  proto::Legend message;
  message.set_menu_text(legend.menu_text);
  message.set_keep_selected(legend.keep == Keep::kSelected);
  for (const auto& [name, prescale] : legend.lines) {
    proto::Legend::Line& line = *message.add_lines();
    line.set_name(name);
    line.set_prescale(prescale);
  }
  for (const auto& [name, steps] : legend.channels) {
    proto::Legend::Channel& channel = *message.add_channels();
    channel.set_name(name);
    channel.mutable_steps()->Add(steps.begin(), steps.end());
  }
  if (!legend.analysis) return message;
  const AnalysisSettings& analysis = *legend.analysis;
  proto::Legend::Analysis& own = *message.mutable_analysis();
  own.set_checksum(analysis.checksum);
  own.mutable_event_columns()->Add(analysis.event_columns.begin(), analysis.event_columns.end());
  own.mutable_track_columns()->Add(analysis.track_columns.begin(), analysis.track_columns.end());
  own.mutable_candidate_columns()->Add(analysis.candidate_columns.begin(), analysis.candidate_columns.end());
  for (const auto& [name, bins, min, max] : analysis.histograms) {
    proto::Legend::Analysis::Histogram& histogram = *own.add_histograms();
    histogram.set_name(name);
    histogram.set_bins(bins);
    histogram.set_min(min);
    histogram.set_max(max);
  }
  return message;
}

io::Legend decode(const proto::Legend& message) {
  io::Legend legend{message.menu_text(), message.keep_selected() ? Keep::kSelected : Keep::kAll};
  for (const proto::Legend::Line& line : message.lines()) legend.lines.push_back({line.name(), line.prescale()});
  for (const proto::Legend::Channel& channel : message.channels()) {
    legend.channels.push_back({channel.name(), {channel.steps().begin(), channel.steps().end()}});
  }
  if (!message.has_analysis()) return legend;
  const proto::Legend::Analysis& own = message.analysis();
  AnalysisSettings& analysis = legend.analysis.emplace();
  analysis.checksum = own.checksum();
  analysis.event_columns.assign(own.event_columns().begin(), own.event_columns().end());
  analysis.track_columns.assign(own.track_columns().begin(), own.track_columns().end());
  analysis.candidate_columns.assign(own.candidate_columns().begin(), own.candidate_columns().end());
  for (const proto::Legend::Analysis::Histogram& histogram : own.histograms()) {
    if (histogram.bins() < 1 || histogram.bins() > AnalysisSettings::kMostBins)
      throw proto::FormatError("a histogram of the menu has an impossible number of bins");
    analysis.histograms.push_back({histogram.name(), histogram.bins(), histogram.min(), histogram.max()});
  }
  return legend;
}

}  // namespace fles::farm
