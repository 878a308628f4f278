#include "reco/tracking/chain/list_fit.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

namespace fles {

void reject_list(std::size_t list, const std::string& cause) {
  throw std::invalid_argument("hit list " + std::to_string(list) + ": " + cause);
}

ListFit::ListFit(const Plan& plan, Executor& executor, Precision precision)
    : plan_(plan),
      executor_(executor),
      precision_(precision),
      detector_(executor, plan.model),
      convert_(plan.grid),
      hits_(executor),
      slots_(executor),
      own_(executor),
      first_hit_(executor),
      hints_(executor),
      candidates_(executor),
      windows_(executor),
      bounds_(executor),
      tracks_(executor) {
  for (std::size_t s = 0; s < plan.setup.stations.size(); ++s) limits_.push_back(HitLimits::of(plan.setup, s));
}

void ListFit::read(const Hits& hits, const HitList& rows, std::size_t list) {
  sorted_.clear();
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    if (*row >= hits.size()) {
      reject_list(list, "there is no row " + std::to_string(*row) + " among " + std::to_string(hits.size()) + " hits");
    }
    const Hit hit = hits[*row];
    const auto name = [&] { return "hit " + std::to_string(hit.id); };
    if (hit.station >= limits_.size() || !limits_[hit.station].accepts(hit)) {
      reject_list(list, name() + ": " + find_fault(plan_.setup, hit).value());
    }
    if (std::find(rows.begin(), row, *row) != row) reject_list(list, name() + " is on it twice");

    const Hit aligned = plan_.model.alignment.view().aligned(hit);
    const auto order = [](const Hit& one) { return std::pair(one.station, one.z); };
    const auto place = sorted_.insert(std::ranges::upper_bound(sorted_, order(aligned), {}, order), aligned);
    if (std::ranges::count(sorted_, place->station, &Hit::station) > kSlotsPerStation) {
      reject_list(list, "it has more than " + std::to_string(kSlotsPerStation) + " hits on station " +
                            std::to_string(hit.station));
    }
  }
}

void ListFit::check_track(std::size_t list) const {
  // Single precision still holds whole nanoseconds, and no particle is under way for so long.
  constexpr std::int64_t kLongestNs = 10'000'000;
  std::size_t stations = 0;
  for (std::size_t i = 0; i < sorted_.size(); ++i) {
    stations += i == 0 || sorted_[i].station != sorted_[i - 1].station ? 1 : 0;
    if (std::abs(sorted_[i].time.ns - sorted_[0].time.ns) > kLongestNs) {
      reject_list(list, "hits " + std::to_string(sorted_[0].id) + " and " + std::to_string(sorted_[i].id) +
                            " are more than " + std::to_string(kLongestNs) + " ns apart");
    }
  }
  if (stations < kMinStations) {
    reject_list(list, "it has hits on " + std::to_string(stations) + " stations, and a fit needs " +
                          std::to_string(kMinStations));
  }
}

void ListFit::load(const Hits& hits, std::span<const HitList> lists, std::size_t begin, std::size_t end) {
  const std::size_t count = end - begin;
  const int stride = kSlotsPerStation * detector_.view().station_count;
  const SlotView slots{slots_.reserve_host(count * stride), stride};
  Measurement<float>* const measurements = hits_.reserve_host(count * stride);
  int* const first_hit = first_hit_.reserve_host(count + 1);
  Candidate* const candidates = candidates_.reserve_host(count);
  LoadedWindow* const windows = windows_.reserve_host(count);
  FitHints<float>* const hints = hints_.reserve_host(count);
  std::fill_n(slots.slots, count * stride, kNone);
  std::iota(own_.reserve_host(count), own_.reserve_host(count) + count, 0);
  measurements[kNone] = {};

  begin_ = begin;
  hit_ids_.clear();
  int next = 0;
  for (int track = 0; track < static_cast<int>(count); ++track) {
    read(hits, lists[begin + track], begin + track);
    check_track(begin + track);
    // Each track has a window of its own, so a batch can hold tracks of any times.
    const std::int64_t origin_ns = sorted_.front().time.ns;
    windows[track] = {.window = 0, .origin_ns = origin_ns};
    candidates[track] = {};
    candidates[track].window = track;
    first_hit[track] = next;
    for (const Hit& hit : sorted_) {
      slots.at(track, hit.station, slots.at(track, hit.station) == kNone ? 0 : 1) = next;
      measurements[next++] = convert_(hit, origin_ns);
      hit_ids_.push_back(hit.id);
    }
    hints[track] = hints_of(
        static_cast<int>(sorted_.size()),
        [&](int k) -> const Measurement<float>& { return measurements[first_hit[track] + k]; },
        [&](int k) {
          const Hit& hit = sorted_[k];
          return LossSample{plan_.model.stations[hit.station].dedx_of(hit.deposit), plan_.full_strips[hit.station]};
        },
        true, plan_.model.dedx_ceiling);
  }
  first_hit[count] = next;

  *bounds_.reserve_host(1) = {static_cast<int>(count), 0};
  Bounds* const bounds = bounds_.upload(1);
  launch_ = {{nullptr, &bounds->tracks}, static_cast<int>(count), &bounds->stop};
  stage_ = {.detector = detector_.view(),
            .settings = plan_.settings.fit,
            .hits = hits_.upload(next, kNone),
            .windows = windows_.upload(count),
            .tracks = {{}, candidates_.upload(count), {slots_.upload(count * stride), stride}},
            .own = own_.upload(count),
            .first_hit = first_hit_.upload(count + 1),
            .hints = hints_.upload(count),
            .out = tracks_.reserve_device(count)};
}

void ListFit::start() {
  precision_ == Precision::kDouble ? executor_.run(FitInDouble{stage_}, launch_) : executor_.run(stage_, launch_);
}

void ListFit::collect(Tracks& all) {
  const std::span<const Track> fitted = tracks_.download(launch_.most_items);
  executor_.wait();
  const std::uint64_t first_hit = all.tracks[begin_].first_hit;
  std::ranges::copy(hit_ids_, all.hit_ids.data() + first_hit);
  for (std::size_t i = 0; i < fitted.size(); ++i) {
    Track& track = all.tracks[begin_ + i] = fitted[i];
    track.index = static_cast<std::uint32_t>(begin_ + i);
    track.first_hit += first_hit;
  }
}

}  // namespace fles
