#include "calib/aligner.hpp"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include "calib/global_fit.hpp"
#include "calib/median.hpp"
#include "calib/millepede.hpp"
#include "calib/model_faults.hpp"
#include "calib/new_setup.hpp"
#include "calib/station_clocks.hpp"
#include "calib/verdict.hpp"
#include "reco/exec/cpu_quota.hpp"

namespace fles::calib {
namespace {

constexpr int kMostIterations = 14;
constexpr int kCalmFits = 2;
constexpr std::size_t kLeastTracks = 200;
constexpr std::size_t kTrialHits = 200'000;
constexpr std::array kPositionWidenings{0.0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3};
constexpr std::array kTimeWidenings{0.0, 0.3, 3.0, 10.0, 30.0, 90.0};

/// What a survey and a detector's clocks are taken to be good to, until the data tell; cm, rad and ns.
Constants unknown_motions() {
  return {kMotions,
          {{{0.1, 0.1, 0.1, 0.01, 0.01, 0.01},
            {0.02, 0.02, 0.02, 1e-3, 1e-3, 1e-3},
            {0.02, 0.02, 0.03, 2e-3, 2e-3, 2e-3}}}};
}
Constants unknown_clocks() { return {1, {{{30}, {5}, {15}}}}; }

/// The vertices are to measure the target. Held to a thin one, they would mostly repeat where the last fit put it.
Menu menu_for_alignment() {
  Menu menu = menu_of_v0s();
  menu.events.target_constraint = false;
  return menu;
}

/// A track's score does not pay for wider errors in time, as it does for those in space.
double score_of(const Sample& sample, const Widening& widening) {
  double sum = 0;
  for (const Track& track : sample.found.tracks.tracks) {
    double score = track.score;
    for (const std::uint64_t row : sample.found.tracks.hits_of(track).subspan(1))
      score -= std::log1p(square(widening.time / sample.chunk.hits.dt[row]));
    sum += std::max(score, 0.0);
  }
  return sum;
}

class Aligner {
 public:
  Aligner(const AlignmentJob& job, const Recording& input)
      : job_(job),
        input_(input),
        result_{.setup = job.has_digis ? with_sensor_table(job.setup) : job.setup,
                .mapping = job.mapping,
                .motions = unknown_motions(),
                .clocks = unknown_clocks()} {}

  Calibration run() {
    result_.before = assess(input_);
    job_.report(fmt::format("Before: {} tracks; {}", result_.before->tracks, verdict_of(result_.before->survey).text));
    if (job_.has_digis) calibrate_digis();
    if (is_timed_) set_station_clocks();
    surveyed_ = result_.setup;
    choose_first_widening();
    for (int iteration = 1, calm = 0; calm < kCalmFits && iteration <= kMostIterations; ++iteration)
      calm = iterate(iteration, calm);
    result_.after = assess(hits());
    check_improved();
    check_no_station_is_lost();
    if (job_.millepede) write_millepede();
    take_beam_spot(result_.after->spot, true, result_.setup);
    if (result_.digi_clocks) move_clocks_to_digis(*result_.digi_clocks, result_.setup, result_.mapping);
    validate(result_.setup);
    job_.report(fmt::format("After: {} tracks; {}", result_.after->tracks, verdict_of(result_.after->survey).text));
    return std::move(result_);
  }

 private:
  [[nodiscard]] const Recording& hits() const { return job_.has_digis ? found_hits_ : input_; }

  /// Calls `take` for each sample, until they have had so many hits.
  void for_each_sample(const Recording& recording, const Geometry& geometry, const Widening& widening,
                       const std::function<void(const Sample&)>& take, std::size_t most_hits = SIZE_MAX) const {
    // Wide errors can make every hit fit every other.
    Settings settings = job_.settings;
    if (most_hits != SIZE_MAX) settings.budget.combinations = std::min(settings.budget.combinations, 1 << 21);
    Sampler sampler(result_.setup, geometry, menu_, settings, widening, job_.threads);
    std::optional<HitFinder> finder;
    if (job_.has_digis && &recording == &input_) finder.emplace(result_.setup, resources());
    for (std::size_t number = 0, count = 0; number < recording.size() && count < most_hits; ++number) {
      const Sample sample = sampler.run(finder ? with_hits_found(recording[number], *finder) : recording[number]);
      count += sample.found.tracks.hits;
      take(sample);
    }
  }

