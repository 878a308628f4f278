#include "cli/rings/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace fles::cli {
namespace {

constexpr int kFormatVersion = 1;

/// 1, 2 or 5 times a power of ten, so that about 40 bins reach the radius.
double round_bin(double radius) {
  const double wanted = radius / 64;
  const double power = std::pow(10, std::floor(std::log10(wanted)));
  return power * (wanted <= 2 * power ? 2 : wanted <= 5 * power ? 5 : 10);
}

}  // namespace

RingSurvey::RingSurvey(float electron_radius)
    : bin_(round_bin(electron_radius)), spectrum_(static_cast<std::size_t>(4 * electron_radius / bin_) + 1) {}

void RingSurvey::add(const FoundRings& found) {
  for (const Ring& ring : found.rings) {
    ++spectrum_.at(static_cast<std::size_t>(ring.radius / bin_));
    radii_ += ring.radius;
    long_axes_ += ring.a;
    short_axes_ += ring.b;
    spreads_ += ring.spread;
  }
  rings_ += found.rings.size();
  hits_in_rings_ += found.hit_ids.size();
  for (const auto& [window] : found.flagged) flagged_.push_back(window);
}

double RingSurvey::peak_radius() const {
  return (static_cast<double>(std::ranges::max_element(spectrum_) - spectrum_.begin()) + 0.5) * bin_;
}

std::string RingSurvey::to_text() const {
  constexpr std::uint64_t kLongestBar = 60;
  constexpr std::size_t kMostNamed = 10;
  std::string text = fmt::format("{} hits, {} rings with {} of the hits, by {} in {:.3g} s\n", hits, rings_,
                                 hits_in_rings_, code, seconds);
  if (events) {
    const auto count = static_cast<double>(*events);
    text += fmt::format("{} events, each with {:.1f} hits and {:.1f} rings in {:.3g} ms\n", *events,
                        static_cast<double>(hits) / count, static_cast<double>(rings_) / count, 1e3 * seconds / count);
  }
  if (!flagged_.empty()) {
    text += fmt::format("{} {} too crowded or too wide to be searched in full: {}{}\n", flagged_.size(),
                        events ? "events were" : "windows were",
                        fmt::join(std::span(flagged_).first(std::min(flagged_.size(), kMostNamed)), ", "),
                        flagged_.size() > kMostNamed ? ", ..." : "");
  }
  if (rings_ == 0) return text;
  text += fmt::format("The mean ring has {:.1f} hits, half axes of {:.2f} and {:.2f} cm, and a spread of {:.2f} cm\n",
                      mean(static_cast<double>(hits_in_rings_)), mean(long_axes_), mean(short_axes_), mean(spreads_));
  text += fmt::format("The radius peaks at {:.3g} cm; its mean is {:.2f} cm\n\nradius from, cm   rings\n",
                      peak_radius(), mean(radii_));
  const auto filled = [](std::uint64_t count) { return count > 0; };
  const auto end = std::find_if(spectrum_.rbegin(), spectrum_.rend(), filled).base();
  const std::uint64_t highest = std::ranges::max(spectrum_);
  for (auto bin = std::ranges::find_if(spectrum_, filled); bin != end; ++bin) {
    const std::string bar(*bin * kLongestBar / highest, '#');
    text += fmt::format("{:>15.3f} {:>7}{}\n", static_cast<double>(bin - spectrum_.begin()) * bin_, *bin,
                        bar.empty() ? "" : " " + bar);
  }
  return text;
}

std::string RingSurvey::to_json() const {
  using Json = nlohmann::ordered_json;
  const auto or_null = [&](double value) { return rings_ == 0 ? Json() : Json(value); };
  const Json json{{"format_version", kFormatVersion},
                  {"backend", code},
                  {"seconds", seconds},
                  {"events", events ? Json(*events) : Json()},
                  {"hits", hits},
                  {"rings", rings_},
                  {"hits_in_rings", hits_in_rings_},
                  {"windows_flagged", flagged_},
                  {"peak_radius", or_null(peak_radius())},
                  {"mean_radius", or_null(mean(radii_))},
                  {"mean_a", or_null(mean(long_axes_))},
                  {"mean_b", or_null(mean(short_axes_))},
                  {"mean_spread", or_null(mean(spreads_))},
                  {"radius_bin", bin_},
                  {"radius_spectrum", spectrum_}};
  return json.dump(2) + '\n';
}

}  // namespace fles::cli
