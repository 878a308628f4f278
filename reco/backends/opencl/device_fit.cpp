#include "reco/backends/opencl/device_fit.hpp"

#include <algorithm>
#include <vector>

#include "reco/backends/opencl/api.hpp"
#include "reco/backends/opencl/devices.hpp"
#include "reco/backends/opencl/kernel.hpp"
#include "reco/reconstructor.hpp"

namespace fles::opencl {
namespace {

Owned<cl_mem> make_buffer(cl_context context, std::size_t bytes, const void* contents = nullptr) {
  return create("allocate device memory", FLES_CL(clCreateBuffer), FLES_CL(clReleaseMemObject), context,
                contents == nullptr ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes,
                const_cast<void*>(contents));
}

Owned<cl_program> compile(cl_context context, cl_device_id device, const std::string& source) {
  const char* text = source.c_str();
  Owned<cl_program> program = create("take the kernel", FLES_CL(clCreateProgramWithSource), FLES_CL(clReleaseProgram),
                                     context, 1, &text, nullptr);
  const cl_int status =
      FLES_CL(clBuildProgram)(program.get(), 1, &device, "-w -cl-fp32-correctly-rounded-divide-sqrt", nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    throw BackendError("OpenCL could not compile the fit: " +
                       query_text(FLES_CL(clGetProgramBuildInfo), program.get(), device, CL_PROGRAM_BUILD_LOG));
  }
  check(status, "compile the fit");
  return program;
}

/// What all queues on a device share.
struct Program {
  Program(const DetectorModel& model, const FitSettings& settings, const Device& chosen)
      : name(chosen.name),
        is_gpu(chosen.is_gpu),
        device(static_cast<cl_device_id>(chosen.id)),
        context(create("open the device", FLES_CL(clCreateContext), FLES_CL(clReleaseContext), nullptr, 1, &device,
                       nullptr, nullptr)),
        code(compile(context.get(), device, print_fit_kernel(model, settings))),
        stations(make_buffer(context.get(), std::span(model.stations).size_bytes(), model.stations.data())),
        field(make_buffer(context.get(), std::span(model.field).size_bytes(), model.field.data())),
        material(make_buffer(context.get(), std::span(model.material).size_bytes(), model.material.data())) {}

  std::string name;
  bool is_gpu;
  cl_device_id device;
  Owned<cl_context> context;
  Owned<cl_program> code;
  Owned<cl_mem> stations, field, material;
};

/// An array on the host, and room for it on the device that only grows.
template <class T>
class Staged {
 public:
  [[nodiscard]] std::size_t bytes() const { return host.size() * sizeof(T); }

  cl_mem on_device(cl_context context) {
    if (device_ == nullptr || bytes() > capacity_) {
      device_.reset();
      capacity_ = std::max({bytes(), 2 * capacity_, sizeof(T)});
      device_ = make_buffer(context, capacity_);
    }
    return device_.get();
  }

  Column<T> host;

 private:
  Owned<cl_mem> device_{nullptr, nullptr};
  std::size_t capacity_ = 0;
};

class Queue final : public DeviceFit {
 public:
  explicit Queue(std::shared_ptr<const Program> program)
      : program_(std::move(program)),
        queue_(create("make a queue", FLES_CL(clCreateCommandQueue), FLES_CL(clReleaseCommandQueue), context(),
                      program_->device, 0)),
        kernel_(
            create("find the kernel", FLES_CL(clCreateKernel), FLES_CL(clReleaseKernel), program_->code.get(), "fit")) {
    // One size for all launches, as some drivers compile the kernel anew for each.
    constexpr std::size_t kGroupSize = 64;
    check(FLES_CL(clGetKernelWorkGroupInfo)(kernel_.get(), program_->device, CL_KERNEL_WORK_GROUP_SIZE,
                                            sizeof(group_size_), &group_size_, nullptr),
          "query the kernel");
    group_size_ = std::min(group_size_, kGroupSize);
  }

  [[nodiscard]] std::string device_name() const override { return program_->name; }
  [[nodiscard]] bool is_gpu() const override { return program_->is_gpu; }
  [[nodiscard]] std::unique_ptr<DeviceFit> another_queue() const override { return std::make_unique<Queue>(program_); }

  void load(const FitOwnTracks& stage, int count) override {
    // Most hits are on no track, so only the tracks' own travel.
    const SlotView& given = stage.tracks.hits;
    hits_.host.assign(1, stage.hits[kNone]);
    slots_.host.clear();
    for (int track = 0; track < count; ++track) {
      for (const int hit : std::span(given.row(stage.own[track]), given.stride)) {
        slots_.host.push_back(hit == kNone ? kNone : static_cast<int>(hits_.host.size()) - 1);
        if (hit != kNone) hits_.host.push_back(stage.hits[hit]);
      }
    }
    fitted_.host.resize(count);
    hints_.host.assign(stage.hints, stage.hints + count);
    upload(hints_);
    upload(hits_);
    upload(slots_);
  }

  void run() override {
    const auto count = static_cast<cl_int>(fitted_.host.size());
    cl_uint argument = 0;
    for (cl_mem buffer :
         {program_->stations.get(), program_->field.get(), program_->material.get(), hits_.on_device(context()),
          slots_.on_device(context()), hints_.on_device(context()), fitted_.on_device(context())}) {
      check(FLES_CL(clSetKernelArg)(kernel_.get(), argument++, sizeof(cl_mem), &buffer), "pass an array");
    }
    check(FLES_CL(clSetKernelArg)(kernel_.get(), argument, sizeof(count), &count), "pass a number");
    const std::size_t items = (fitted_.host.size() / group_size_ + 1) * group_size_;
    check(FLES_CL(clEnqueueNDRangeKernel)(queue_.get(), kernel_.get(), 1, nullptr, &items, &group_size_, 0, nullptr,
                                          nullptr),
          "launch the fit");
    check(FLES_CL(clFinish)(queue_.get()), "finish the fit");
  }

  void collect(const FitOwnTracks& stage) override {
    if (fitted_.host.empty()) return;
    check(FLES_CL(clEnqueueReadBuffer)(queue_.get(), fitted_.on_device(context()), CL_TRUE, 0, fitted_.bytes(),
                                       fitted_.host.data(), 0, nullptr, nullptr),
          "fetch the tracks");
    for (std::size_t i = 0; i < fitted_.host.size(); ++i) stage.write(static_cast<int>(i), fitted_.host[i]);
  }

 private:
  [[nodiscard]] cl_context context() const { return program_->context.get(); }

  template <class T>
  void upload(Staged<T>& array) {
    if (array.host.empty()) return;
    check(FLES_CL(clEnqueueWriteBuffer)(queue_.get(), array.on_device(context()), CL_TRUE, 0, array.bytes(),
                                        array.host.data(), 0, nullptr, nullptr),
          "send the hits");
  }

  std::shared_ptr<const Program> program_;
  Owned<cl_command_queue> queue_;
  Owned<cl_kernel> kernel_;
  std::size_t group_size_ = 0;
  Staged<Measurement<float>> hits_;
  Staged<int> slots_;
  Staged<FitHints<float>> hints_;
  Staged<FittedTrack<float>> fitted_;
};

}  // namespace

std::unique_ptr<DeviceFit> make_device_fit(const DetectorModel& model, const FitSettings& settings,
                                           const std::string& device) {
  auto queue =
      std::make_unique<Queue>(std::make_shared<Program>(model, settings, choose_device(list_devices(), device)));
  queue->run();  // Some drivers compile only now, and that should not count as the time of the first tracks.
  return queue;
}

}  // namespace fles::opencl
