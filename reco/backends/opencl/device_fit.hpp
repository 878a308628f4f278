#pragma once

#include <memory>
#include <string>

#include "reco/tracking/chain/output.hpp"

namespace fles::opencl {

/// A queue on which one thread has tracks fitted by an OpenCL device. Its calls throw BackendError.
class DeviceFit {
 public:
  DeviceFit() = default;
  virtual ~DeviceFit() = default;
  DeviceFit(const DeviceFit&) = delete;
  DeviceFit& operator=(const DeviceFit&) = delete;

  [[nodiscard]] virtual std::string device_name() const = 0;
  [[nodiscard]] virtual bool is_gpu() const = 0;
  /// One for another thread, which shares the compiled kernel.
  [[nodiscard]] virtual std::unique_ptr<DeviceFit> another_queue() const = 0;

  /// Sends the hits of the stage's first `count` tracks. The stage's arrays are in host memory.
  virtual void load(const FitOwnTracks& stage, int count) = 0;
  /// Fits them, and waits for that.
  virtual void run() = 0;
  /// Writes the tracks as the stage would.
  virtual void collect(const FitOwnTracks& stage) = 0;
};

/// Compiles the fit for this detector. `device` is as Resources::opencl_device.
[[nodiscard]] std::unique_ptr<DeviceFit> make_device_fit(const DetectorModel& model, const FitSettings& settings,
                                                         const std::string& device);

}  // namespace fles::opencl
