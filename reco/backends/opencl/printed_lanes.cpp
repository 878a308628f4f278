#include "reco/backends/opencl/printed_lanes.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace fles::opencl {
namespace {

/// Operators have no room for another argument.
thread_local Listing* current_listing = nullptr;

}  // namespace

Listing::Listing() { current_listing = this; }
Listing::~Listing() { current_listing = nullptr; }
Listing& Listing::current() { return *current_listing; }

void Listing::stand_in(std::span<const std::byte> memory, std::string name) {
  stand_ins_.push_back({memory, std::move(name)});
}

std::string Listing::element(const void* place, std::size_t element_bytes, const std::string& index) const {
  const auto offset_in = [&](const StandIn& array) {
    return std::bit_cast<std::uintptr_t>(place) - std::bit_cast<std::uintptr_t>(array.memory.data());
  };
  const auto array = std::ranges::find_if(stand_ins_, [&](const StandIn& a) { return offset_in(a) < a.memory.size(); });
  if (array == stand_ins_.end()) throw std::logic_error("the OpenCL kernel reads an array that it is not given");
  return array->name + '[' + std::to_string(offset_in(*array) / element_bytes) + " + " + index + ']';
}

int Listing::refer(std::string text) {
  values_.push_back(std::move(text));
  return static_cast<int>(values_.size()) - 1;
}

int Listing::declare(const char* type, const std::string& expression) {
  std::string name = 'v' + std::to_string(values_.size());
  print(type + (' ' + name) + " = " + expression + ';');
  return refer(std::move(name));
}

std::string literal(float value) { return "as_float(" + std::to_string(std::bit_cast<std::uint32_t>(value)) + "u)"; }
std::string literal(int value) { return '(' + std::to_string(value) + ')'; }
std::string literal(bool value) { return value ? "true" : "false"; }

}  // namespace fles::opencl
