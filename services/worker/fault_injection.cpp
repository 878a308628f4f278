#include "services/worker/fault_injection.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <utility>

#include "reco/reconstructor.hpp"

namespace fles::farm {
namespace {

constexpr std::array<std::string_view, 6> kFaults{"crash", "freeze", "hang", "error", "gpu_error", "delay_ms"};

}  // namespace

FaultInjection::FaultInjection() {
  const char* const text = ::secure_getenv("FLES_DRILL");
  std::istringstream items(text == nullptr ? "" : text);
  for (std::string item; std::getline(items, item, ',');) {
    const std::string name = item.substr(0, item.find('='));
    const char* const end = item.data() + item.size();
    std::uint64_t number = 0;
    const auto [rest, error] = std::from_chars(item.data() + std::min(name.size() + 1, item.size()), end, number);
    if (error != std::errc() || rest != end || std::ranges::count(kFaults, name) == 0) {
      throw std::invalid_argument("FLES_DRILL: \"" + item +
                                  "\" is not crash, freeze, hang, error, gpu_error or delay_ms, with =NUMBER");
    }
    faults_.emplace(name, number);
  }
}

void FaultInjection::inject(std::uint64_t slice, std::uint32_t attempt) {
  for (const auto& [name, number] : faults_) {
    if (name == "delay_ms") std::this_thread::sleep_for(std::chrono::milliseconds(number));
    if (number != slice) continue;
    if (name == "crash") std::raise(SIGKILL);
    if (name == "freeze" && attempt == 1 && !std::exchange(has_frozen_, true)) std::raise(SIGSTOP);
    if (name == "error") throw std::runtime_error("an injected error");
    if (name == "gpu_error" && attempt == 1) throw BackendError("an injected failure of the GPU");
    while (name == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

}  // namespace fles::farm