  [[nodiscard]] Resources resources() const { return {.backend = Backend::kSimd, .threads = job_.threads}; }

  std::unique_ptr<Assessment> assess(const Recording& recording) {
    auto assessment = std::make_unique<Assessment>(result_.setup);
    VertexList vertices;
    for_each_sample(recording, assessment->geometry, {}, [&](const Sample& sample) {
      is_timed_ = sample.is_timed();
      assessment->tracks += sample.found.tracks.tracks.size();
      assessment->score += score_of(sample, {});
      vertices.add(sample.found.events);
      add_to_survey(sample, assessment->survey);
    });
    assessment->spot = vertices.beam_spot();
    return assessment;
  }

  void calibrate_digis() {
    ChannelCounts& counts = result_.channels.emplace(result_.setup);
    for (std::size_t number = 0; number < input_.size(); ++number) counts.add(input_[number]);
    result_.bad_channels = counts.bad_channels();
    mask_hot_channels(result_.bad_channels, result_.setup);
    const auto hot = std::ranges::count(result_.bad_channels, true, &BadChannel::is_hot);
    job_.report(fmt::format("Channels: {} hot and now masked, {} dead", hot, std::ssize(result_.bad_channels) - hot));

    const DigiClocks& clocks = result_.digi_clocks.emplace(input_, result_.setup, job_.mapping);
    const auto [earliest, latest] = std::ranges::minmax(clocks.walk);
    job_.report(
        fmt::format("Clocks: offsets for {} sides of modules{}", clocks.sides_found,
                    job_.mapping.equipment.empty() ? "" : fmt::format(", and a walk of {} ns", latest - earliest)));
    HitFinder finder(result_.setup, resources());
    for (std::size_t number = 0; number < input_.size(); ++number) {
      Chunk chunk = input_[number];
      chunk.digis = clocks.corrected(std::move(chunk.digis));
      found_hits_.append(with_hits_found(std::move(chunk), finder));
    }
  }

  void set_station_clocks() {
    const Geometry geometry(result_.setup);
    const std::vector<double>& offsets = result_.station_clocks = station_clocks(hits(), geometry);
    if (std::ranges::count(offsets, 0) == std::ssize(offsets)) return;
    Constants motions = unknown_motions(), clocks = unknown_clocks();
    motions.values.resize(static_cast<std::size_t>(kMotions) * geometry.parts.size());
    for (int part = 0; part < geometry.parts.size(); ++part)
      clocks.values.push_back(offsets[geometry.parts[part].station]);
    result_.setup.alignment = corrected_alignment(result_.setup, geometry.parts, motions, clocks);
    job_.report(fmt::format("Clocks: by coincidences, the stations are ahead by {} ns", fmt::join(offsets, ", ")));
  }

  /// The tracks' scores are a likelihood, so their sum is largest where the errors are about right.
  [[nodiscard]] double trial_score(const Geometry& geometry, const Widening& widening) const {
    double sum = 0;
    for_each_sample(
        hits(), geometry, widening, [&](const Sample& sample) { sum += score_of(sample, widening); }, kTrialHits);
    return sum;
  }

  void choose_first_widening() {
    constexpr double kLeastGain = 1.005;
    const Geometry geometry(result_.setup);
    double best = trial_score(geometry, widening_);
    const auto scan = [&](double Widening::*member, std::span<const double> values) {
      Widening tried = widening_;
      for (const double value : values) {
        if (value == widening_.*member) continue;
        tried.*member = value;
        const double score = trial_score(geometry, tried);
        if (score < best / 2 && value > widening_.*member) break;
        if (score > kLeastGain * best) std::tie(best, widening_) = std::pair(score, tried);
      }
    };
    // Either fault may hide the other.
    if (is_timed_) scan(&Widening::time, kTimeWidenings);
    scan(&Widening::position, kPositionWidenings);
    if (is_timed_ && widening_.position > 0) scan(&Widening::time, kTimeWidenings);
    if (widening_.time > 0) scan(&Widening::position, kPositionWidenings);
    widening_.by_part.resize(geometry.parts.size());
  }

