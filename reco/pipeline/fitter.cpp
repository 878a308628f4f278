#include "reco/fitter.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <limits>
#include <unordered_map>

#include "reco/backends/choice.hpp"
#include "reco/backends/cpu/executor.hpp"
#include "reco/exec/thread_pool.hpp"
#include "reco/tracking/chain/list_fit.hpp"

namespace fles {
namespace {

BackendChoice choose_for(const Plan& plan, Precision precision, Resources resources) {
  if (precision == Precision::kDouble) {
    if (resources.backend == Backend::kAuto) {
      resources.backend = usable_simd_code().empty() ? Backend::kScalar : Backend::kSimd;
    }
    if (resources.backend != Backend::kScalar && resources.backend != Backend::kSimd) {
      throw BackendError("the " + std::string(name_of(resources.backend)) +
                         " back end has no fit in double precision; use scalar or simd");
    }
  }
  return choose_backend(plan, resources, precision);
}

std::vector<HitList> rows_of(const Hits& hits, std::span<const HitList> ids) {
  constexpr std::uint64_t kAmbiguous = std::numeric_limits<std::uint64_t>::max();
  std::unordered_map<std::uint64_t, std::uint64_t> row_of(hits.size());
  for (std::size_t row = 0; row < hits.size(); ++row) {
    const auto [entry, is_new] = row_of.emplace(hits.id[row], row);
    if (!is_new) entry->second = kAmbiguous;
  }
  std::vector<HitList> rows(ids.begin(), ids.end());
  for (std::size_t list = 0; list < rows.size(); ++list) {
    for (std::uint64_t& hit : rows[list]) {
      const auto entry = row_of.find(hit);
      if (entry == row_of.end()) reject_list(list, "no hit has the id " + std::to_string(hit));
      if (entry->second == kAmbiguous) reject_list(list, "several hits have the id " + std::to_string(hit));
      hit = entry->second;
    }
  }
  return rows;
}

/// Tracks with their places in `hit_ids`, yet to be fitted.
Tracks room_for(std::span<const HitList> lists) {
  if (lists.size() > std::numeric_limits<decltype(Track::index)>::max()) {
    throw std::invalid_argument(std::to_string(lists.size()) + " hit lists are too many for one call");
  }
  Tracks result;
  result.tracks.resize(lists.size());
  std::size_t hits = 0;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    result.tracks[i].first_hit = hits;
    hits += lists[i].size();
  }
  result.hit_ids.resize(hits);
  return result;
}

struct FitWorker {
  FitWorker(const Plan& plan, ExecutorSlot slot, Precision precision)
      : executor(std::move(slot.executor)),
        fit(plan, *executor, precision),
        batch_lists(slot.batch_hits / plan.setup.stations.size()) {}

  std::unique_ptr<Executor> executor;
  ListFit fit;
  std::size_t batch_lists;
  std::size_t batch_begin = 0;
  std::exception_ptr error;
};

}  // namespace

class Fitter::Engine {
 public:
  Engine(const Setup& setup, const Settings& settings, const Resources& resources, Precision precision)
      : plan(setup, settings),
        choice(choose_for(plan, precision, resources)),
        pool_(resources, choice.gpu_of_each_slot()) {
    for (ExecutorSlot& slot : choice.slots) workers_.emplace_back(plan, std::move(slot), precision);
  }

  Tracks run(const Hits& hits, std::span<const HitList> lists) {
    Tracks result = room_for(lists);
    std::atomic<std::size_t> next = 0;
    const auto drain = [&](std::size_t index) {
      FitWorker& worker = workers_[index];
      worker.error = nullptr;
      try {
        while ((worker.batch_begin = next.fetch_add(worker.batch_lists)) < lists.size()) {
          worker.fit.load(hits, lists, worker.batch_begin,
                          std::min(worker.batch_begin + worker.batch_lists, lists.size()));
          worker.fit.start();
          worker.fit.collect(result);
        }
      } catch (...) {
        worker.error = std::current_exception();
        next = lists.size();
      }
    };
    pool_.on_each_slot(drain);

    // Of several bad lists the first is reported, whichever thread met its own sooner.
    const FitWorker& first = *std::ranges::min_element(
        workers_, {}, [](const FitWorker& worker) { return std::pair(worker.error == nullptr, worker.batch_begin); });
    if (first.error) std::rethrow_exception(first.error);
    return result;
  }

  Plan plan;
  BackendChoice choice;

 private:
  ThreadPool pool_;
  std::deque<FitWorker> workers_;
};

Fitter::Fitter(const Setup& setup, const Settings& settings, const Resources& resources, Precision precision)
    : engine_(std::make_unique<Engine>(setup, settings, resources, precision)) {}
Fitter::~Fitter() = default;
Fitter::Fitter(Fitter&& other) noexcept = default;
Fitter& Fitter::operator=(Fitter&& other) noexcept = default;

Tracks Fitter::fit_rows(const Hits& hits, std::span<const HitList> lists) {
  check_columns(hits);
  return engine_->run(hits, lists);
}

Tracks Fitter::fit_ids(const Hits& hits, std::span<const HitList> lists) {
  return fit_rows(hits, rows_of(hits, lists));
}

Backend Fitter::backend() const { return engine_->choice.backend; }
std::string Fitter::description() const { return engine_->choice.description; }

}  // namespace fles
