#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "reco/pid/matching/settings.hpp"
#include "reco/pid/rich/settings.hpp"

// Everything that changes events, candidates and decisions. It mirrors the menu file; docs/reference/menu.md lists the
// particles and variables.
namespace fles {

class Analysis;
class Booking;

inline constexpr std::size_t kMaxLines = 64;
inline constexpr std::size_t kMaxDaughters = 8;

/// Passes where `min <= variable <= max`.
struct Cut {
  std::string variable;
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

struct Daughter {
  /// A charged track, such as "pi-" or "he3++"; or an earlier channel, such as "lambda" or "anti-lambda".
  /// The second of two may be "n", "pi0" or "nu". It then has the momentum that the first lacks of the mother's track.
  std::string particle;
  std::vector<Cut> cuts{};
  bool constrain_mass = true;  ///< For a channel's candidate: whether it takes that channel's mass.
};

/// Boosted decision trees, whose score is the variable `bdt`.
struct TreeModel {
  struct Node {
    std::int32_t feature;  ///< Negative for a leaf.
    float value;           ///< A leaf's, or the threshold.
    /// Later nodes: for a feature that is below the threshold, for one that is not, and for a NaN.
    std::int32_t below, above, missing;
  };

  std::vector<std::string> features{};  ///< Variables, such as "pt", "primaries" or "daughter0_chi2_primary".
  std::vector<Node> nodes{};
  std::vector<std::int32_t> roots{};
  float base = 0;            ///< To which the trees' leaves are added, in order.
  bool is_logistic = false;  ///< Whether the score is 1 / (1 + exp(-sum)).
};

struct Channel {
  std::string name;
  std::int32_t pdg = 0;  ///< Its antiparticle gets the negative.
  float mass = 0;        ///< GeV
  /// The search starts from the first two, so those should be the rarest.
  std::vector<Daughter> daughters{};
  bool antiparticle = false;  ///< Whether to search for the charge conjugate too.
  bool collinear = false;     ///< Two daughters that leave in one direction, as from a photon.
  /// How well the daughters must meet, by a rough estimate, to be fitted; chi2 a degree of freedom.
  float meeting_chi2 = 20;
  std::vector<Cut> cuts{};  ///< On every candidate, also one that is only a daughter. They must bound `mass`.
  /// Further cuts on the candidates that are stored and can fire a line.
  std::vector<Cut> final_cuts{};
  /// Earlier channels. A candidate is not stored if one of theirs has the same tracks and is within `veto_sigmas` of
  /// its mass.
  std::vector<std::string> vetoes{};
  float veto_sigmas = 2.5F;
  float ctau = 0;  ///< Its mean life in cm, for the `score` and for embedding. Zero: not given.
  /// So far behind a track's first hit the decay is still looked for, as the finder may have added hits of chance; cm.
  float beyond_first_hit = 0;
  std::optional<TreeModel> model{};
  std::vector<Cut> mother_cuts{};  ///< With a neutral daughter: on the mother's own track.
  /// Whether its last track is turned by 180 degrees around the beam, which leaves only combinations of chance.
  bool rotated = false;
};

enum class Background { kLikeSign, kRotated };

/// A channel that gives the combinations of chance of `signal`. Its name ends in ".like_sign" or ".rotated".
/// `earlier` are those that will stand before it. Throws std::invalid_argument if `signal` has no charged track to
/// change.
[[nodiscard]] Channel background_of(const Channel& signal, Background kind, std::span<const Channel> earlier);

/// One reason to keep an event.
struct Line {
  std::string name;
  std::vector<Cut> event_cuts{};
  std::vector<std::string> channels{};  ///< If there are any, the event needs stored candidates of these.
  std::vector<Cut> cuts{};              ///< On those candidates.
  int min_candidates = 1;
  std::uint32_t prescale = 1;  ///< On average one in so many events that fire the line is accepted. Zero: none.
  bool analysis = false;       ///< Whether it also needs the word of the menu's analysis.
};

struct EventSettings {
  bool beam_spot_constraint = true;  ///< Whether the vertex fit takes the setup's beam spot as a measurement of x, y.
  bool target_constraint = true;     ///< The same for the target's thickness and z.
  int min_primaries = 2;             ///< Tracks from its vertex that an event needs.
  /// By how much one more vertex must raise the logarithm of the likelihood, where collisions overlap in time.
  float split_gain = 4;
  float time_sigmas = 5;  ///< A track that is further from every event in time joins none.
  /// Budgets. An event that meets one is flagged, and selected whatever the lines say.
  int max_overlapping = 64;        ///< Collisions with no pause between them.
  int max_combinations = 1 << 24;  ///< Of daughters that are looked at, for one channel in one event.
  int max_fits = 1 << 14;          ///< Those of them that meet.
  float subevent_eta = 2.5F;       ///< The pseudorapidity between the backward and the forward Q-vectors.
};

/// When the detectors behind the tracker rule a species out.
struct SpeciesSettings {
  float tof_sigmas = 4;  ///< A species whose time of flight is further off is ruled out.
  /// A track with hits on this share of all MuCh layers can only be a muon.
  float muon_share = 0.8F;
  /// One with hits on less than this share of the layers that a muon would have crossed is none.
  float hadron_share = 0.5F;
  /// A track can only be an electron if Identity::ring_electron is at most `ring_chi2`, and Identity::trd_electron at
  /// least `trd_electron` or the setup has no TRD.
  float ring_chi2 = 20;
  float trd_electron = 0.5F;
  float trd_hadron = 0.02F;  ///< With a smaller Identity::trd_electron, it is no electron.
};

/// A user's own code, which a Pipeline calls for each event. reco/analysis.hpp is its interface.
struct AnalysisSettings {
  static constexpr int kMostBins = 1000;

  struct Histogram {
    std::string name;
    int bins = 0;
    double min = 0, max = 0;
  };

  std::function<std::unique_ptr<Analysis>(const Booking&)> make{};  ///< Called once for each thread.
  std::uint64_t checksum = 0;                                       ///< Of the code.
  std::vector<std::string> event_columns{}, track_columns{}, candidate_columns{};
  std::vector<Histogram> histograms{};
  std::map<std::string, double> parameters{};
};

enum class Keep {
  kAll,
  kSelected,  ///< Only the selected events, with their tracks and candidates.
};

struct Menu {
  EventSettings events{};
  std::vector<Channel> channels{};
  std::vector<Line> lines{};  ///< Line `i` has bit `i` of Event::triggers.
  Keep keep = Keep::kAll;     ///< A Selector returns everything; keep_selected() does the rest.
  DownstreamSettings downstream{};
  RingSettings rings{};
  SpeciesSettings species{};
  std::vector<std::int64_t> multiplicity_classes{};  ///< The least `primaries` of each but the last, falling.
  std::optional<AnalysisSettings> analysis{};        ///< A Selector leaves it out, and its lines never fire.
};

/// An impossible menu. It names the place as the menu file does, so that a reader can add the line.
class MenuError : public std::invalid_argument {
 public:
  MenuError(std::string place, const std::string& cause)
      : std::invalid_argument(place + ": " + cause), place_(std::move(place)) {}
  /// For example "events.split_gain", "channel[2].daughters[0].cuts.pt" or "line[1].name".
  [[nodiscard]] const std::string& place() const { return place_; }

 private:
  std::string place_;
};

/// Throws MenuError for the first thing that is impossible.
void validate(const Menu& menu);

/// The names of a channel's entries in SelectionCounts::cut_flows. They are all different.
[[nodiscard]] std::vector<std::string> cut_flow_steps(const Channel& channel);

}  // namespace fles