  /// `calm` counts the fits since any widening has changed. Returns its new value, or kCalmFits if the constants have
  /// hardly moved.
  int iterate(int iteration, int calm) {
    const Geometry geometry(result_.setup);
    const Parts& parts = geometry.parts;
    // The finder must also allow for what is not yet known of each part.
    Widening for_finder = widening_;
    for (int part = 0; iteration > 1 && part < parts.size(); ++part)
      for_finder.by_part[part] = std::hypot(for_finder.by_part[part], own_error(parts, part));

    NormalEquations positions(parts.size(), kMotions), times(parts.size(), 1);
    ResidualSurvey survey(geometry);
    VertexList vertices;
    std::vector<double> chi2s;
    result_.tracks = result_.vertices = result_.decays = 0;
    RecordStream stream(geometry, {widening_, chi2_scale_, is_timed_}, [&](const Records& records) {
      positions.add(records.positions);
      times.add(records.times);
      result_.tracks += records.tracks;
      result_.vertices += records.vertices;
      result_.decays += records.decays;
      if (chi2s.size() < ResidualSurvey::kMostKept)
        chi2s.insert(chi2s.end(), records.chi2s.begin(), records.chi2s.end());
    });
    for_each_sample(hits(), geometry, for_finder, [&](const Sample& sample) {
      vertices.add(sample.found.events);
      if (survey.tracks < ResidualSurvey::kMostKept) add_to_survey(sample, survey);
      stream.add(sample);
    });
    stream.flush();
    check_enough_tracks(geometry);
    chi2_scale_ = std::max(median_of(chi2s), 1.0);
    job_.report(
        fmt::format("Fit {}: errors widened by {} and {:.2g} ns; {} tracks, {} vertices, {} decays; chi2/ndf {:.2f}",
                    iteration, length_text(widening_.position), widening_.time, result_.tracks, result_.vertices,
                    result_.decays, median_of(chi2s)));
    allow_for_model_faults(parts, positions);
    const double gain =
        solve(std::move(positions), parts, result_.motions) + solve(std::move(times), parts, result_.clocks);
    result_.setup.alignment = corrected_alignment(surveyed_, parts, result_.motions, result_.clocks);
    take_beam_spot(vertices.beam_spot(), false, result_.setup);
    try {
      validate(result_.setup);
    } catch (const SetupError& error) {
      throw std::runtime_error(std::string("the fit has run away, so the setup is probably not that of the data: ") +
                               error.what());
    }
    const bool is_searching = widen_lost_parts(survey);
    const bool has_narrowed = narrow();
    const bool has_drifted = renew_weak_modes(geometry);
    if (is_searching || has_narrowed) return 0;
    if (has_drifted) return kCalmFits - 1;
    return gain < kMotions * parts.size() / 2.0 ? kCalmFits : calm + 1;
  }

  /// Returns whether one has not settled. A long step in one adds little to the gain, but is beyond the linear model.
  /// And while its error falls, the survey is still too loose to hold it against the model's faults.
  bool renew_weak_modes(const Geometry& geometry) {
    constexpr double kMostSigmas = 2, kMostShrinking = 2;
    const std::vector<WeakMode> before =
        std::exchange(result_.weak_modes, weak_modes(geometry.setup, geometry.parts, result_.motions));
    for (std::size_t i = 0; i < before.size(); ++i) {
      const WeakMode &old = before[i], &now = result_.weak_modes[i];
      if (std::abs(now.size - old.size) > kMostSigmas * now.error || old.error > kMostShrinking * now.error)
        return true;
    }
    return before.empty();  // One fit cannot show that they have settled.
  }

  /// The error of a sensor against its neighbours. What moves all alike does not matter to the finder.
  [[nodiscard]] double own_error(const Parts& parts, int part) const {
    const std::size_t x = static_cast<std::size_t>(part) * kMotions;
    return parts[part].level == Level::kSensor
               ? result_.motions.ignorance[x] * result_.motions.tolerances[static_cast<std::size_t>(Level::kSensor)][0]
               : 0;
  }

