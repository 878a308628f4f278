#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>

#include "io/setup/conditions_file.hpp"
#include "proto/results.pb.h"
#include "reco/pipeline.hpp"

namespace fles::farm {

[[nodiscard]] proto::Conditions encode(const io::Conditions& conditions);
[[nodiscard]] io::Conditions decode(const proto::Conditions& message);

/// Throws FileError.
[[nodiscard]] Mapping mapping_under(const io::Conditions& conditions, const Mapping& of_run);

/// How far beyond its core a slice must reach.
struct Halos {
  std::int64_t of_windows_ns;
  std::int64_t of_digis_ns;  ///< On top of that. Zero for hits.
};

/// Throws FileError if the conditions are of another detector, or need windows of another length.
[[nodiscard]] Halos halos_under(const io::Conditions& conditions, const Setup& of_run, const Mapping& mapping,
                                bool has_digis);

/// A pipeline that is made anew whenever a slice has other conditions than the last. A GPU has no room for two. One
/// thread submits.
class ConditionedPipeline {
 public:
  using Make = std::function<std::unique_ptr<Pipeline>(const Setup&, const Mapping&)>;

  /// `first` is of the run's own setup and mapping, or null.
  ConditionedPipeline(const Setup& setup, Mapping mapping, Make make, std::unique_ptr<Pipeline> first = nullptr);

  /// As in Pipeline. Null stands for the run's own setup and mapping.
  void submit(const io::Conditions* conditions, SliceInput slice, std::function<void(std::future<SliceOutput>)> done);
  [[nodiscard]] std::future<SliceOutput> submit(const io::Conditions* conditions, SliceInput slice);

  /// Waits for the slices under way if they have other conditions, and returns the setup of these.
  std::shared_ptr<const Setup> prepare(const io::Conditions* conditions);
  /// It lasts until other conditions come.
  [[nodiscard]] Pipeline& present() { return *pipeline_; }

 private:
  std::shared_ptr<const Setup> of_run_;
  Mapping mapping_;
  Make make_;
  std::optional<io::Conditions> conditions_;
  std::shared_ptr<const Setup> setup_;
  std::atomic<int> under_way_ = 0;
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace fles::farm
