#pragma once

#include <tbb/concurrent_queue.h>

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <utility>

namespace fles::farm {

/// A thread that works on jobs in the order in which they come.
template <class Job>
class Stage {
 public:
  explicit Stage(std::function<void(std::unique_ptr<Job>)> work)
      : thread_(std::async(std::launch::async, [this, work = std::move(work)] {
          std::unique_ptr<Job> job;
          for (jobs_.pop(job); job; jobs_.pop(job)) work(std::move(job));
        })) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() { jobs_.push(nullptr); }

  void push(std::unique_ptr<Job> job) { jobs_.push(std::move(job)); }

  /// The thread ends early only by throwing, and this passes that on.
  void check() {
    if (thread_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) thread_.get();
  }

 private:
  tbb::concurrent_bounded_queue<std::unique_ptr<Job>> jobs_;
  std::future<void> thread_;  ///< Last, so that it ends before its queue.
};

}  // namespace fles::farm