  /// A part that has hits, but few on the tracks through it, may be further off than the rest. Returns whether that has
  /// changed any widening.
  bool widen_lost_parts(const ResidualSurvey& survey) {
    constexpr double kFirst = 0.02, kLast = 0.6, kFactor = 3;
    constexpr std::uint64_t kLeastCrossings = 20;
    const Parts& parts = survey.geometry.parts;
    given_up_.resize(parts.size());
    bool has_changed = false;
    for (int part = 0; part < parts.size(); ++part) {
      const PartSums& sums = survey.parts[part];
      const bool is_lost =
          sums.crossings >= kLeastCrossings && 2 * sums.found < sums.crossings && sums.hits > sums.crossings;
      double& own = widening_.by_part[part];
      const double before = own;
      own =
          is_lost && !given_up_[part] ? std::max({kFactor * own, kFactor * widening_.position, kFirst}) : own / kFactor;
      if (own > kLast || (before > 0 && !is_lost)) given_up_[part] = true;
      if (own > kLast || own < kFirst / kFactor) own = 0;
      has_changed |= own != before;
    }
    return has_changed;
  }

  /// Returns whether any widening has changed.
  bool narrow() {
    constexpr double kFactor = 3.3;
    const Geometry geometry(result_.setup);
    bool has_changed = false;
    double best = widening_.position + widening_.time > 0 ? trial_score(geometry, widening_) : 0;
    for (const auto& [member, least] :
         {std::pair{&Widening::time, kTimeWidenings[2]}, {&Widening::position, kPositionWidenings[1]}}) {
      if (widening_.*member == 0) continue;
      Widening tried = widening_;
      tried.*member = tried.*member > 1.5 * least ? tried.*member / kFactor : 0;
      if (const double score = trial_score(geometry, tried); score >= best) {
        std::tie(best, widening_) = std::pair(score, tried);
        has_changed = true;
      }
    }
    return has_changed;
  }

  void check_enough_tracks(const Geometry& geometry) const {
    const std::size_t least = std::max(kLeastTracks, 2 * geometry.setup.sensors.size());
    if (result_.tracks >= least) return;
    throw std::runtime_error(fmt::format(
        "too few tracks: the input gives {}, and aligning this detector takes at least {}; give more data, or "
        "check that the setup is theirs",
        result_.tracks, least));
  }

  /// Tracks of chance give constants too, but those bring no real tracks.
  void check_improved() const {
    constexpr double kLeastShare = 0.95;
    const Assessment& after = *result_.after;
    if (after.score >= kLeastShare * result_.before->score && 2 * after.tracks >= result_.tracks) return;
    throw std::runtime_error(fmt::format(
        "the fit has not converged: its constants give {} tracks, against {} before and {} with widened errors; "
        "check the setup and the hits' errors",
        after.tracks, result_.before->tracks, result_.tracks));
  }

  /// Its constants would rest on hits of chance.
  void check_no_station_is_lost() const {
    const std::string lost = verdict_of(result_.after->survey).lost_stations;
    if (lost.empty()) return;
    throw std::runtime_error(fmt::format(
        "{} cannot be aligned: under half of the tracks find a hit there, even after the fits; check the place, the "
        "orientation and the clock in the setup, or set masked = true",
        lost));
  }

  void write_millepede() const {
    const Geometry& geometry = result_.after->geometry;
    RecordStream stream(geometry, {.chi2_scale = chi2_scale_}, [&](const Records& records) {
      std::string bytes;
      for (const Record& record : records.positions) append_millepede(record, bytes);
      job_.millepede(bytes);
    });
    for_each_sample(hits(), geometry, {}, [&](const Sample& sample) { stream.add(sample); });
    stream.flush();
  }

  const AlignmentJob& job_;
  const Recording& input_;
  Calibration result_;
  Menu menu_ = menu_for_alignment();
  Recording found_hits_;
  Setup surveyed_;
  bool is_timed_ = false;
  Widening widening_;
  std::vector<bool> given_up_;  ///< By part: whether it has had its turn at a widening of its own.

  double chi2_scale_ = 2;
};

}  // namespace

void check_size(const Setup& setup, bool has_digis) {
  const int parts = Geometry(setup, has_digis).parts.size();
  if (parts > kMostParts)
    throw std::invalid_argument(fmt::format(
        "the setup has {} sensors, ladders and stations, and at most {} can be aligned", parts, kMostParts));
}

Calibration align(const AlignmentJob& job, const Recording& recording) {
  check_size(job.setup, job.has_digis);
  tbb::task_arena arena(job.threads > 0 ? job.threads : default_threads());
  return arena.execute([&] { return Aligner(job, recording).run(); });
}

}  // namespace fles::calib
