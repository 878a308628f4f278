#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "reco/data/slice_output.hpp"
#include "reco/pipeline/analysis_runner.hpp"
#include "reco/pipeline/identification.hpp"
#include "reco/sts/digi_gatherer.hpp"
#include "reco/sts/hit_chain.hpp"
#include "reco/tracking/chain/chain.hpp"
#include "reco/tracking/chain/refit.hpp"
#include "reco/tracking/chain/survey.hpp"
#include "reco/trigger/gathering.hpp"
#include "reco/trigger/histograms.hpp"

namespace fles {

/// What all workers of a Pipeline share.
struct PipelinePlan {
  PipelinePlan(const Setup& setup, const Menu& chosen, const Settings& settings, const Resources& resources,
               const Mapping& mapping);

  /// Throws SetupError if the setup cannot take digis.
  [[nodiscard]] const Sensors& sensors() const;
  /// Zero for such a setup.
  [[nodiscard]] std::int64_t digi_halo_ns() const { return sensors_ ? sensors_->halo_ns() : 0; }

  /// What is kept of a core without data.
  [[nodiscard]] SliceOutput empty_output(const SliceInput& slice) const;

  Plan tracking;
  SelectionPlan selection;
  std::optional<IdentificationPlan> identification;
  HistogramLayout histograms;
  Cabling cabling;
  Menu menu;

 private:
  std::optional<Sensors> sensors_;
  std::exception_ptr why_no_sensors_;
};

[[nodiscard]] inline bool has_digis(const SliceInput& slice) { return !slice.raw.empty() || !slice.digis.empty(); }

struct BatchResult {
  SliceOutput output;                          ///< Without its histograms,
  std::vector<std::uint64_t> histogram_cells;  ///< which are added up as whole numbers first.
};

/// Takes some windows of a slice through all stages, on one executor.
class BatchWorker {
 public:
  /// The plan and the executor must outlive it. It tracks about `tracking_hits` at once, and reads its times from
  /// `clock`.
  BatchWorker(const PipelinePlan& plan, Executor& executor, std::size_t tracking_hits, std::function<double()> clock);

  [[nodiscard]] BatchResult run(const SliceInput& slice, TimeRange core);

 private:
  struct Counts {
    int stop;
    HitSurvey survey;
  };

  [[nodiscard]] ResidentHits find_hits(const SliceInput& slice, TimeRange core, DigiOutput& output);
  [[nodiscard]] std::vector<HitsView> sort_out_given_hits(const SliceInput& slice);
  [[nodiscard]] ResidentHits merged(const ResidentHits& found, const ResidentHits& given);
  void check(const ResidentHits& given, std::span<const HitsView> parts);
  void track(TimeRange core, ClusterSharers sharers, bool timed, SliceOutput& output);
  /// `borders` are in the executor's memory.
  void survey(const Border* borders, SliceOutput& output);
  void identify(TimeRange core, SliceOutput& output);
  void flag_crowded_windows(SliceOutput& output);
  void select(const SliceInput& slice, BatchResult& result);
  /// Returns all events, as the analysis has seen them.
  [[nodiscard]] Events analyse(const ResidentTracks& tracks, const ResidentEvents& events, SliceOutput& output);
  void keep_raw_data(const ResidentTracks& kept, SliceOutput& output);
  [[nodiscard]] Hits hits_within(const std::vector<TimeRange>& ranges);

  const PipelinePlan& plan_;
  Executor& executor_;
  std::size_t tracking_hits_;
  std::function<double()> clock_;
  Tally<Counts> tally_;
  std::optional<HitChain> hit_chain_;
  HitStore given_, merged_;
  RowSorter sorter_;
  Mirror<Border> border_memory_;
  Buffer<SurveyedHits::Ends> share_ends_;
  Buffer<unsigned> window_stations_;
  Mirror<TimeRange> flagged_cores_;
  Chain chain_;
  Refitter refitter_;
  std::optional<WindowIdentifier> identifier_;
  SelectionChain selection_;
  std::optional<AnalysisRunner> analysis_;
  HistogramFiller histograms_;
  Gatherer gatherer_;
  DigiGatherer digi_gatherer_;
  Downloads downloads_;

  // Of the current batch.
  BatchHits hits_{};
  bool given_in_order_ = false;  ///< Whether the components of hits follow each other in time.
  std::span<const Border> borders_;
  Hits given_in_tracker_, behind_;  ///< The given hits, if the setup has detectors behind the tracker.
  Tracks all_tracks_;               ///< Only for the identification and the analysis.
  Identities window_identities_;
};

}  // namespace fles
